/* What Ultralytics' exporter and RapidOCR write into a model. Other exporters may use the same
 * plain keys for other things, so a value of another form is passed over. */
#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/describe/settings.h"

static void
take (ClikaSettingStack *settings, ClikaKey key, const char *text)
{
  clika_setting_stack_set (settings, CLIKA_SOURCE_METADATA, key, text, NULL);
}

/* "[480, 640]" is a height and a width. */
static void
take_size (ClikaSettingStack *settings, const char *imgsz)
{
  g_auto (GStrv) sides = clika_text_split (imgsz, "[](),");
  g_autofree char *size =
      g_strv_length (sides) == 2 ? g_strconcat (sides[1], "x", sides[0], NULL) : NULL;

  take (settings, CLIKA_KEY_SIZE, size ? size : sides[0]);
}

/* "[17, 3]" */
static void
take_keypoints (ClikaSettingStack *settings, const char *shape)
{
  g_auto (GStrv) sizes = clika_text_split (shape, "[](),");
  g_autofree char *keypoints = g_strjoinv ("x", sizes);

  take (settings, CLIKA_KEY_KEYPOINTS, keypoints);
}

static gboolean
says (const ClikaModel *model, const char *key, const char *pattern)
{
  const char *value = clika_model_get_metadata (model, key);

  return value && g_regex_match_simple (pattern, value, G_REGEX_CASELESS, 0);
}

/* Older exports of RT-DETR give a score for each class, and not six columns. */
static const char *
find_finished_family (const ClikaModel *model, gboolean oriented)
{
  const ClikaPort *output = clika_model_get_output (model, 0);

  if (says (model, "head", "^RTDETR"))
    return output && output->rank == 3 && output->shape[2] > 0 && output->shape[2] != 6
               ? "yolo-rtdetr-table"
               : "yolo-rtdetr";
  if (says (model, "end2end", "^True") || says (model, "args", "'nms': True"))
    return oriented ? "yolov10-obb" : "yolov10";
  return NULL;
}

static gboolean
take_task (ClikaSettingStack *settings, const ClikaModel *model, const char *task, GError **error)
{
  static const char *const with_boxes[] = {"detect", "segment", "pose", "obb", NULL};
  static const struct {
    const char *task, *family;
  } others[] = {
      {"classify", "yolo-classify"}, {"semantic", "yolo-semantic"}, {"depth", "yolo-depth"}};

  if (g_strv_contains (with_boxes, task)) {
    const gboolean oriented = g_str_equal (task, "obb");

    take (settings, CLIKA_KEY_TASK, oriented ? "oriented" : task);
    take (settings, CLIKA_KEY_FAMILY, find_finished_family (model, oriented));
    return TRUE;
  }
  for (gsize i = 0; i < G_N_ELEMENTS (others); i++)
    if (g_str_equal (task, others[i].task)) {
      take (settings, CLIKA_KEY_TASK, task);
      if (clika_model_get_metadata (model, "stride"))
        take (settings, CLIKA_KEY_FAMILY, others[i].family);
      return TRUE;
    }
  return clika_setting_stack_get (settings, CLIKA_KEY_TASK) ||
         CLIKA_FAIL (error, UNSUPPORTED,
                     "the model's metadata gives its task as '%s', which Clika cannot decode; "
                     "set task=raw for its output tensors",
                     task);
}

gboolean
clika_setting_stack_read_metadata (ClikaSettingStack *settings, const ClikaModel *model,
                                   GError **error)
{
  const char *names = clika_model_get_metadata (model, "names");
  const char *task = clika_model_get_metadata (model, "task");
  const char *imgsz = clika_model_get_metadata (model, "imgsz");
  const char *keypoints = clika_model_get_metadata (model, "kpt_shape");
  const char *characters = clika_model_get_metadata (model, "character");

  take (settings, CLIKA_KEY_LABELS, characters ? characters : names);
  take (settings, CLIKA_KEY_STRIDE, clika_model_get_metadata (model, "stride"));
  if (characters)
    take (settings, CLIKA_KEY_FAMILY, "ppocr-rec");
  if (imgsz)
    take_size (settings, imgsz);
  if (keypoints)
    take_keypoints (settings, keypoints);
  return !names || !task || take_task (settings, model, task, error);
}
