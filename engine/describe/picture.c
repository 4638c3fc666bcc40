#include "engine/describe/picture.h"

#include <math.h>

#include "engine/core/error.h"
#include "engine/describe/ports.h"

#define UNBATCHED_RANK 3
#define PICTURE_RANK 4
#define CLIP_RANK 5
#define MAX_CLIP_FRAMES 256
/* A model with open sides is tried at this size, which every usual stride divides, to see what
 * family it is. */
#define TRIAL_SIDE 640
/* One whose size follows the picture is tried with a small one. */
#define TRIAL_PICTURE_SIDE 256

typedef struct {
  gint64 batch, channels, height, width; /* negative when open */
  gint64 frames;                         /* 0 unless it is a clip */
  gboolean channels_first;
} Shape;

static Shape
read_clip_shape (const gint64 *shape, gboolean channels_last)
{
  if (channels_last)
    return (Shape){shape[0], shape[4], shape[2], shape[3], shape[1], FALSE};
  if (shape[2] == 3 || (shape[2] == 1 && shape[1] != 3))
    return (Shape){shape[0], shape[2], shape[3], shape[4], shape[1], FALSE};
  return (Shape){shape[0], shape[1], shape[3], shape[4], shape[2], TRUE};
}

static Shape
read_shape (const ClikaPort *port, gboolean channels_last)
{
  const gint64 *shape = port->shape;

  if (port->rank == CLIP_RANK)
    return read_clip_shape (shape, channels_last);
  if (port->rank == UNBATCHED_RANK)
    return channels_last ? (Shape){1, shape[2], shape[0], shape[1], 0, FALSE}
                         : (Shape){1, shape[0], shape[1], shape[2], 0, FALSE};
  if (port->rank != PICTURE_RANK)
    return (Shape){-1, -1, -1, -1, 0, FALSE};
  return channels_last ? (Shape){shape[0], shape[3], shape[1], shape[2], 0, FALSE}
                       : (Shape){shape[0], shape[1], shape[2], shape[3], 0, FALSE};
}

static gboolean
has_channels (const ClikaPort *port, gboolean channels_last, gboolean or_open)
{
  const gint64 channels = read_shape (port, channels_last).channels;

  return channels == 1 || channels == 3 || (or_open && channels < 0);
}

/* Sound has three axes too, so it takes three channels, and no side of 1. */
static gboolean
is_unbatched_picture (const ClikaPort *port, gboolean channels_last)
{
  const Shape shape = read_shape (port, channels_last);

  return shape.channels == 3 && shape.width != 1 && shape.height != 1;
}

/* Higher for an input that is more surely a picture, and 0 for one that cannot be. */
static int
rate_input (const ClikaPort *port)
{
  if (port->rank == UNBATCHED_RANK)
    return is_unbatched_picture (port, FALSE) || is_unbatched_picture (port, TRUE);
  if (port->rank != PICTURE_RANK && port->rank != CLIP_RANK && port->rank >= 0)
    return 0;
  if (read_shape (port, FALSE).channels == 3 || read_shape (port, TRUE).channels == 3)
    return 3;
  if (has_channels (port, FALSE, FALSE) || has_channels (port, TRUE, FALSE))
    return 2;
  return has_channels (port, FALSE, TRUE) || has_channels (port, TRUE, TRUE);
}

