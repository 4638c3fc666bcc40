/* Times the frame-to-input kernel beside the videoconvertscale element, on one thread, from 1080p
 * in every format to 640x640. The element stops at 8-bit RGB; the kernel goes on to normalised
 * float32. The first argument, if any, names an instruction set. */
#include <gst/check/gstharness.h>
#include <gst/video/video.h>
#include <stdlib.h>

#include "engine/media/frame.h"
#include "kernels/cpu/kernels.h"

#define FRAME_WIDTH 1920
#define FRAME_HEIGHT 1080
#define SIDE ((ptrdiff_t) 640)
#define ROUNDS 31

static const GstVideoFormat formats[] = {
    [CLIKA_PIXEL_NV12] = GST_VIDEO_FORMAT_NV12,      [CLIKA_PIXEL_NV21] = GST_VIDEO_FORMAT_NV21,
    [CLIKA_PIXEL_I420] = GST_VIDEO_FORMAT_I420,      [CLIKA_PIXEL_YV12] = GST_VIDEO_FORMAT_YV12,
    [CLIKA_PIXEL_Y42B] = GST_VIDEO_FORMAT_Y42B,      [CLIKA_PIXEL_Y444] = GST_VIDEO_FORMAT_Y444,
    [CLIKA_PIXEL_YUY2] = GST_VIDEO_FORMAT_YUY2,      [CLIKA_PIXEL_UYVY] = GST_VIDEO_FORMAT_UYVY,
    [CLIKA_PIXEL_P010] = GST_VIDEO_FORMAT_P010_10LE, [CLIKA_PIXEL_GRAY8] = GST_VIDEO_FORMAT_GRAY8,
    [CLIKA_PIXEL_RGB] = GST_VIDEO_FORMAT_RGB,        [CLIKA_PIXEL_BGR] = GST_VIDEO_FORMAT_BGR,
    [CLIKA_PIXEL_RGBX] = GST_VIDEO_FORMAT_RGBx,      [CLIKA_PIXEL_BGRX] = GST_VIDEO_FORMAT_BGRx,
    [CLIKA_PIXEL_XRGB] = GST_VIDEO_FORMAT_xRGB,      [CLIKA_PIXEL_XBGR] = GST_VIDEO_FORMAT_xBGR,
};

typedef struct {
  const ClikaFrameKernels *kernels;
  ClikaImage output;
  gpointer scratch;
} Bench;

static int
compare_times (const void *a, const void *b)
{
  GstClockTime first = *(const GstClockTime *) a, second = *(const GstClockTime *) b;

  return (first > second) - (first < second);
}

static double
median_ms (GstClockTime *times)
{
  qsort (times, ROUNDS, sizeof *times, compare_times);
  return (double) times[ROUNDS / 2] / GST_MSECOND;
}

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
  bench->kernels->run (&sampling, &bench->output, bench->scratch, &(ClikaTeam){.size = 1});
}

static void
compare (const Bench *bench, ClikaPixelFormat format, ClikaResize resize)
{
  ClikaFrame frame = {.format = format, .width = FRAME_WIDTH, .height = FRAME_HEIGHT};
  GstClockTime theirs[ROUNDS], ours[ROUNDS];
  GstVideoInfo info;

  gst_video_info_set_format (&info, formats[format], FRAME_WIDTH, FRAME_HEIGHT);

  guint8 *pixels = g_malloc (info.size);
  g_autoptr (GstBuffer) buffer = gst_buffer_new_wrapped (pixels, info.size);
  GstHarness *harness = start_element (&info, resize);

  for (gsize i = 0; i < info.size; i++)
    pixels[i] = (guint8) (i * 37 + i / 4099);
  for (guint i = 0; i < GST_VIDEO_INFO_N_PLANES (&info); i++) {
    frame.planes[i] = pixels + info.offset[i];
    frame.strides[i] = info.stride[i];
  }
  for (int i = 0; i < ROUNDS; i++) {
    GstClockTime start = gst_util_get_timestamp ();

    gst_buffer_unref (gst_harness_push_and_pull (harness, gst_buffer_ref (buffer)));
    theirs[i] = gst_util_get_timestamp () - start;
    start = gst_util_get_timestamp ();
    run_kernel (bench, &frame, resize);
    ours[i] = gst_util_get_timestamp () - start;
  }
  g_print (" %9.3f %7.3f %5.1fx", median_ms (theirs), median_ms (ours),
           median_ms (theirs) / median_ms (ours));
  gst_harness_teardown (harness);
}

int
main (int argc, char **argv)
{
  gst_init (&argc, &argv);

  const ClikaCpuKernels *kernels = clika_cpu_kernels_find (argc > 1 ? argv[1] : NULL);
  if (!kernels) {
    g_printerr ("this CPU has no instruction set \"%s\"\n", argv[1]);
    return EXIT_FAILURE;
  }

  Bench bench = {kernels->frame,
                 .output = {NULL, 1, SIDE, SIDE, 3, SIDE * SIDE * 3, SIDE * 3, 3, 1}};
  bench.output.data = g_aligned_alloc (SIDE * SIDE * 3, sizeof (float), 64);
  bench.scratch = g_aligned_alloc (bench.kernels->scratch_size (&bench.output, 1), 1, 64);

  g_print ("%-10s %24s %24s\n%-10s", kernels->name, "stretch, ms", "letterbox, ms", "");
  for (int i = 0; i < 2; i++)
    g_print (" %9s %7s %6s", "GStreamer", "Clika", "ratio");
  for (ClikaPixelFormat format = 0; format < G_N_ELEMENTS (formats); format++) {
    g_print ("\n%-10s", gst_video_format_to_string (formats[format]));
    compare (&bench, format, CLIKA_RESIZE_STRETCH);
    compare (&bench, format, CLIKA_RESIZE_LETTERBOX);
  }
  g_print ("\n");
  g_aligned_free (bench.output.data);
  g_aligned_free (bench.scratch);
  return EXIT_SUCCESS;
}
