/* Live sound through the elements, played from a recording.
 *
 *   live-sound streams RECORDING SECONDS VAD COUNT MILLISECONDS
 *     runs COUNT streams of voice detection, in buffers of that length. Run it under taskset.
 *   live-sound captions RECORDING SECONDS VAD DENOISER TRANSCRIBER
 *     runs a picture with denoised sound and captions, and times both sinks against the clock. */
#include <gst/app/app.h>
#include <gst/base/base.h>

#include "tests/bench/usage.h"

#define RATE 16000
#define CAPS "audio/x-raw,format=F32LE,channels=1,rate=16000"
#define MICROPHONE \
  "audiotestsrc name=microphone is-live=true wave=silence samplesperbuffer=%d ! " CAPS
#define SETTLING_SECONDS 2

static GByteArray *recording;
static gint measuring;

/* What one sink saw while measuring. */
typedef struct {
  GstElement *pipeline;
  GArray *lateness; /* in milliseconds */
  guint n_lit;
} Watch;

static GstElement *
parse (const char *description)
{
  g_autoptr (GError) error = NULL;
  GstElement *pipeline = gst_parse_launch (description, &error);

  bench_check (error);
  return pipeline;
}

static void
load_recording (const char *path)
{
  g_autofree char *description =
      g_strdup_printf ("clikaaudio uri=\"%s\" ! " CAPS " ! appsink name=sink sync=false", path);
  g_autoptr (GstElement) pipeline = parse (description);
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  GstSample *sample;
  GstMapInfo map;

  recording = g_byte_array_new ();
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  while ((sample = gst_app_sink_try_pull_sample (GST_APP_SINK (sink), 5 * GST_SECOND))) {
    gst_buffer_map (gst_sample_get_buffer (sample), &map, GST_MAP_READ);
    g_byte_array_append (recording, map.data, map.size);
    gst_buffer_unmap (gst_sample_get_buffer (sample), &map);
    gst_sample_unref (sample);
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);
}

static GstPadProbeReturn
speak (GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *info, gpointer unused G_GNUC_UNUSED)
{
  GstBuffer *buffer = info->data;
  const gsize at = GST_BUFFER_OFFSET (buffer) * sizeof (float) % recording->len;

  gst_buffer_fill (buffer, 0, recording->data + at, recording->len - at);
  return GST_PAD_PROBE_OK;
}

static void
note_time (Watch *watch, GstBuffer *buffer, GstClockTime allowed)
{
  const GstClockTime now = gst_element_get_current_running_time (watch->pipeline);
  const double lateness =
      (double) GST_CLOCK_DIFF (GST_BUFFER_PTS (buffer) + allowed, now) / GST_MSECOND;

  if (g_atomic_int_get (&measuring) && GST_BUFFER_PTS_IS_VALID (buffer))
    g_array_append_val (watch->lateness, lateness);
}

static GstPadProbeReturn
watch_arrival (GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *info, gpointer watch)
{
  note_time (watch, info->data, 0);
  return GST_PAD_PROBE_OK;
}

static void
watch_rendering (GstBaseSink *sink, GstBuffer *buffer, GstPad *pad G_GNUC_UNUSED, Watch *watch)
{
  GstMapInfo map;

  note_time (watch, buffer, gst_base_sink_get_latency (sink));
  gst_buffer_map (buffer, &map, GST_MAP_READ);
  watch->n_lit += memchr (map.data, 0xff, map.size) != NULL;
  gst_buffer_unmap (buffer, &map);
}

static void
add_probe (GstElement *pipeline, const char *name, const char *pad_name, GstPadProbeCallback probe,
           gpointer data)
{
  g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (pipeline), name);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, pad_name);

  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, probe, data, NULL);
}

static Watch
make_watch (GstElement *pipeline)
{
  return (Watch){pipeline, g_array_new (FALSE, FALSE, sizeof (double)), 0};
}

static void
print_lateness (const char *what, GArray *times)
{
  g_array_sort (times, bench_compare);
  if (times->len > 0)
    g_print ("%s: %u buffers, late by %.1f ms (median), %.1f (99%%), %.1f (most)\n", what,
             times->len, g_array_index (times, double, times->len / 2),
             g_array_index (times, double, times->len * 99 / 100),
             g_array_index (times, double, times->len - 1));
}

static gboolean
handle_message (GstBus *bus G_GNUC_UNUSED, GstMessage *message, gpointer pipeline)
{
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_LATENCY)
    gst_bin_recalculate_latency (pipeline);
  if (GST_MESSAGE_TYPE (message) & (GST_MESSAGE_ERROR | GST_MESSAGE_WARNING)) {
    g_autofree char *text = gst_structure_to_string (gst_message_get_structure (message));
    g_printerr ("%s\n", text);
  }
  return G_SOURCE_CONTINUE;
}

