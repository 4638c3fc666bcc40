/* Results: clipping, transforms, merging and lifetimes. */
#include <clika/label-filter.h>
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

/* One of everything. */
static ClikaResults *
new_full_results (void)
{
  static const guint8 cells[] = {0, 255, 0, 0, 0, 0};
  static const ClikaMap mask = {CLIKA_MAP_MATTE,
                                CLIKA_TYPE_UINT8,
                                cells,
                                3,
                                2,
                                1,
                                1,
                                3,
                                .to_frame = {.xx = 10, .x0 = 10, .yy = 10, .y0 = 20}};
  static const ClikaPoint line[] = {{0, 0}, {200, 100}};
  g_autoptr (ClikaLabels) labels = clika_labels_new_numbered (2);
  g_autoptr (ClikaResults) inner =
      clika_results_new (30, 20, CLIKA_RESULTS_OBJECTS | CLIKA_RESULTS_TENSORS);
  ClikaResults *results = clika_results_new (200, 100, CLIKA_RESULTS_OBJECTS);

  clika_results_hold_labels (results, labels);
  clika_results_add_object (results,
                            &(ClikaObject){.category = {"turned", 0, 1},
                                           .oriented = TRUE,
                                           .unturned = {140, 40, 40, 20},
                                           .angle = (float) G_PI / 6},
                            &unchanged);
  clika_results_add_object (
      results,
      &(ClikaObject){
          .category = {"masked", 1, 1}, .box = {10, 20, 30, 20}, .mask = &mask, .track = 9},
      &unchanged);
  add_box (inner, "child", (ClikaBox){1, 2, 3, 4});
  clika_results_set_text (inner, "é");
  clika_results_set_embedding (inner, (float[]){1, 2}, 2);
  clika_results_add_tensor (inner, "y",
                            clika_tensor_wrap (CLIKA_TYPE_UINT8, 2, (gint64[]){2, 3},
                                               (gpointer) cells, NULL, NULL, NULL));
  clika_results_add_findings (results, 1, inner,
                              &(ClikaAffine){.xx = 1, .x0 = 10, .yy = 1, .y0 = 20});
  clika_results_add_counter (results, &(ClikaCounter){"line", FALSE, line, 2, 3, 4, 0}, &unchanged);
  clika_results_add_event (results, &(ClikaEvent){CLIKA_EVENT_CROSS, "line", "masked", 9, TRUE, 0});
  clika_results_set_span (results, (ClikaSpan){1, 2});
  clika_results_set_segment (results, &(ClikaSegment){{"speech", 0, 1}, {0, 2}, FALSE});
  return results;
}

static guint8
sample (const ClikaMap *map, int x, int y)
{
  guint8 value;

  clika_map_sample (map, x, y, 1, 1, &value, 1);
  return value;
}

static void
test_shapes_follow_the_picture (void)
{
  const ClikaAffine clockwise = {.xy = -1, .x0 = 100, .yx = 1, .width = 100, .height = 200};
  g_autoptr (ClikaResults) results = new_full_results ();
  g_autoptr (ClikaResults) turned = clika_results_transform (results, &clockwise);
  g_autoptr (ClikaResults) left = clika_results_transform (
      results, &(ClikaAffine){.xx = 1, .yy = 1, .width = 50, .height = 100});
  const ClikaObject *before = clika_results_get_object (results, 0),
                    *after = clika_results_get_object (turned, 0);

  g_assert_cmpfloat_with_epsilon (before->box.width, 40 * cos (G_PI / 6) + 20 * sin (G_PI / 6),
                                  1e-4);
  g_assert_cmpfloat_with_epsilon (after->angle, G_PI / 6 + G_PI / 2, 1e-5);
  g_assert_cmpfloat_with_epsilon (after->unturned.width, 40, 1e-4);
  g_assert_cmpfloat_with_epsilon (after->unturned.y + after->unturned.height / 2, 160, 1e-4);
  g_assert_cmpfloat_with_epsilon (after->polygon[2].y, before->polygon[2].x, 1e-4);

  before = clika_results_get_object (results, 1);
  after = clika_results_get_object (turned, 1);
  for (int y = 20; y < 40; y++) {
    for (int x = 10; x < 40; x++) {
      const double across = MAX (1 - fabs (x + 0.5 - 25) / 10, 0),
                   down = CLAMP ((35 - y - 0.5) / 10, 0, 1);

      g_assert_cmpfloat_with_epsilon (sample (before->mask, x, y), 255 * across * down, 2.5);
      g_assert_cmpfloat_with_epsilon (sample (after->mask, 99 - y, x), 255 * across * down, 2.5);
    }
  }

  /* The child keeps its parent when an earlier object falls out of the frame. */
  g_assert_cmpint (clika_results_find_object (left, clika_results_get_object (left, 1)->parent), ==,
                   0);
  assert_object (left, 1, (ClikaBox){11, 22, 3, 4}, 11, 22);
}

