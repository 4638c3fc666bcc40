/* What a hub's folder says about a picture model: preprocessor_config.json and config.json as
 * Transformers writes them, or config.json as timm does. */
#include "engine/core/error.h"
#include "engine/describe/hub.h"
#include "engine/describe/settings.h"

/* ConvNeXt's preprocessing, which many share, stops cropping at this size. */
#define LEAST_UNCROPPED_SIDE 384

typedef struct {
  double width, height; /* 0 when absent */
} Sides;

static void
take_size (ClikaSettingStack *settings, Sides sides)
{
  clika_hub_take_numbers (settings, CLIKA_KEY_SIZE, "x", (double[]){sides.width, sides.height}, 2);
}

/* @kept is the share of the picture's shorter side, or of both, that the crop has. */
static void
take_crop (ClikaSettingStack *settings, Sides sides, const char *resize, double kept)
{
  take_size (settings, sides);
  clika_hub_take (settings, CLIKA_KEY_RESIZE, resize);
  if (kept < 1)
    clika_hub_take_number (settings, CLIKA_KEY_MARGIN, (kept - 1) / 2);
}

static double
get_element (JsonArray *array, guint index, double fallback)
{
  const guint length = array ? json_array_get_length (array) : 0;

  return length ? clika_json_to_number (json_array_get_element (array, MIN (index, length - 1)),
                                        fallback)
                : fallback;
}

/* The files have these after scaling, and the settings before. */
static void
take_channels (ClikaSettingStack *settings, ClikaKey key, JsonObject *object, const char *name,
               double fallback, double scale)
{
  double values[3];

  for (guint i = 0; i < 3; i++)
    values[i] = get_element (clika_json_array (object, name), i,
                             clika_json_number (object, name, fallback)) /
                scale;
  clika_hub_take_numbers (settings, key, ",", values, 3);
}

/* A number, or an object with a height and a width. */
static Sides
read_sides (JsonObject *object, const char *name)
{
  const double both = clika_json_number (object, name, 0);
  JsonObject *sides = clika_json_object (object, name);

  return (Sides){clika_json_number (sides, "width", both),
                 clika_json_number (sides, "height", both)};
}

static void
take_geometry (ClikaSettingStack *settings, JsonObject *config)
{
  JsonObject *limits = clika_json_object (config, "size");
  const Sides size = read_sides (config, "size"), crop = read_sides (config, "crop_size");
  const double shorter =
      clika_json_number (limits, "shortest_edge", clika_json_number (config, "size", 0));
  const double longer =
      clika_json_number (limits, "longest_edge", clika_json_number (config, "max_size", 0));
  const double crop_share = clika_json_number (config, "crop_pct", 0);

  if (crop_share > 0 && shorter > 0 && shorter < LEAST_UNCROPPED_SIDE) {
    take_crop (settings, (Sides){shorter, shorter}, "crop", crop_share);
  } else if (crop.width > 0 && clika_json_boolean (config, "do_center_crop", TRUE)) {
    take_crop (settings, crop, shorter > 0 ? "crop" : "stretch",
               crop.height / MAX (MAX (shorter, size.height), 1));
  } else if (longer > 0 || clika_json_boolean (config, "keep_aspect_ratio", FALSE) ||
             MAX (shorter, size.width) <= 0) {
    clika_hub_take (settings, CLIKA_KEY_SIZE, "frame");
    clika_hub_take_number (settings, CLIKA_KEY_SHORT_SIDE,
                           MAX (shorter, MIN (size.width, size.height)));
    clika_hub_take_number (settings, CLIKA_KEY_LONG_SIDE, longer);
    clika_hub_take_number (
        settings, CLIKA_KEY_STRIDE,
        clika_json_number (
            config, "ensure_multiple_of",
            clika_json_number (config, "size_divisor", clika_json_number (config, "pad_size", 0))));
  } else {
    take_size (settings, size.width > 0 ? size : (Sides){shorter, shorter});
  }
}

static void
take_preprocessing (ClikaSettingStack *settings, JsonObject *config)
{
  const double scale = clika_json_boolean (config, "do_rescale", TRUE)
                           ? clika_json_number (config, "rescale_factor", 1.0 / 255)
                           : 1;
  const gboolean flips = clika_json_boolean (config, "do_flip_channel_order", FALSE);
  /* MobileViT, which alone flips, lists a mean that it does not use. */
  JsonObject *statistics = clika_json_boolean (config, "do_normalize", !flips) ? config : NULL;

  take_channels (settings, CLIKA_KEY_MEAN, statistics, "image_mean", 0, scale);
  take_channels (settings, CLIKA_KEY_STD, statistics, "image_std", 1, scale);
  if (flips)
    clika_hub_take (settings, CLIKA_KEY_COLOR, "bgr");
  take_geometry (settings, config);
}

