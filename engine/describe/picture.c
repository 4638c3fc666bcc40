#include "engine/describe/picture.h"

#include "engine/core/error.h"
#include "engine/describe/text.h"

#define PICTURE_RANK 4
#define MAX_BATCH 256

typedef struct {
  gint64 batch, channels, height, width; /* negative when open */
} Shape;

static Shape
read_shape (const ClikaPort *port, gboolean channels_last)
{
  const gint64 *shape = port->shape;

  if (port->rank != PICTURE_RANK)
    return (Shape){-1, -1, -1, -1};
  return channels_last ? (Shape){shape[0], shape[3], shape[1], shape[2]}
                       : (Shape){shape[0], shape[1], shape[2], shape[3]};
}

static gboolean
has_channels (const ClikaPort *port, gboolean channels_last, gboolean or_open)
{
  const gint64 channels = read_shape (port, channels_last).channels;

  return channels == 1 || channels == 3 || (or_open && channels < 0);
}

gboolean
clika_picture_check_inputs (const ClikaModel *model, GError **error)
{
  g_autoptr (GArray) inputs = g_array_new (FALSE, FALSE, sizeof (ClikaPort));
  const ClikaPort *first = clika_model_get_input (model, 0);
  const gboolean has_picture =
      first && (first->rank == PICTURE_RANK || first->rank < 0) &&
      (has_channels (first, FALSE, TRUE) || has_channels (first, TRUE, TRUE));

  for (guint i = 0; i < clika_model_get_n_inputs (model); i++)
    g_array_append_vals (inputs, clika_model_get_input (model, i), 1);
  if (has_picture && inputs->len == 1)
    return TRUE;

  g_autofree char *list = clika_text_list_ports ((ClikaPort *) inputs->data, inputs->len);
  if (has_picture)
    return CLIKA_FAIL (error, UNSUPPORTED,
                       "the model takes more than a picture, and only that can be given: its "
                       "inputs are %s",
                       list);
  return CLIKA_FAIL (error, UNSUPPORTED,
                     "the model does not take pictures: it takes %s, and a picture is [N,C,H,W] "
                     "or [N,H,W,C] with 1 or 3 channels",
                     inputs->len ? list : "nothing");
}

static void
reveal (ClikaSettingStack *settings, ClikaKey key, const char *text)
{
  clika_setting_stack_set (settings, CLIKA_SOURCE_MODEL, key, text, NULL);
}

static gboolean
wants_channels_last (const ClikaSettingStack *settings)
{
  const ClikaSetting *channels = clika_setting_stack_get (settings, CLIKA_KEY_CHANNELS);

  return channels && channels->choice == CLIKA_CHANNELS_LAST;
}

gboolean
clika_picture_examine (const ClikaModel *model, ClikaSettingStack *settings, GError **error)
{
  if (!clika_picture_check_inputs (model, error))
    return FALSE;

  const ClikaPort *port = clika_model_get_input (model, 0);
  if (has_channels (port, FALSE, FALSE))
    reveal (settings, CLIKA_KEY_CHANNELS, "first");
  else if (has_channels (port, TRUE, FALSE))
    reveal (settings, CLIKA_KEY_CHANNELS, "last");

  const Shape shape = read_shape (port, wants_channels_last (settings));
  if (shape.channels == 1)
    reveal (settings, CLIKA_KEY_COLOR, "gray");
  if (port->type == CLIKA_TYPE_UINT8)
    reveal (settings, CLIKA_KEY_NORMALIZE, "none");
  if (shape.batch > MAX_BATCH || MAX (shape.width, shape.height) > CLIKA_MAX_INPUT_SIDE ||
      shape.batch == 0 || shape.width == 0 || shape.height == 0) {
    g_autofree char *input = clika_text_list_ports (port, 1);
    return CLIKA_FAIL (
        error, LIMIT_EXCEEDED,
        "the input is %s, and the limits are 1 to %d pictures of 1 to %d pixels a side", input,
        MAX_BATCH, CLIKA_MAX_INPUT_SIDE);
  }
  if (shape.width > 0 && shape.height > 0) {
    g_autofree char *size = g_strdup_printf ("%dx%d", (int) shape.width, (int) shape.height);
    reveal (settings, CLIKA_KEY_SIZE, size);
  }
  return TRUE;
}

static gboolean
refuse (const ClikaPort *port, ClikaKey key, const ClikaSetting *setting, GError **error)
{
  g_autofree char *input = clika_text_list_ports (port, 1);

  return CLIKA_FAIL (error, SHAPE_MISMATCH, "%s=%s does not fit the model's input, %s",
                     clika_key_name (key), setting->text, input);
}