static void
test_packing (void)
{
  g_autoptr (ClikaResults) results = new_full_results ();
  g_autoptr (GBytes) packed = clika_results_pack (results);
  g_autoptr (ClikaLabelFilter) known = clika_label_filter_new ("1");
  g_autoptr (GRand) random = g_rand_new_with_seed (3);
  gsize size;
  const guint8 *bytes = g_bytes_get_data (packed, &size);
  g_autoptr (ClikaResults) read = clika_results_unpack (bytes, size, NULL);
  const ClikaObject *masked = clika_results_get_object (read, 1);
  guint length;

  g_assert_cmpuint (masked->track, ==, 9);
  g_assert_cmpuint (sample (masked->mask, 25, 22), >, 230);
  g_assert_cmpstr (clika_results_get_text (masked->findings), ==, "é");
  g_assert_cmpfloat (clika_results_get_embedding (masked->findings, &length)[1], ==, 2);
  g_assert_cmpuint (((guint8 *) clika_tensor_get_data (
                        clika_results_get_tensor (masked->findings, 0)->tensor))[1],
                    ==, 255);
  g_assert_cmpuint (clika_results_get_object (read, 2)->parent, ==, masked->id);
  g_assert_cmpuint (clika_results_get_counter (read, 0)->out, ==, 4);
  g_assert_cmpstr (clika_results_get_event (read, 0)->label, ==, "masked");
  g_assert_cmpstr (clika_results_get_segment (read)->category.label, ==, "speech");
  g_assert_cmpint (clika_results_get_span (read)->end, ==, 2);
  g_assert_null (clika_label_filter_find_uncovered (known, read));

  for (gsize cut = 0; cut < size; cut++)
    g_assert_null (clika_results_unpack (bytes, cut, NULL));
  /* For the sanitizers: damage is refused, or gives results that are whole. */
  for (int trial = 0; trial < 20000; trial++) {
    g_autofree guint8 *damaged = g_memdup2 (bytes, size);

    damaged[g_rand_int_range (random, 0, (int) size)] = g_rand_int (random);
    g_autoptr (ClikaResults) maybe = clika_results_unpack (damaged, size, NULL);
    g_autoptr (GBytes) again = maybe ? clika_results_pack (maybe) : NULL;
    g_assert_true (!maybe || again);
  }
}

static void
test_packing_keeps_the_choice_of_classes (void)
{
  g_autoptr (ClikaLabels) all = clika_labels_new_numbered (2);
  g_autoptr (ClikaLabels) chosen = clika_labels_choose (all, g_memdup2 ((guint8[]){1, 0}, 2));
  g_autoptr (ClikaResults) results = clika_results_new (4, 4, CLIKA_RESULTS_OBJECTS);
  g_autoptr (ClikaLabelFilter) both = clika_label_filter_new ("0,1");

  clika_results_hold_labels (results, chosen);
  g_autoptr (GBytes) packed = clika_results_pack (results);
  g_autoptr (ClikaResults) read =
      clika_results_unpack (g_bytes_get_data (packed, NULL), g_bytes_get_size (packed), NULL);
  g_assert_cmpstr (clika_label_filter_find_uncovered (both, read), ==, "1");
}

static void
test_packing_keeps_the_labels_of_sound (void)
{
  g_autoptr (ClikaLabels) labels = clika_labels_new_numbered (2);
  g_autoptr (ClikaResults) results = clika_results_new (0, 0, CLIKA_RESULTS_CLASSES);
  g_autoptr (ClikaLabelFilter) filter = clika_label_filter_new ("1,2");

  clika_results_set_span (results, (ClikaSpan){0, 1});
  clika_results_hold_labels (results, labels);
  g_autoptr (GBytes) packed = clika_results_pack (results);
  g_autoptr (ClikaResults) read =
      clika_results_unpack (g_bytes_get_data (packed, NULL), g_bytes_get_size (packed), NULL);
  g_assert_cmpstr (clika_label_filter_find_uncovered (filter, read), ==, "2");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/results/transforms", test_transforms);
  g_test_add_func ("/results/non-finite", test_non_finite);
  g_test_add_func ("/results/many-keypoints", test_many_keypoints);
  g_test_add_func ("/results/merge", test_merge);
  g_test_add_func ("/results/shapes", test_shapes_follow_the_picture);
  g_test_add_func ("/results/packing", test_packing);
  g_test_add_func ("/results/packed-choice", test_packing_keeps_the_choice_of_classes);
  g_test_add_func ("/results/packed-sound", test_packing_keeps_the_labels_of_sound);
  return g_test_run ();
}
