/* feed SECONDS COUNT SOURCE ELEMENTS
 *
 * Pushes the first buffer of SOURCE through ELEMENTS over and over, for at least SECONDS and COUNT
 * times. Prints, as JSON, the CPU time that the process spends on a buffer; or, if an element is
 * named "timed", that which it and those after it spend on the thread that calls it; or, if a
 * clikainfer is named "decoder", that which it spends on decoding outputs. The memory is
 * what the process gained since before ELEMENTS were made. */
#include <gst/app/app.h>

#include "tests/bench/usage.h"

static GstPadChainFunction timed_chain;
static double timed_seconds;

static GstSample *
take_first_sample (const char *source)
{
  g_autoptr (GError) error = NULL;
  g_autofree char *description = g_strconcat (source, " ! appsink name=sink", NULL);
  g_autoptr (GstElement) pipeline = gst_parse_launch (description, &error);

  bench_check (error);
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  GstSample *sample = gst_app_sink_try_pull_preroll (GST_APP_SINK (sink), 10 * GST_SECOND);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  bench_require (sample != NULL, "The source gave nothing");
  return sample;
}

static GstFlowReturn
time_chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  const double start = bench_read_clock (CLOCK_THREAD_CPUTIME_ID);
  const GstFlowReturn flow = timed_chain (pad, parent, buffer);

  timed_seconds += bench_read_clock (CLOCK_THREAD_CPUTIME_ID) - start;
  return flow;
}

static void
watch_timed_element (GstElement *bin)
{
  g_autoptr (GstElement) timed = gst_bin_get_by_name (GST_BIN (bin), "timed");

  if (timed) {
    timed_chain = GST_PAD_CHAINFUNC (timed->sinkpads->data);
    GST_PAD_CHAINFUNC (timed->sinkpads->data) = time_chain;
  }
}

static double
count_seconds (GstElement *pipeline)
{
  g_autoptr (GstElement) decoder = gst_bin_get_by_name (GST_BIN (pipeline), "decoder");
  g_autoptr (GstStructure) stats = NULL;

  if (decoder) {
    g_object_get (decoder, "stats", &stats, NULL);
    return g_value_get_double (gst_structure_get_value (stats, "decoding-seconds"));
  }
  return timed_chain ? timed_seconds : bench_read_clock (CLOCK_PROCESS_CPUTIME_ID);
}

/* Ends the program if the pipeline has failed, or does so within @patience. */
static void
await_end (GstElement *pipeline, GstClockTime patience)
{
  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline), patience,
                                                               GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  g_autoptr (GError) error = NULL;

  if (message && GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
    gst_message_parse_error (message, &error, NULL);
  bench_check (error);
}

typedef struct {
  GstElement *pipeline;
  GstPad *pad;
  GstMapInfo content;
  GstClockTime duration;
  guint64 n_pushed;
} Feed;

static void
start_feed (Feed *feed, GstSample *sample, const char *elements)
{
  g_autoptr (GError) error = NULL;
  g_autofree char *description = g_strconcat ("identity name=head ! ", elements, NULL);
  GstSegment segment;

  feed->pipeline = gst_parse_launch (description, &error);
  bench_check (error);
  g_autoptr (GstElement) head = gst_bin_get_by_name (GST_BIN (feed->pipeline), "head");
  feed->pad = gst_pad_new ("src", GST_PAD_SRC);
  gst_pad_link (feed->pad, head->sinkpads->data);
  watch_timed_element (feed->pipeline);
  gst_element_set_state (feed->pipeline, GST_STATE_PLAYING);
  await_end (feed->pipeline, 0);

  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_pad_set_active (feed->pad, TRUE);
  gst_pad_push_event (feed->pad, gst_event_new_stream_start ("feed"));
  gst_pad_push_event (feed->pad, gst_event_new_caps (gst_sample_get_caps (sample)));
  gst_pad_push_event (feed->pad, gst_event_new_segment (&segment));
}

/* The buffers share their bytes, yet each is writable, as a camera's is. Returns how many. */
static guint64
push_buffers (Feed *feed, double seconds, guint64 count)
{
  const double end = bench_seconds () + seconds;
  const guint64 first = feed->n_pushed;
  g_autoptr (GstQuery) drain = gst_query_new_drain ();

  for (; feed->n_pushed - first < count || bench_seconds () < end; feed->n_pushed++) {
    GstBuffer *buffer = gst_buffer_new_wrapped_full (0, feed->content.data, feed->content.size, 0,
                                                     feed->content.size, NULL, NULL);

    GST_BUFFER_PTS (buffer) = feed->n_pushed * feed->duration;
    GST_BUFFER_DURATION (buffer) = feed->duration;
    if (gst_pad_push (feed->pad, buffer) != GST_FLOW_OK) {
      await_end (feed->pipeline, GST_SECOND);
      bench_require (false, "The elements refuse the source's buffers");
    }
  }
  gst_pad_peer_query (feed->pad, drain);
  return feed->n_pushed - first;
}

int
main (int argc, char **argv)
{
  gst_init (&argc, &argv);
  bench_require (argc == 5, "usage: feed SECONDS COUNT SOURCE ELEMENTS");

  const double seconds = g_ascii_strtod (argv[1], NULL);
  g_autoptr (GstSample) sample = take_first_sample (argv[3]);
  g_autoptr (GstBuffer) content = gst_buffer_copy_deep (gst_sample_get_buffer (sample));
  Feed feed = {.duration = GST_BUFFER_DURATION (content)};

  gst_buffer_map (content, &feed.content, GST_MAP_READWRITE);
  const double before = bench_restart_peak ();
  start_feed (&feed, sample, argv[4]);
  push_buffers (&feed, 0, BENCH_WARM_UP);
  push_buffers (&feed, seconds / 4, 0);

  const double warm = bench_read_mebibytes ("VmRSS:"), start = count_seconds (feed.pipeline);
  const guint64 count = push_buffers (&feed, seconds, g_ascii_strtoull (argv[2], NULL, 10));
  const double spent = count_seconds (feed.pipeline) - start;

  bench_print_usage (spent / (double) count, before, warm);
  gst_pad_push_event (feed.pad, gst_event_new_eos ());
  await_end (feed.pipeline, GST_CLOCK_TIME_NONE);
  gst_element_set_state (feed.pipeline, GST_STATE_NULL);
  gst_object_unref (feed.pipeline);
  gst_object_unref (feed.pad);
  gst_buffer_unmap (content, &feed.content);
  return EXIT_SUCCESS;
}
