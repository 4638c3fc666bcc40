/* objects MODEL VIDEO: prints what a detector finds in each frame.
 *
 * cc objects.c $(pkg-config --cflags --libs gstclika-1.0 gstreamer-app-1.0) */
#include <gst/app/app.h>
#include <gst/clika/sample.h>

static GstFlowReturn
print_objects (GstAppSink *sink, G_GNUC_UNUSED gpointer data)
{
  g_autoptr (GstSample) sample = gst_app_sink_pull_sample (sink);
  g_autoptr (ClikaResults) results = clika_results_from_sample (sample);

  for (guint i = 0; i < clika_results_get_n_objects (results); i++) {
    const ClikaObject *object = clika_results_get_object (results, i);
    GstClockTime time = GST_BUFFER_PTS (gst_sample_get_buffer (sample));

    g_print ("%" GST_TIME_FORMAT " %s %.2f at %.0f,%.0f\n", GST_TIME_ARGS (time),
             object->category.label, object->category.score, object->box.x, object->box.y);
  }
  return GST_FLOW_OK;
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GstMessage) end = NULL;
  const char *line = "clikadecode name=input ! clikainfer name=model ! appsink name=sink "
                     "sync=false emit-signals=true";

  gst_init (&argc, &argv);
  g_autoptr (GstElement) pipeline = argc == 3 ? gst_parse_launch (line, &error) : NULL;
  if (pipeline && !error) {
    g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");

    g_signal_connect (sink, "new-sample", G_CALLBACK (print_objects), NULL);
    gst_child_proxy_set (GST_CHILD_PROXY (pipeline), "model::model", argv[1], "input::uri", argv[2],
                         NULL);
    gst_element_set_state (pipeline, GST_STATE_PLAYING);
    end = gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline), GST_CLOCK_TIME_NONE,
                                      GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    gst_element_set_state (pipeline, GST_STATE_NULL);
  }
  if (end && GST_MESSAGE_TYPE (end) == GST_MESSAGE_ERROR)
    gst_message_parse_error (end, &error, NULL);
  if (error || !pipeline)
    g_printerr ("%s\n", error ? error->message : "usage: objects MODEL VIDEO");
  return error || !pipeline;
}