static gboolean
configure_size (ClikaFrameInput *input, const ClikaPort *port, const ClikaSettingStack *settings,
                GError **error)
{
  const ClikaSetting *size = clika_setting_stack_get (settings, CLIKA_KEY_SIZE);
  const ClikaSetting *stride = clika_setting_stack_get (settings, CLIKA_KEY_STRIDE);
  const Shape shape = read_shape (port, input->channels_last);

  input->width = shape.width > 0 ? (int) shape.width : size ? size->width : 0;
  input->height = shape.height > 0 ? (int) shape.height : size ? size->height : 0;
  if (!size || size->source < CLIKA_SOURCE_FILE)
    return TRUE;
  if (size->width != input->width || size->height != input->height)
    return refuse (port, CLIKA_KEY_SIZE, size, error);
  if (stride && ((shape.width < 0 && input->width % stride->count) ||
                 (shape.height < 0 && input->height % stride->count)))
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "size=%s does not fit the model: its sides must be multiples of %u",
                       size->text, stride->count);
  return TRUE;
}

/* "mean" and "std" refine "normalize", unless that comes from a source above theirs. */
static void
refine (float *values, const ClikaSetting *setting, const ClikaSetting *normalize)
{
  if (setting && (!normalize || setting->source >= normalize->source))
    memcpy (values, setting->channels, sizeof setting->channels);
}

static void
configure_normalisation (ClikaFrameInput *input, const ClikaSettingStack *settings)
{
  /* For red, green, blue and gray. */
  static const struct {
    float mean[4], std[4];
  } presets[] = {
      [CLIKA_NORMALIZE_NONE] = {{0, 0, 0, 0}, {1, 1, 1, 1}},
      [CLIKA_NORMALIZE_UNIT] = {{0, 0, 0, 0}, {255, 255, 255, 255}},
      [CLIKA_NORMALIZE_SYMMETRIC] = {{127.5f, 127.5f, 127.5f, 127.5f},
                                     {127.5f, 127.5f, 127.5f, 127.5f}},
      [CLIKA_NORMALIZE_IMAGENET] = {{123.675f, 116.28f, 103.53f, 114.495f},
                                    {58.395f, 57.12f, 57.375f, 57.63f}},
  };
  static const int order[][3] = {
      [CLIKA_COLOR_RGB] = {0, 1, 2}, [CLIKA_COLOR_BGR] = {2, 1, 0}, [CLIKA_COLOR_GRAY] = {3, 3, 3}};
  const ClikaSetting *normalize = clika_setting_stack_get (settings, CLIKA_KEY_NORMALIZE);
  const guint preset = normalize ? normalize->choice : CLIKA_NORMALIZE_NONE;

  for (int i = 0; i < 3; i++) {
    input->mean[i] = presets[preset].mean[order[input->color][i]];
    input->std[i] = presets[preset].std[order[input->color][i]];
  }
  refine (input->mean, clika_setting_stack_get (settings, CLIKA_KEY_MEAN), normalize);
  refine (input->std, clika_setting_stack_get (settings, CLIKA_KEY_STD), normalize);
}

gboolean
clika_picture_configure (ClikaPicture *picture, const ClikaModel *model,
                         const ClikaSettingStack *settings, GError **error)
{
  const ClikaPort *port = clika_model_get_input (model, 0);
  const ClikaSetting *channels = clika_setting_stack_get (settings, CLIKA_KEY_CHANNELS);
  const ClikaSetting *color = clika_setting_stack_get (settings, CLIKA_KEY_COLOR);
  ClikaFrameInput *input = &picture->input;

  input->channels_last = wants_channels_last (settings);
  input->color = color->choice;
  input->resize = clika_setting_stack_get (settings, CLIKA_KEY_RESIZE)->choice;
  input->fill = clika_setting_stack_get (settings, CLIKA_KEY_FILL)->number;
  configure_normalisation (input, settings);

  const Shape shape = read_shape (port, input->channels_last);
  picture->batch = MAX (shape.batch, 1);
  if (channels && !has_channels (port, input->channels_last, TRUE))
    return refuse (port, CLIKA_KEY_CHANNELS, channels, error);
  if (channels && shape.channels > 0 &&
      shape.channels != (input->color == CLIKA_COLOR_GRAY ? 1 : 3))
    return refuse (port, CLIKA_KEY_COLOR, color, error);
  return configure_size (input, port, settings, error);
}

gboolean
clika_picture_feed (const ClikaPicture *picture, ClikaRequest *request, const ClikaFrame *frame,
                    GError **error)
{
  ClikaFrame frames[MAX_BATCH];

  for (guint i = 0; i < picture->batch; i++)
    frames[i] = *frame;
  return clika_request_set_frames (request, 0, &picture->input, frames, picture->batch, error);
}

ClikaRequest *
clika_picture_prepare (const ClikaPicture *picture, ClikaModel *model, GError **error)
{
  static const guint8 pixel = 128;
  static const ClikaFrame gray = {.format = CLIKA_PIXEL_GRAY8,
                                  .width = 1,
                                  .height = 1,
                                  .planes = {&pixel},
                                  .strides = {1},
                                  .full_range = TRUE};
  g_autoptr (ClikaRequest) request = clika_request_new (model);

  if (!clika_picture_feed (picture, request, &gray, error) ||
      !clika_request_prepare (request, error))
    return NULL;
  return g_steal_pointer (&request);
}