static void
take_timm (ClikaSettingStack *settings, JsonObject *config)
{
  JsonArray *shape = clika_json_array (config, "input_size");
  const char *mode = clika_json_string (config, "crop_mode", "");
  const char *resize = g_str_equal (mode, "squash")   ? "stretch"
                       : g_str_equal (mode, "border") ? "letterbox"
                                                      : "crop";

  take_channels (settings, CLIKA_KEY_MEAN, config, "mean", 0, 1.0 / 255);
  take_channels (settings, CLIKA_KEY_STD, config, "std", 1, 1.0 / 255);
  take_crop (settings, (Sides){get_element (shape, 2, 0), get_element (shape, 1, 0)}, resize,
             clika_json_number (config, "crop_pct", 1));
}

static void
take_task (ClikaSettingStack *settings, const ClikaModel *model, JsonObject *config)
{
  /* An output's name comes first, since a model may have been exported without its head. */
  static const struct {
    const char *architecture, *output, *task, *layout;
  } heads[] = {
      {"ForObjectDetection", "pred_boxes", "detect", NULL},
      {"ForDepthEstimation", "predicted_depth", "image", "depth"},
      {"ForImageSuperResolution", "reconstruction", "image", NULL},
      {"ForSemanticSegmentation", NULL, "semantic", NULL},
      {"Classification", NULL, "classify", NULL},
      {"WithProjection", "image_embeds", "embed", NULL},
      {"Model", "last_hidden_state", "embed", NULL},
  };
  static const char *const with_background[] = {"detr", "table-transformer", "yolos", NULL};
  const char *architecture = clika_hub_get_architecture (config);

  for (gsize i = 0; i < 2 * G_N_ELEMENTS (heads); i++) {
    const gsize head = i % G_N_ELEMENTS (heads);

    if (i == head ? !clika_hub_has_output (model, heads[head].output) ||
                        (head > 0 && clika_hub_has_output (model, "logits"))
                  : !g_str_has_suffix (architecture, heads[head].architecture))
      continue;
    clika_hub_take (settings, CLIKA_KEY_TASK, heads[head].task);
    clika_hub_take (settings, CLIKA_KEY_LAYOUT, heads[head].layout);
    if (head == 0)
      clika_hub_take (
          settings, CLIKA_KEY_FAMILY,
          g_strv_contains (with_background, clika_json_string (config, "model_type", ""))
              ? "detr"
              : "rtdetr");
    return;
  }
}

/* A file that is not there is no failure. */
static gboolean
read_config (const ClikaModel *model, const char *name, JsonObject **config, GError **error)
{
  g_autoptr (GError) cause = NULL;

  *config = clika_hub_read (model, name, &cause);
  if (*config || g_error_matches (cause, CLIKA_ERROR, CLIKA_STATUS_NOT_FOUND))
    return TRUE;
  g_propagate_error (error, g_steal_pointer (&cause));
  return FALSE;
}

gboolean
clika_setting_stack_read_hub (ClikaSettingStack *settings, const ClikaModel *model, GError **error)
{
  g_autoptr (JsonObject) preprocessing = NULL, config = NULL;

  /* A model that describes itself needs no files, and those beside it may be another's. So may a
   * lone config.json, in any format. */
  if (clika_setting_stack_get_from (settings, CLIKA_SOURCE_METADATA, CLIKA_KEY_LABELS))
    return TRUE;
  if (!read_config (model, "preprocessor_config.json", &preprocessing, error))
    return FALSE;
  if (!read_config (model, "config.json", &config, preprocessing ? error : NULL))
    return !preprocessing;

  if (preprocessing)
    take_preprocessing (settings, preprocessing);
  else if (clika_json_object (config, "pretrained_cfg"))
    take_timm (settings, clika_json_object (config, "pretrained_cfg"));
  else if (!clika_json_string (config, "model_type", NULL))
    return TRUE;
  clika_hub_take_classes (settings, model, config);
  clika_hub_take_number (settings, CLIKA_KEY_WINDOW, clika_json_number (config, "num_frames", 0));
  take_task (settings, model, config);
  return TRUE;
}