static void
play (GstElement *pipeline)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);

  add_probe (pipeline, "microphone", "src", speak, NULL);
  gst_bus_add_watch (bus, handle_message, pipeline);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
}

static void
wait_for (guint seconds)
{
  g_autoptr (GMainLoop) loop = g_main_loop_new (NULL, FALSE);

  g_timeout_add_once (seconds * 1000, (GSourceOnceFunc) g_main_loop_quit, loop);
  g_main_loop_run (loop);
}

/* Returns the cores that were kept busy. */
static double
measure (guint seconds)
{
  wait_for (SETTLING_SECONDS);
  g_atomic_int_set (&measuring, TRUE);
  const clock_t start = clock ();
  wait_for (seconds);
  g_atomic_int_set (&measuring, FALSE);
  return (double) (clock () - start) / CLOCKS_PER_SEC / seconds;
}

static void
run_streams (guint seconds, const char *vad, guint count, int milliseconds)
{
  g_autofree char *description =
      g_strdup_printf (MICROPHONE " ! clikaaudio ! clikainfer model=\"%s\" ! clikasink name=sink "
                                  "stream=a emit=events location=/dev/null",
                       RATE * milliseconds / 1000, vad);
  g_autofree Watch *watches = g_new (Watch, count);
  g_autoptr (GArray) all = g_array_new (FALSE, FALSE, sizeof (double));

  for (guint i = 0; i < count; i++) {
    watches[i] = make_watch (parse (description));
    add_probe (watches[i].pipeline, "sink", "sink", watch_arrival, &watches[i]);
    play (watches[i].pipeline);
  }

  const double cores = measure (seconds);
  for (guint i = 0; i < count; i++) {
    gst_element_set_state (watches[i].pipeline, GST_STATE_NULL);
    g_array_append_vals (all, watches[i].lateness->data, watches[i].lateness->len);
  }
  g_print ("%u streams keep %.3f cores busy: %.0f a core\n", count, cores, count / cores);
  g_print ("%.1f%% of their sound came through\n", 0.1 * all->len * milliseconds / count / seconds);
  print_lateness ("results", all);
}

static void
run_captions (guint seconds, const char *vad, const char *denoiser, const char *transcriber)
{
  g_autofree char *description =
      g_strdup_printf ("videotestsrc is-live=true pattern=black ! "
                       "video/x-raw,format=BGR,width=640,height=360 ! queue "
                       "! textoverlay name=captions ! fakesink name=picture sync=true "
                       "signal-handoffs=true " MICROPHONE
                       " ! clikaaudio ! clikainfer model=\"%s\" ! clikarender ! tee name=t "
                       "t. ! queue ! fakesink name=sound sync=true signal-handoffs=true "
                       "t. ! queue ! clikainfer model=\"%s\" ! clikainfer model=\"%s\" "
                       "regions=speech ! clikarender ! captions.",
                       RATE / 100, denoiser, vad, transcriber);
  g_autoptr (GstElement) pipeline = parse (description);
  g_autoptr (GstElement) picture_sink = gst_bin_get_by_name (GST_BIN (pipeline), "picture");
  g_autoptr (GstElement) sound_sink = gst_bin_get_by_name (GST_BIN (pipeline), "sound");
  Watch picture = make_watch (pipeline), sound = make_watch (pipeline);

  g_signal_connect (picture_sink, "handoff", G_CALLBACK (watch_rendering), &picture);
  g_signal_connect (sound_sink, "handoff", G_CALLBACK (watch_rendering), &sound);
  play (pipeline);
  const double cores = measure (seconds);
  g_print ("latency %.0f ms, %.2f cores busy\n",
           (double) gst_base_sink_get_latency (GST_BASE_SINK (sound_sink)) / GST_MSECOND, cores);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  print_lateness ("picture", picture.lateness);
  print_lateness ("sound", sound.lateness);
  g_print ("%u frames had a caption\n", picture.n_lit);
}

static guint
read_count (const char *text)
{
  return CLAMP (g_ascii_strtoull (text, NULL, 10), 1, 100000);
}

int
main (int argc, char **argv)
{
  gst_init (&argc, &argv);
  if (argc == 7)
    load_recording (argv[2]);
  if (argc != 7 || recording->len == 0) {
    g_printerr ("usage: live-sound streams RECORDING SECONDS VAD COUNT MILLISECONDS\n"
                "       live-sound captions RECORDING SECONDS VAD DENOISER TRANSCRIBER\n");
    return EXIT_FAILURE;
  }
  if (g_str_equal (argv[1], "streams"))
    run_streams (read_count (argv[3]), argv[4], read_count (argv[5]), (int) read_count (argv[6]));
  else
    run_captions (read_count (argv[3]), argv[4], argv[5], argv[6]);
  return EXIT_SUCCESS;
}
