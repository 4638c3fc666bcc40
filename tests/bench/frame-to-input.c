/* Times the frame-to-input kernel beside the videoconvertscale element, on one thread, from 1080p
 * in every format to 640x640. The element stops at 8-bit RGB; the kernel goes on to normalised
 * float32. */
#include <gst/check/gstharness.h>

#include "engine/media/frame.h"
#include "tests/bench/timing.h"
#include "tests/engine/video-frames.h"

#define FRAME_WIDTH 1920
#define FRAME_HEIGHT 1080
#define SIDE ((ptrdiff_t) 640)

typedef struct {
  const ClikaFrameKernels *kernels;
  ClikaImage output;
  gpointer scratch;
} Bench;

static GstHarness *
start_element (const GstVideoInfo *info, ClikaResize resize)
{
  GstHarness *harness = gst_harness_new ("videoconvertscale");

  g_object_set (harness->element, "n-threads", 1, "add-borders", resize != CLIKA_RESIZE_STRETCH,
                NULL);
  gst_harness_set_caps (harness, gst_video_info_to_caps (info),
                        gst_caps_new_simple ("video/x-raw", "format", G_TYPE_STRING, "RGB", "width",
                                             G_TYPE_INT, (int) SIDE, "height", G_TYPE_INT,
                                             (int) SIDE, "pixel-aspect-ratio", GST_TYPE_FRACTION, 1,
                                             1, NULL));
  return harness;
}

static void
run_kernel (const Bench *bench, const ClikaFrame *frame, ClikaResize resize)
{
  ClikaFrameInput input = {SIDE, SIDE, TRUE, .resize = resize, .std = {255, 255, 255}, .fill = 114};
  ClikaFrameSampling sampling;
  g_autoptr (GError) error = NULL;

  if (!clika_frame_sampling_init (&sampling, frame, &input, &error))
    g_error ("%s", error->message);
  bench->kernels->run (&sampling, &bench->output, bench->scratch, BENCH_TEAM);
}

static void
compare (const Bench *bench, ClikaPixelFormat format, ClikaResize resize)
{
  ClikaFrame frame = {.format = format, .width = FRAME_WIDTH, .height = FRAME_HEIGHT};
  double theirs[BENCH_RUNS], ours[BENCH_RUNS];
  GstVideoInfo info;
  guint8 *pixels = video_frame_allocate (&frame, &info);
  g_autoptr (GstBuffer) buffer = gst_buffer_new_wrapped (pixels, info.size);
  GstHarness *harness = start_element (&info, resize);

  for (int i = 0; i < BENCH_RUNS; i++) {
    double start = bench_seconds ();

    gst_buffer_unref (gst_harness_push_and_pull (harness, gst_buffer_ref (buffer)));
    theirs[i] = bench_seconds () - start;
    start = bench_seconds ();
    run_kernel (bench, &frame, resize);
    ours[i] = bench_seconds () - start;
  }
  g_print (" %9.3f %7.3f %5.1fx", bench_median (theirs) * 1000, bench_median (ours) * 1000,
           bench_median (theirs) / bench_median (ours));
  gst_harness_teardown (harness);
}

int
main (int argc, char **argv)
{
  gst_init (&argc, &argv);

  const ClikaCpuKernels *kernels = bench_kernels ();
  Bench bench = {kernels->frame,
                 .output = {NULL, 1, SIDE, SIDE, 3, SIDE * SIDE * 3, SIDE * 3, 3, 1}};
  bench.output.data = g_aligned_alloc (SIDE * SIDE * 3, sizeof (float), 64);
  bench.scratch = g_aligned_alloc (bench.kernels->scratch_size (&bench.output, 1), 1, 64);

  g_print ("%-10s %24s %24s\n%-10s", kernels->name, "stretch, ms", "letterbox, ms", "");
  for (int i = 0; i < 2; i++)
    g_print (" %9s %7s %6s", "GStreamer", "Clika", "ratio");
  for (ClikaPixelFormat format = 0; format < G_N_ELEMENTS (video_formats); format++) {
    g_print ("\n%-10s", gst_video_format_to_string (video_formats[format]));
    compare (&bench, format, CLIKA_RESIZE_STRETCH);
    compare (&bench, format, CLIKA_RESIZE_LETTERBOX);
  }
  g_print ("\n");
  g_aligned_free (bench.output.data);
  g_aligned_free (bench.scratch);
  return EXIT_SUCCESS;
}
