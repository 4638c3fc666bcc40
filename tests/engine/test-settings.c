/* Parsing settings, and the order of their sources. */
#include "engine/describe/builtin.h"
#include "engine/describe/label-file.h"
#include "engine/describe/settings.h"

static void
test_values (void)
{
  static const struct {
    const char *name, *good, *bad;
  } cases[] = {
      {"task", " Detect ", "detection"},
      {"family", "YOLOX", "yolo"},
      {"size", "640 X 480", "640x"},
      {"size", "224", "0x224"},
      {"size", "16384x1", "16385x1"},
      {"size", "auto", "1x2x3"},
      {"threshold", "0.5", "0,5"},
      {"threshold", "1", "50"},
      {"iou", "5e-1", "nan"},
      {"fill", "255", "-1"},
      {"mean", "[104, 117, 123]", "1,2"},
      {"mean", "-3", "inf"},
      {"std", "58.4;57.1;57.4", "1,0,1"},
      {"top", "10000", "0"},
      {"Class_Count", "3", "3.5"},
      {"columns", "-,x1,y1,x2,y2,class,score", "x1,y1,x2,y2,class"},
      {"columns", "cx,cy,w,h/score/class/count", "cx,cy,x2,y2,score"},
      {"size", "-1x48", "-2x48"},
      {"tiles", "native", "65x1"},
      {"short-side", "736..2000", "9..8"},
      {"keypoints", "17x3", "17x4"},
      {"margin", "-0.1", "-0.5"},
      {"columns", "", "x1,x1,y1,x2,y2,score,class"},
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GError) error = NULL;

    clika_setting_check (cases[i].name, cases[i].good, &error);
    g_assert_no_error (error);
    g_assert_false (clika_setting_check (cases[i].name, cases[i].bad, &error));
    g_assert_nonnull (strstr (error->message, cases[i].bad));
  }
}

static void
test_sources (void)
{
  ClikaSettingStack settings = {0};

  g_assert_true (
      clika_setting_stack_set (&settings, CLIKA_SOURCE_CALLER, CLIKA_KEY_IOU, "0.5", NULL));
  g_assert_true (
      clika_setting_stack_set (&settings, CLIKA_SOURCE_FAMILY, CLIKA_KEY_IOU, "0.25", NULL));
  g_assert_false (
      clika_setting_stack_set (&settings, CLIKA_SOURCE_CALLER, CLIKA_KEY_IOU, "2", NULL));
  g_assert_cmpfloat (clika_setting_stack_get (&settings, CLIKA_KEY_IOU)->number, ==, 0.5);
  g_assert_true (
      clika_setting_stack_set (&settings, CLIKA_SOURCE_CALLER, CLIKA_KEY_IOU, NULL, NULL));
  g_assert_cmpfloat (clika_setting_stack_get (&settings, CLIKA_KEY_IOU)->number, ==, 0.25);
  clika_setting_stack_clear (&settings);
}

static void
test_key_file (void)
{
  ClikaSettingStack settings = {0};
  g_autoptr (GError) error = NULL;

  clika_setting_stack_parse (&settings, CLIKA_SOURCE_FILE,
                             "[modelinfo]\nversion=1.0\n\n[Clika]\n# a remark\n Size = 64x32 \n"
                             "labels=pets.txt\nclasses=auto\n",
                             "models", &error);
  g_assert_no_error (error);
  g_assert_cmpint (clika_setting_stack_get (&settings, CLIKA_KEY_SIZE)->width, ==, 64);
  g_assert_cmpint (clika_setting_stack_get (&settings, CLIKA_KEY_SIZE)->height, ==, 32);
  g_assert_cmpstr (clika_setting_stack_get (&settings, CLIKA_KEY_LABELS)->text, ==,
                   "models/pets.txt");
  g_assert_cmpstr (clika_setting_stack_get (&settings, CLIKA_KEY_CLASSES)->text, ==, "auto");

  g_assert_false (clika_setting_stack_parse (&settings, CLIKA_SOURCE_FILE, "[clika]\ntreshold=1\n",
                                             NULL, &error));
  g_assert_nonnull (strstr (error->message, "'treshold'"));
  clika_setting_stack_clear (&settings);
}

/* Nothing reports a mistake in a built-in file when it is used. */
static void
test_builtin_files (void)
{
  for (const ClikaBuiltin *family = clika_builtin_families; family->name; family++) {
    ClikaSettingStack settings = {0};
    g_autoptr (GError) error = NULL;

    clika_setting_stack_parse (&settings, CLIKA_SOURCE_FAMILY, family->text, NULL, &error);
    g_assert_no_error (error);
    g_assert_nonnull (clika_setting_stack_get (&settings, CLIKA_KEY_TASK));
    g_assert_true (clika_setting_stack_get (&settings, CLIKA_KEY_SIZE) ||
                   clika_setting_stack_get (&settings, CLIKA_KEY_RATE));

    const ClikaSetting *labels = clika_setting_stack_get (&settings, CLIKA_KEY_LABELS);
    if (labels) {
      const ClikaBuiltin *file = clika_builtin_find (clika_builtin_labels, labels->text);
      g_assert_nonnull (file);
      g_autoptr (ClikaLabels) parsed = clika_labels_parse_text (file->text, 0, &error);
      g_assert_nonnull (parsed);
    }
    clika_setting_stack_clear (&settings);
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/settings/values", test_values);
  g_test_add_func ("/settings/sources", test_sources);
  g_test_add_func ("/settings/key-file", test_key_file);
  g_test_add_func ("/settings/builtin-files", test_builtin_files);
  return g_test_run ();
}