gboolean
clika_picture_find_input (const ClikaModel *model, guint *slot, GError **error)
{
  int best = 0;

  for (guint i = 0; i < clika_model_get_n_inputs (model); i++) {
    const ClikaPort *port = clika_model_get_input (model, i);

    if (i < CLIKA_MAX_FED_INPUTS && rate_input (port) > best) {
      best = rate_input (port);
      *slot = i;
    }
  }
  if (best > 0)
    return TRUE;

  g_autofree char *list = clika_text_list_all_ports (model, clika_model_get_input);
  return CLIKA_FAIL (error, UNSUPPORTED,
                     "the model does not take pictures: it takes %s, and a picture is [N,C,H,W] "
                     "or [N,H,W,C] with 1 or 3 channels, [3,H,W] or [H,W,3]",
                     *list ? list : "nothing");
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
clika_picture_examine (ClikaPicture *picture, const ClikaModel *model, ClikaSettingStack *settings,
                       GError **error)
{
  if (!clika_picture_find_input (model, &picture->slot, error))
    return FALSE;

  const ClikaPort *port = clika_model_get_input (model, picture->slot);
  if (has_channels (port, FALSE, FALSE))
    reveal (settings, CLIKA_KEY_CHANNELS, "first");
  else if (has_channels (port, TRUE, FALSE))
    reveal (settings, CLIKA_KEY_CHANNELS, "last");

  const Shape shape = read_shape (port, wants_channels_last (settings));
  if (shape.channels == 1)
    reveal (settings, CLIKA_KEY_COLOR, "gray");
  if (port->type == CLIKA_TYPE_UINT8)
    reveal (settings, CLIKA_KEY_NORMALIZE, "none");
  if (shape.batch > CLIKA_MAX_PICTURE_BATCH ||
      MAX (shape.width, shape.height) > CLIKA_MAX_INPUT_SIDE || shape.batch == 0 ||
      shape.width == 0 || shape.height == 0) {
    g_autofree char *input = clika_text_list_ports (port, 1);
    return CLIKA_FAIL (
        error, LIMIT_EXCEEDED,
        "the input is %s, and the limits are 1 to %d pictures of 1 to %d pixels a side", input,
        CLIKA_MAX_PICTURE_BATCH, CLIKA_MAX_INPUT_SIDE);
  }
  if (shape.frames > 0) {
    g_autofree char *window = g_strdup_printf ("%" G_GINT64_FORMAT, shape.frames);
    reveal (settings, CLIKA_KEY_WINDOW, window);
  }
  if (shape.width > 0 && shape.height > 0) {
    g_autofree char *size = g_strdup_printf ("%dx%d", (int) shape.width, (int) shape.height);
    reveal (settings, CLIKA_KEY_SIZE, size);
  }
  return TRUE;
}

static void
configure_sizing (ClikaSizing *sizing, const ClikaSettingStack *settings)
{
  const ClikaSetting *stride = clika_setting_stack_get (settings, CLIKA_KEY_STRIDE);
  const ClikaSetting *shorter = clika_setting_stack_get (settings, CLIKA_KEY_SHORT_SIDE);
  const ClikaSetting *longer = clika_setting_stack_get (settings, CLIKA_KEY_LONG_SIDE);

  sizing->stride = stride ? (int) stride->count : 1;
  sizing->least_short = shorter ? shorter->least : 1;
  sizing->most_short = shorter ? shorter->most : CLIKA_MAX_INPUT_SIDE;
  sizing->most_long = longer ? (int) longer->count : CLIKA_MAX_INPUT_SIDE;
}

static gboolean
configure_size (ClikaPicture *picture, const ClikaPort *port, const ClikaSettingStack *settings,
                GError **error)
{
  const ClikaSetting *size = clika_setting_stack_get (settings, CLIKA_KEY_SIZE);
  ClikaFrameInput *input = &picture->input;
  ClikaSizing *sizing = &picture->sizing;
  const Shape shape = read_shape (port, input->channels_last);
  const int width = shape.width > 0 ? (int) shape.width : size ? size->width : TRIAL_SIDE;
  const int height = shape.height > 0 ? (int) shape.height : size ? size->height : TRIAL_SIDE;

  configure_sizing (sizing, settings);
  picture->has_size = size != NULL;
  sizing->width = width < 0;
  sizing->height = height < 0;
  input->width = width;
  input->height = height;
  *input = clika_picture_fit_input (picture, TRIAL_PICTURE_SIDE, TRIAL_PICTURE_SIDE, FALSE);

  if (!size || size->source < CLIKA_SOURCE_FILE)
    return TRUE;
  if (size->width != width || size->height != height)
    return clika_setting_stack_refuse (settings, CLIKA_KEY_SIZE, port, error);
  if ((shape.width < 0 && input->width % sizing->stride) ||
      (shape.height < 0 && input->height % sizing->stride))
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "size=%s does not fit the model: its sides must be multiples of %d",
                       size->text, sizing->stride);
  return TRUE;
}

static gboolean
configure_clip (ClikaClipShape *clip, const ClikaPort *port, Shape shape,
                const ClikaSettingStack *settings, GError **error)
{
  const ClikaSetting *window = clika_setting_stack_get (settings, CLIKA_KEY_WINDOW);
  const ClikaSetting *hop = clika_setting_stack_get (settings, CLIKA_KEY_HOP);
  const gint64 n_frames = shape.frames >= 0 ? shape.frames : window ? window->count : 1;

  if (window && window->source >= CLIKA_SOURCE_FILE && window->count != n_frames)
    return clika_setting_stack_refuse (settings, CLIKA_KEY_WINDOW, port, error);
  if (port->rank == CLIP_RANK && (n_frames < 1 || n_frames > MAX_CLIP_FRAMES || shape.batch > 1))
    return CLIKA_FAIL (error, LIMIT_EXCEEDED, "a model may take one clip of 1 to %d frames",
                       MAX_CLIP_FRAMES);
  *clip = (ClikaClipShape){n_frames, hop ? hop->count : n_frames, shape.channels_first};
  return TRUE;
}

/* "mean" and "std" refine "normalize", unless that comes from a source above theirs. */
static void
refine (float *values, const ClikaSetting *setting, const ClikaSetting *normalize)
{
  if (setting && (!normalize || setting->source >= normalize->source))
    memcpy (values, setting->channels, sizeof setting->channels);
}

