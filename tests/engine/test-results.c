/* Results: clipping, transforms, merging and lifetimes. */
#include <math.h>

#include "engine/results/builder.h"

static const ClikaAffine unchanged = {.xx = 1, .yy = 1};

/* Adds an object with one keypoint, at the box's corner. */
static void
add_box (ClikaResults *results, const char *label, ClikaBox box)
{
  const ClikaKeypoint corner = {box.x, box.y, 1};
  const ClikaObject object = {
      .category = {label, 0, 0.5f}, .box = box, .keypoints = &corner, .n_keypoints = 1};

  clika_results_add_object (results, &object, &unchanged);
}

static void
assert_object (const ClikaResults *results, guint index, ClikaBox box, float x, float y)
{
  const ClikaObject *object = clika_results_get_object (results, index);

  g_assert_cmpfloat (object->box.x, ==, box.x);
  g_assert_cmpfloat (object->box.y, ==, box.y);
  g_assert_cmpfloat (object->box.width, ==, box.width);
  g_assert_cmpfloat (object->box.height, ==, box.height);
  g_assert_cmpfloat (object->keypoints[0].x, ==, x);
  g_assert_cmpfloat (object->keypoints[0].y, ==, y);
}

static void
test_transforms (void)
{
  const ClikaAffine mirror = {.xx = -1, .x0 = 200, .yy = 1, .width = 200, .height = 100};
  const ClikaAffine clockwise = {.xy = -1, .x0 = 100, .yx = 1, .width = 100, .height = 200};
  const ClikaAffine crop = {.xx = 1, .x0 = -130, .yy = 1, .width = 70, .height = 100};
  g_autoptr (ClikaResults) results = clika_results_new (200, 100, CLIKA_RESULTS_OBJECTS);

  add_box (results, "left", (ClikaBox){10, 20, 40, 30});
  add_box (results, "right", (ClikaBox){120, 0, 20, 10});

  g_autoptr (ClikaResults) halved = clika_results_scale (results, 100, 50);
  assert_object (halved, 0, (ClikaBox){5, 10, 20, 15}, 5, 10);
  g_autoptr (ClikaResults) mirrored = clika_results_transform (results, &mirror);
  assert_object (mirrored, 0, (ClikaBox){150, 20, 40, 30}, 190, 20);
  g_autoptr (ClikaResults) turned = clika_results_transform (results, &clockwise);
  assert_object (turned, 0, (ClikaBox){50, 10, 30, 40}, 80, 10);
  g_assert_cmpint (clika_results_get_height (turned), ==, 200);
  g_autoptr (ClikaResults) cropped = clika_results_transform (results, &crop);
  g_assert_cmpuint (clika_results_get_n_objects (cropped), ==, 1);
  assert_object (cropped, 0, (ClikaBox){0, 0, 10, 10}, -10, 0);
  assert_object (results, 0, (ClikaBox){10, 20, 40, 30}, 10, 20);
}

static void
test_non_finite (void)
{
  g_autoptr (ClikaResults) results = clika_results_new (200, 100, 0);

  add_box (results, "a", (ClikaBox){NAN, 0, 10, 10});
  add_box (results, "b", (ClikaBox){0, 0, INFINITY, 10});
  g_assert_null (clika_results_get_object (results, 0));
  g_assert_cmpint (clika_results_get_flags (results), ==, CLIKA_RESULTS_NON_FINITE);
}

static void
test_many_keypoints (void)
{
  g_autoptr (ClikaResults) results = clika_results_new (10000, 10, 0);

  for (int i = 0; i < 5000; i++)
    add_box (results, "a", (ClikaBox){(float) i, i % 2 ? 50 : 0, 1, 1});
  g_assert_cmpuint (clika_results_get_n_objects (results), ==, 2500);
  for (guint i = 0; i < 2500; i++)
    assert_object (results, i, (ClikaBox){2.0f * (float) i, 0, 1, 1}, 2.0f * (float) i, 0);
}

static void
count_release (gpointer count)
{
  ++*(int *) count;
}

static void
test_merge (void)
{
  ClikaLabels *labels = clika_labels_new_numbered (3);
  ClikaResults *earlier = clika_results_new (100, 50, CLIKA_RESULTS_OBJECTS);
  ClikaResults *later = clika_results_new (200, 100, CLIKA_RESULTS_TENSORS);
  float value = 1;
  int releases = 0;

  clika_results_hold_labels (earlier, labels);
  add_box (earlier, labels->names[2], (ClikaBox){1, 2, 3, 4});
  clika_results_add_class (earlier, &(ClikaClass){labels->names[1], 1, 0.5f});
  add_box (later, "later", (ClikaBox){1, 2, 3, 4});
  clika_results_add_tensor (later, "output",
                            clika_tensor_wrap (CLIKA_TYPE_FLOAT32, 1, (gint64[]){1}, &value,
                                               count_release, &releases, NULL));

  ClikaResults *merged = clika_results_merge (earlier, later);
  clika_labels_unref (labels);
  clika_results_unref (earlier);
  clika_results_unref (later);

  g_assert_cmpint (clika_results_get_flags (merged), ==,
                   CLIKA_RESULTS_OBJECTS | CLIKA_RESULTS_TENSORS);
  assert_object (merged, 0, (ClikaBox){2, 4, 6, 8}, 2, 4);
  assert_object (merged, 1, (ClikaBox){1, 2, 3, 4}, 1, 2);
  g_assert_cmpstr (clika_results_get_object (merged, 0)->category.label, ==, "2");
  g_assert_cmpstr (clika_results_get_class (merged, 0)->label, ==, "1");
  g_assert_true (clika_tensor_get_data (clika_results_get_tensor (merged, 0)->tensor) == &value);
  g_assert_cmpint (releases, ==, 0);
  clika_results_unref (merged);
  g_assert_cmpint (releases, ==, 1);

  /* What comes back from the pool holds nothing of its last use. */
  g_autoptr (ClikaResults) skipped = clika_results_new_skipped (1, 1);
  g_assert_cmpint (clika_results_get_flags (skipped), ==, CLIKA_RESULTS_SKIPPED);
  g_assert_null (clika_results_get_object (skipped, 0));
  g_assert_null (clika_results_get_class (skipped, 0));
  g_assert_null (clika_results_get_tensor (skipped, 0));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/results/transforms", test_transforms);
  g_test_add_func ("/results/non-finite", test_non_finite);
  g_test_add_func ("/results/many-keypoints", test_many_keypoints);
  g_test_add_func ("/results/merge", test_merge);
  return g_test_run ();
}
