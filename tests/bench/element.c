/* What clikainfer costs around a model that does next to nothing, and whether memory stays flat.
 *
 *   element [FRAMES [DESCRIPTION]]
 *
 * The same pooled 1080p frames are pushed through the elements of DESCRIPTION, by default
 * clikainfer on a 16x16 Identity, and into a bare fakesink. The models of the tests are at hand. */
#include <gst/video/video.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/elements/models.h"

#define WARM_UP_FRAMES 5000
#define N_READINGS 5

static guint64 n_frames = 100000;
static const char *description = "clikainfer model=identity.onnx ! fakesink";

typedef struct {
  double wall, cpu; /* microseconds */
  long faults, resident_kb;
} Reading;

static Reading
take_reading (void)
{
  g_autofree char *sizes = NULL;
  struct rusage usage;

  g_file_get_contents ("/proc/self/statm", &sizes, NULL, NULL);
  getrusage (RUSAGE_SELF, &usage);
  return (Reading){(double) g_get_monotonic_time (),
                   (double) (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e6 +
                       (double) (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec),
                   usage.ru_minflt + usage.ru_majflt,
                   g_ascii_strtoll (strchr (sizes, ' '), NULL, 10) *
                       (sysconf (_SC_PAGESIZE) / 1024)};
}

static GstBufferPool *
start_stream (GstPad *pad)
{
  g_autoptr (GstCaps) caps =
      gst_caps_from_string ("video/x-raw,format=NV12,width=1920,height=1080");
  GstBufferPool *pool = gst_video_buffer_pool_new ();
  GstStructure *config = gst_buffer_pool_get_config (pool);
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_pad_set_active (pad, TRUE);
  gst_pad_push_event (pad, gst_event_new_stream_start ("bench"));
  gst_pad_push_event (pad, gst_event_new_caps (caps));
  gst_pad_push_event (pad, gst_event_new_segment (&segment));
  gst_buffer_pool_config_set_params (config, caps, 1920 * 1080 * 3 / 2, g_get_num_processors () + 4,
                                     0);
  gst_buffer_pool_set_config (pool, config);
  gst_buffer_pool_set_active (pool, TRUE);
  return pool;
}

static void
push_frames (GstPad *pad, GstBufferPool *pool, guint64 *number, guint64 count)
{
  for (guint64 end = *number + count; *number < end; ++*number) {
    GstBuffer *frame;

    gst_buffer_pool_acquire_buffer (pool, &frame, NULL);
    GST_BUFFER_PTS (frame) = *number * GST_SECOND / 30;
    g_assert_cmpint (gst_pad_push (pad, frame), ==, GST_FLOW_OK);
  }
}

static void
measure (const char *elements)
{
  g_autoptr (GstElement) pipeline = gst_pipeline_new (NULL);
  GstElement *bin = gst_parse_bin_from_description (elements, TRUE, NULL);
  g_autoptr (GstPad) sink_pad = gst_element_get_static_pad (bin, "sink");
  g_autoptr (GstPad) pad = gst_pad_new ("src", GST_PAD_SRC);
  guint64 number = 0, count = n_frames / N_READINGS;

  gst_bin_add (GST_BIN (pipeline), bin);
  gst_pad_link (pad, sink_pad);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_autoptr (GstBufferPool) pool = start_stream (pad);
  push_frames (pad, pool, &number, WARM_UP_FRAMES);

  g_print ("%s\n", elements);
  take_reading ();
  for (int i = 0; i < N_READINGS; i++) {
    Reading before = take_reading ();
    push_frames (pad, pool, &number, count);
    Reading after = take_reading ();

    g_print ("  %8" G_GUINT64_FORMAT " frames: %6.2f us each, %6.2f us of CPU, %ld page faults, "
             "%ld kB resident\n",
             number - WARM_UP_FRAMES, (after.wall - before.wall) / (double) count,
             (after.cpu - before.cpu) / (double) count, after.faults - before.faults,
             after.resident_kb);
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);
  gst_buffer_pool_set_active (pool, FALSE);
}

static void
measure_both (void)
{
  measure ("fakesink");
  measure (description);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  gst_init (&argc, &argv);
  if (argc > 1)
    n_frames = g_ascii_strtoull (argv[1], NULL, 10);
  if (argc > 2)
    description = argv[2];
  g_test_add_func ("/element", measure_both);
  return run_tests_among_models ();
}
