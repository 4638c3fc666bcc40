/* What Ultralytics' exporter writes into a model. Other exporters may use the same plain keys for
 * other things, so a value of another form is passed over. */
#include "engine/core/error.h"
#include "engine/describe/label-file.h"
#include "engine/describe/settings.h"
#include "engine/describe/text.h"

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

/* A pose model has keypoints after its class scores, so only its names tell how many those are. */
static void
take_class_count (ClikaSettingStack *settings, const char *names)
{
  g_autoptr (ClikaLabels) labels = clika_labels_parse_literal (names, 0, NULL);
  g_autofree char *count = labels ? g_strdup_printf ("%u", labels->count) : NULL;

  take (settings, CLIKA_KEY_CLASS_COUNT, count);
}

static gboolean
take_task (ClikaSettingStack *settings, const ClikaModel *model, const char *task, GError **error)
{
  static const char *const with_boxes[] = {"detect", "segment", "pose", NULL};

  if (g_strv_contains (with_boxes, task)) {
    take (settings, CLIKA_KEY_TASK, "detect");
    if (g_strcmp0 (clika_model_get_metadata (model, "end2end"), "True") == 0)
      take (settings, CLIKA_KEY_FAMILY, "yolov10");
  } else if (g_str_equal (task, "classify")) {
    take (settings, CLIKA_KEY_TASK, task);
    if (clika_model_get_metadata (model, "stride"))
      take (settings, CLIKA_KEY_FAMILY, "yolo-classify");
  } else if (!clika_setting_stack_get (settings, CLIKA_KEY_TASK)) {
    return CLIKA_FAIL (error, UNSUPPORTED,
                       "the model's metadata gives its task as '%s', which Clika cannot decode; "
                       "set task=raw for its output tensors",
                       task);
  }
  return TRUE;
}

gboolean
clika_setting_stack_read_metadata (ClikaSettingStack *settings, const ClikaModel *model,
                                   GError **error)
{
  const char *names = clika_model_get_metadata (model, "names");
  const char *task = clika_model_get_metadata (model, "task");
  const char *imgsz = clika_model_get_metadata (model, "imgsz");

  take (settings, CLIKA_KEY_LABELS, names);
  take (settings, CLIKA_KEY_STRIDE, clika_model_get_metadata (model, "stride"));
  if (imgsz)
    take_size (settings, imgsz);
  if (!names || !task)
    return TRUE;
  if (g_str_equal (task, "pose"))
    take_class_count (settings, names);
  return take_task (settings, model, task, error);
}
