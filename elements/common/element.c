#include "elements/common/element.h"

void
clika_element_post_error (gpointer element, const GError *error)
{
  GQuark domain = error->domain;
  int code = error->code;
  const char *status = NULL;

  /* Applications switch on GStreamer's own domains. */
  if (domain == CLIKA_ERROR) {
    status = clika_status_name (code);
    domain = GST_RESOURCE_ERROR;
    switch (code) {
    case CLIKA_STATUS_NOT_FOUND:
    case CLIKA_STATUS_DEVICE_UNAVAILABLE:
      code = GST_RESOURCE_ERROR_NOT_FOUND;
      break;
    case CLIKA_STATUS_IO_ERROR:
    case CLIKA_STATUS_INVALID_MODEL:
      code = GST_RESOURCE_ERROR_READ;
      break;
    case CLIKA_STATUS_INVALID_ARGUMENT:
    case CLIKA_STATUS_INCOMPLETE_DESCRIPTION:
      code = GST_RESOURCE_ERROR_SETTINGS;
      break;
    default:
      code = GST_RESOURCE_ERROR_FAILED;
    }
  }

  g_autoptr (GError) posted = g_error_new_literal (domain, code, error->message);
  gst_element_post_message (element, gst_message_new_error (element, posted, status));
}

GstElement *
clika_bin_add_new (gpointer bin, const char *factory)
{
  GstElement *child = gst_element_factory_make (factory, NULL);

  if (child)
    gst_bin_add (bin, child);
  return child;
}

void
clika_bin_clear_child (gpointer bin, GstElement **child)
{
  GstElement *element = g_steal_pointer (child);

  if (!element)
    return;
  /* Locked, so that a state change of the bin on another thread does not start it again. */
  gst_element_set_locked_state (element, TRUE);
  gst_element_set_state (element, GST_STATE_NULL);
  gst_bin_remove (bin, element);
}

GstPad *
clika_bin_add_ghost_pad (gpointer bin, const char *name)
{
  GstPad *pad =
      gst_ghost_pad_new_no_target_from_template (name, gst_element_get_pad_template (bin, name));

  gst_element_add_pad (bin, pad);
  return pad;
}

void
clika_ghost_pad_aim (GstPad *ghost, GstElement *child)
{
  g_autoptr (GstPad) target = gst_element_get_static_pad (child, GST_PAD_NAME (ghost));

  gst_ghost_pad_set_target (GST_GHOST_PAD (ghost), target);
}

gboolean
clika_pad_upstream_is_live (GstPad *sink_pad)
{
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  gboolean live = FALSE;

  if (gst_pad_peer_query (sink_pad, query))
    gst_query_parse_latency (query, &live, NULL, NULL);
  return live;
}

void
clika_query_add_latency (GstQuery *query, GstClockTime latency)
{
  GstClockTime least, most;
  gboolean live;

  gst_query_parse_latency (query, &live, &least, &most);
  if (live)
    gst_query_set_latency (query, live, least + latency,
                           GST_CLOCK_TIME_IS_VALID (most) ? most + latency : most);
}

void
clika_query_answer_caps (GstQuery *query, GstCaps *caps)
{
  GstCaps *filter;

  gst_query_parse_caps (query, &filter);
  if (filter)
    gst_caps_take (&caps, gst_caps_intersect_full (caps, filter, GST_CAPS_INTERSECT_FIRST));
  gst_query_set_caps_result (query, caps);
  gst_caps_unref (caps);
}

void
clika_hold_early_error (GstMessage *message, gint64 started)
{
  gint64 left = started + 100 * G_TIME_SPAN_MILLISECOND - g_get_monotonic_time ();

  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR && left > 0)
    g_usleep (left);
}
