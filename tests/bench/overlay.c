/* Times clikaoverlay and clikatrack on 1080p frames with many objects. It needs GST_PLUGIN_PATH. */
#include <gst/check/gstharness.h>
#include <gst/clika/meta.h>
#include <string.h>

#include "engine/results/builder.h"
#include "tests/bench/timing.h"

enum {
  WIDTH = 1920,
  HEIGHT = 1080,
  KEYPOINTS = 17,
  MASK_SIDE = 32,
};

typedef enum {
  BOXES,
  POSES,
  MASKS,
} Kind;

/* A standing figure, in fractions of its box. */
static const ClikaPoint figure[KEYPOINTS] = {
    {.5f, .08f},  {.55f, .06f}, {.45f, .06f}, {.6f, .08f}, {.4f, .08f}, {.75f, .2f},
    {.25f, .2f},  {.9f, .35f},  {.1f, .35f},  {.85f, .5f}, {.15f, .5f}, {.65f, .52f},
    {.35f, .52f}, {.7f, .75f},  {.3f, .75f},  {.7f, .96f}, {.3f, .96f},
};

/* Objects of 80 by 200 pixels. */
static ClikaResults *
make_results (guint count, Kind kind)
{
  static guint8 cells[MASK_SIDE * MASK_SIDE];
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  g_autoptr (ClikaLabels) labels = clika_labels_new_numbered (1);
  ClikaResults *results = clika_results_new (WIDTH, HEIGHT, CLIKA_RESULTS_OBJECTS);

  memset (cells, 255, sizeof cells);
  clika_results_hold_labels (results, labels);
  for (guint i = 0; i < count; i++) {
    const ClikaAffine place = {80, 0,   (float) g_rand_int_range (random, 0, WIDTH - 80),
                               0,  200, (float) g_rand_int_range (random, 0, HEIGHT - 200),
                               0,  0};
    const ClikaMap mask = {CLIKA_MAP_MATTE,
                           CLIKA_TYPE_UINT8,
                           cells,
                           MASK_SIDE,
                           MASK_SIDE,
                           1,
                           1,
                           MASK_SIDE,
                           .to_frame = {.xx = 1.0f / MASK_SIDE, .yy = 1.0f / MASK_SIDE}};
    ClikaKeypoint keypoints[KEYPOINTS];

    for (int point = 0; point < KEYPOINTS; point++)
      keypoints[point] = (ClikaKeypoint){figure[point].x, figure[point].y, 1};
    const ClikaObject object = {
        .category = {"person", 0, (float) g_rand_double_range (random, 0.3, 1)},
        .box = {0, 0, 1, 1},
        .keypoints = keypoints,
        .n_keypoints = kind == POSES ? KEYPOINTS : 0,
        .mask = kind == MASKS ? &mask : NULL,
        .track = i + 1};
    clika_results_add_object (results, &object, &place);
  }
  return results;
}

static double
time_element (const char *description, const char *format, guint count, Kind kind)
{
  GstHarness *harness = gst_harness_new_parse (description);
  g_autoptr (ClikaResults) results = make_results (count, kind);
  double times[BENCH_RUNS];
  GstVideoInfo info;

  gst_video_info_set_format (&info, gst_video_format_from_string (format), WIDTH, HEIGHT);
  gst_harness_set_src_caps (harness, gst_video_info_to_caps (&info));
  for (int run = 0; run < BENCH_RUNS; run++) {
    GstBuffer *frame = gst_buffer_new_allocate (NULL, info.size, NULL);

    gst_buffer_memset (frame, 0, 100, info.size);
    clika_buffer_add_results (frame, results);
    const double start = bench_seconds ();
    frame = gst_harness_push_and_pull (harness, frame);
    times[run] = bench_seconds () - start;
    gst_buffer_unref (frame);
  }
  gst_harness_teardown (harness);
  return bench_median (times) * 1e3;
}

int
main (int argc, char **argv)
{
  static const struct {
    const char *name, *description;
    Kind kind;
  } cases[] = {
      {"Boxes, labels, ids", "clikaoverlay", BOXES},
      {"With skeletons", "clikaoverlay", POSES},
      {"With masks", "clikaoverlay", MASKS},
      {"Blurring them", "clikaoverlay show=none blur=0", BOXES},
      {"Blurring the background", "clikaoverlay show=none blur=background", MASKS},
      {"Tracking, with a line and a zone", "clikatrack lines=a:0,0.5,1,0.5 zones=b:0,0,1,0,0,1",
       BOXES},
  };

  gst_init (&argc, &argv);
  puts ("| ms | 50 objects, NV12 | 50, I420 | 50, RGB | 1000, NV12 |\n|---|--:|--:|--:|--:|");
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    static const char *formats[] = {"NV12", "I420", "RGB", "NV12"};

    printf ("| %s |", cases[i].name);
    for (int column = 0; column < 4; column++)
      printf (" %.2f |", time_element (cases[i].description, formats[column],
                                       column < 3 ? 50 : 1000, cases[i].kind));
    puts ("");
  }
  return EXIT_SUCCESS;
}