void
clika_picture_get_preset (guint preset, ClikaColor color, float mean[3], float std[3])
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

  for (int i = 0; i < 3; i++) {
    mean[i] = presets[preset].mean[order[color][i]];
    std[i] = presets[preset].std[order[color][i]];
  }
}

static void
configure_normalisation (ClikaFrameInput *input, const ClikaSettingStack *settings)
{
  const ClikaSetting *normalize = clika_setting_stack_get (settings, CLIKA_KEY_NORMALIZE);

  clika_picture_get_preset (normalize ? normalize->choice : CLIKA_NORMALIZE_NONE, input->color,
                            input->mean, input->std);
  refine (input->mean, clika_setting_stack_get (settings, CLIKA_KEY_MEAN), normalize);
  refine (input->std, clika_setting_stack_get (settings, CLIKA_KEY_STD), normalize);
}

gboolean
clika_picture_configure (ClikaPicture *picture, const ClikaModel *model,
                         const ClikaSettingStack *settings, GError **error)
{
  const ClikaPort *port = clika_model_get_input (model, picture->slot);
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
    return clika_setting_stack_refuse (settings, CLIKA_KEY_CHANNELS, port, error);
  if (channels && shape.channels > 0 &&
      shape.channels != (input->color == CLIKA_COLOR_GRAY ? 1 : 3))
    return clika_setting_stack_refuse (settings, CLIKA_KEY_COLOR, port, error);
  return configure_clip (&picture->clip, port, shape, settings, error) &&
         configure_size (picture, port, settings, error);
}

/* The first of 2, 3, 4, 6, 8, 12 and so on times @stride that holds @side. */
static int
step_up (double side, int stride)
{
  int multiple = 2;

  while (multiple * stride < side)
    multiple += multiple % 3 ? multiple / 2 : multiple / 3;
  return MIN (multiple, CLIKA_MAX_INPUT_SIDE / stride) * stride;
}

static int
round_side (double side, const ClikaSizing *sizing, gboolean varying)
{
  side = MIN (side, sizing->most_long);
  return varying ? step_up (side, sizing->stride)
                 : (int) MAX (nearbyint (floor (side + 1e-6) / sizing->stride), 1) * sizing->stride;
}

ClikaFrameInput
clika_picture_fit_input (const ClikaPicture *picture, double width, double height, gboolean varying)
{
  const ClikaSizing *sizing = &picture->sizing;
  ClikaFrameInput input = picture->input;

  if (sizing->width && sizing->height) {
    const double shorter = MIN (width, height);
    const double zoom = MIN (CLAMP (shorter, sizing->least_short, sizing->most_short) / shorter,
                             sizing->most_long / MAX (width, height));

    input.width = round_side (width * zoom, sizing, varying);
    input.height = round_side (height * zoom, sizing, varying);
  } else if (sizing->width) {
    input.width = round_side (width * input.height / height, sizing, TRUE);
  } else if (sizing->height) {
    input.height = round_side (height * input.width / width, sizing, TRUE);
  }
  return input;
}

ClikaTensor *
clika_picture_new_clip (const ClikaPicture *picture, const ClikaFrameInput *input, GError **error)
{
  const gint64 t = picture->clip.n_frames, c = input->color == CLIKA_COLOR_GRAY ? 1 : 3;
  const gint64 h = input->height, w = input->width;
  const gint64 *shape = input->channels_last           ? (gint64[]){1, t, h, w, c}
                        : picture->clip.channels_first ? (gint64[]){1, c, t, h, w}
                                                       : (gint64[]){1, t, c, h, w};

  return clika_tensor_new (CLIKA_TYPE_FLOAT32, CLIP_RANK, shape, error);
}

static gboolean
feed_gray (const ClikaPicture *picture, ClikaRequest *request, GError **error)
{
  static const guint8 pixel = 128;
  ClikaFrame frames[CLIKA_MAX_PICTURE_BATCH];

  if (picture->clip.n_frames > 0) {
    g_autoptr (ClikaTensor) clip = clika_picture_new_clip (picture, &picture->input, error);

    if (clip)
      memset (clika_tensor_get_data (clip), 0, clika_tensor_get_size (clip));
    return clip && clika_request_set_input (request, picture->slot, clip, error);
  }
  for (guint i = 0; i < picture->batch; i++)
    frames[i] = (ClikaFrame){CLIKA_PIXEL_GRAY8, 1, 1, {1}, {&pixel}, .full_range = TRUE};
  return clika_request_set_frames (request, picture->slot, &picture->input, frames, picture->batch,
                                   error);
}

ClikaRequest *
clika_picture_prepare (const ClikaPicture *picture, ClikaModel *model, GError **error)
{
  g_autoptr (ClikaRequest) request = clika_request_new (model);

  clika_wiring_feed (picture->wiring, request);
  if (!feed_gray (picture, request, error) || !clika_request_prepare (request, error))
    return NULL;
  return g_steal_pointer (&request);
}
