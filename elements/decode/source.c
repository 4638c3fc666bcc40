#include "elements/decode/source.h"

/* rtspsrc's own default, two seconds, suits watching more than reacting. */
enum {
  RTSP_JITTER_MS = 200
};

void
clika_location_init (ClikaLocation *location, const char *uri_or_path)
{
  /* People paste passwords with a bare "@", "#" or "/" in them, which a URI parser would refuse or
   * take for something else. Digits up to a slash are a port. */
  g_autoptr (GRegex) with_password =
      g_regex_new ("^([a-z][a-z0-9+.-]*://)([^:/\\[]*):(?!\\d*/)([^/]*|.*?)@(.*)$",
                   G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;

  *location = (ClikaLocation){0};
  if (g_regex_match (with_password, uri_or_path, 0, &match)) {
    location->name = g_match_info_expand_references (match, "\\1\\4", NULL);
    location->user = g_match_info_fetch (match, 2);
    location->password = g_match_info_fetch (match, 3);
  } else {
    location->name = g_strdup (uri_or_path);
  }

  gboolean is_uri =
      gst_uri_is_valid (uri_or_path) && !g_file_test (uri_or_path, G_FILE_TEST_EXISTS);
  location->uri = is_uri ? g_strdup (uri_or_path) : gst_filename_to_uri (location->name, NULL);
}

void
clika_location_clear (ClikaLocation *location)
{
  g_clear_pointer (&location->name, g_free);
  g_clear_pointer (&location->user, g_free);
  g_clear_pointer (&location->password, g_free);
  g_clear_pointer (&location->uri, g_free);
}

static void
set_unescaped (GstElement *source, const char *property, const char *escaped)
{
  g_autofree char *text = g_uri_unescape_string (escaped, NULL);

  g_object_set (source, property, text ? text : escaped, NULL);
}

GstElement *
clika_location_make_source (const ClikaLocation *location, GError **error)
{
  g_autoptr (GError) cause = NULL;
  const char *uri = location->password ? location->name : location->uri;
  GstElement *source = uri ? gst_element_make_from_uri (GST_URI_SRC, uri, "source", &cause) : NULL;

  if (!source) {
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND, "Cannot read %s: %s",
                 location->name, cause ? cause->message : "it is neither a URI nor a path");
    return NULL;
  }

  /* Sources log their URI, so the password goes another way where there is one. */
  if (location->password && g_object_class_find_property (G_OBJECT_GET_CLASS (source), "user-pw")) {
    set_unescaped (source, "user-id", location->user);
    set_unescaped (source, "user-pw", location->password);
  } else if (location->password) {
    gst_uri_handler_set_uri (GST_URI_HANDLER (source), location->uri, NULL);
  }
  if (g_str_equal (G_OBJECT_TYPE_NAME (source), "GstRTSPSrc"))
    g_object_set (source, "latency", RTSP_JITTER_MS, NULL);
  return source;
}

char *
clika_location_hide_password (const ClikaLocation *location, const char *text)
{
  if (!text || !location->password)
    return g_strdup (text);

  g_autofree char *secret = g_strconcat (":", location->password, "@", NULL);
  GString *hidden = g_string_new (text);
  g_string_replace (hidden, secret, ":***@", 0);
  return g_string_free (hidden, FALSE);
}
