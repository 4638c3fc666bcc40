#include "elements/sink/destination.h"

#include "elements/common/element.h"
#include "elements/sink/output.h"
#include "elements/sink/publisher.h"

#define DEFAULT_QUEUE_SIZE 10000

enum {
  PROP_LOCATION,
  PROP_CA_FILE,
  PROP_CERT_FILE,
  PROP_KEY_FILE,
  N_TEXTS,
  PROP_IF_EXISTS = N_TEXTS,
  PROP_QUEUE_SIZE,
  PROP_LINES_PUBLISHED,
  PROP_LINES_DROPPED,
};

struct ClikaDestination {
  GstBaseSink *sink;
  GCancellable *unlocked;
  ClikaOutput *output;
  ClikaPublisher *publisher; /* in place of the output; set with the sink's object lock */

  /* Guarded by that lock. */
  char *texts[N_TEXTS];
  ClikaIfExists if_exists;
  guint queue_size;
  ClikaLineCounts last_counts; /* of a publisher that has stopped */
};

void
clika_destination_install_properties (GObjectClass *object_class, guint first_id)
{
  static const GEnumValue if_exists_values[] = {
      {CLIKA_IF_EXISTS_BACKUP, "Rename it to LOCATION.1, or the next free number, and warn",
       "backup"},
      {CLIKA_IF_EXISTS_APPEND, "Add to it", "append"},
      {CLIKA_IF_EXISTS_REPLACE, "Overwrite it", "replace"},
      {0},
  };
  const GParamFlags read_only = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;
  GParamSpec *specs[] = {
      [PROP_LOCATION] = g_param_spec_string (
          "location", NULL,
          "A file, a named pipe that has a reader, or mqtt[s]://[user:password@]host[:port]/topic. "
          "Default: standard output",
          NULL, CLIKA_PARAM_AT_START),
      [PROP_CA_FILE] = g_param_spec_string (
          "ca-file", NULL, "For mqtts: the authorities to trust, as PEM. Default: the system's",
          NULL, CLIKA_PARAM_AT_START),
      [PROP_CERT_FILE] =
          g_param_spec_string ("cert-file", NULL, "For mqtts: this client's certificate, as PEM",
                               NULL, CLIKA_PARAM_AT_START),
      [PROP_KEY_FILE] = g_param_spec_string (
          "key-file", NULL, "For mqtts: the key to cert-file, as PEM", NULL, CLIKA_PARAM_AT_START),
      [PROP_IF_EXISTS] =
          g_param_spec_enum ("if-exists", NULL, "What becomes of a file that already has content",
                             g_enum_register_static ("ClikaSinkIfExists", if_exists_values),
                             CLIKA_IF_EXISTS_BACKUP, CLIKA_PARAM_AT_START),
      [PROP_QUEUE_SIZE] =
          g_param_spec_uint ("queue-size", NULL, "The most lines that wait for a broker", 1,
                             G_MAXINT, DEFAULT_QUEUE_SIZE, CLIKA_PARAM_AT_START),
      [PROP_LINES_PUBLISHED] =
          g_param_spec_uint64 ("lines-published", NULL, "How many lines the broker has taken", 0,
                               G_MAXUINT64, 0, read_only),
      [PROP_LINES_DROPPED] = g_param_spec_uint64 (
          "lines-dropped", NULL, "How many lines were given up", 0, G_MAXUINT64, 0, read_only),
  };

  for (guint i = 0; i < G_N_ELEMENTS (specs); i++)
    g_object_class_install_property (object_class, first_id + i, specs[i]);
}

void
clika_destination_set_property (ClikaDestination *self, guint id, const GValue *value)
{
  GST_OBJECT_LOCK (self->sink);
  if (id == PROP_IF_EXISTS) {
    self->if_exists = g_value_get_enum (value);
  } else if (id == PROP_QUEUE_SIZE) {
    self->queue_size = g_value_get_uint (value);
  } else {
    g_free (self->texts[id]);
    self->texts[id] = g_value_dup_string (value);
  }
  GST_OBJECT_UNLOCK (self->sink);
}

void
clika_destination_get_property (ClikaDestination *self, guint id, GValue *value)
{
  GST_OBJECT_LOCK (self->sink);
  ClikaLineCounts counts =
      self->publisher ? clika_publisher_get_counts (self->publisher) : self->last_counts;
  if (id < N_TEXTS)
    g_value_set_string (value, self->texts[id]);
  else if (id == PROP_IF_EXISTS)
    g_value_set_enum (value, self->if_exists);
  else if (id == PROP_QUEUE_SIZE)
    g_value_set_uint (value, self->queue_size);
  else
    g_value_set_uint64 (value, id == PROP_LINES_DROPPED ? counts.dropped : counts.published);
  GST_OBJECT_UNLOCK (self->sink);
}

ClikaDestination *
clika_destination_new (GstBaseSink *sink)
{
  ClikaDestination *self = g_new0 (ClikaDestination, 1);

  self->sink = sink;
  self->unlocked = g_cancellable_new ();
  self->queue_size = DEFAULT_QUEUE_SIZE;
  return self;
}

void
clika_destination_free (ClikaDestination *self)
{
  g_clear_pointer (&self->publisher, clika_publisher_free);
  g_clear_pointer (&self->output, clika_output_close);
  g_object_unref (self->unlocked);
  for (guint i = 0; i < N_TEXTS; i++)
    g_free (self->texts[i]);
  g_free (self);
}

static gboolean
open_broker (ClikaDestination *self, const char *location, GError **error)
{
  ClikaBrokerAddress address = {0};
  guint queue_size;

  g_object_get (self->sink, "ca-file", &address.ca_file, "cert-file", &address.cert_file,
                "key-file", &address.key_file, "queue-size", &queue_size, NULL);
  if (!clika_broker_address_parse (&address, location, error)) {
    clika_broker_address_clear (&address);
    return FALSE;
  }

  ClikaPublisher *publisher =
      clika_publisher_new (GST_ELEMENT (self->sink), &address, queue_size, error);
  GST_OBJECT_LOCK (self->sink);
  self->publisher = publisher;
  GST_OBJECT_UNLOCK (self->sink);
  return publisher != NULL;
}

static gboolean
open_output (ClikaDestination *self, const char *path, gboolean lines_name_stream, GError **error)
{
  g_autofree char *backup = NULL;
  ClikaIfExists if_exists;

  g_object_get (self->sink, "if-exists", &if_exists, NULL);
  self->output = clika_output_open (path, if_exists, &backup, error);
  if (backup)
    GST_ELEMENT_WARNING (
        self->sink, RESOURCE, OPEN_WRITE,
        ("%s existed, and is now %s. Set if-exists to append or replace instead.", path, backup),
        (NULL));
  if (self->output && !lines_name_stream && clika_output_is_shared_file (self->output))
    GST_ELEMENT_WARNING (
        self->sink, RESOURCE, BUSY,
        ("Another clikasink writes to %s too. Set stream to tell their lines apart.", path),
        (NULL));
  return self->output != NULL;
}

gboolean
clika_destination_open (ClikaDestination *self, gboolean lines_name_stream, GError **error)
{
  g_autofree char *location = NULL;

  g_object_get (self->sink, "location", &location, NULL);
  if (!location || !*location || g_str_equal (location, "-"))
    return open_output (self, NULL, lines_name_stream, error);
  if (!gst_uri_is_valid (location) || !strstr (location, "://"))
    return open_output (self, location, lines_name_stream, error);

  /* The rest of a URI may hold a password. */
  g_autofree char *protocol = gst_uri_get_protocol (location);
  if (g_str_equal (protocol, "mqtt") || g_str_equal (protocol, "mqtts"))
    return open_broker (self, location, error);
  g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS,
               "clikasink does not support %s:// locations: give mqtt://, mqtts://, a path, or "
               "none for standard output",
               protocol);
  return FALSE;
}

void
clika_destination_finish (ClikaDestination *self)
{
  if (self->publisher)
    clika_publisher_finish (self->publisher);
}

void
clika_destination_close (ClikaDestination *self)
{
  clika_destination_finish (self);
  g_clear_pointer (&self->output, clika_output_close);
  GST_OBJECT_LOCK (self->sink);
  if (self->publisher)
    self->last_counts = clika_publisher_get_counts (self->publisher);
  ClikaPublisher *publisher = g_steal_pointer (&self->publisher);
  GST_OBJECT_UNLOCK (self->sink);
  /* Its thread takes that lock to post a warning. */
  g_clear_pointer (&publisher, clika_publisher_free);
}

void
clika_destination_set_unlocked (ClikaDestination *self, gboolean unlocked)
{
  (unlocked ? g_cancellable_cancel : g_cancellable_reset) (self->unlocked);
}

GstFlowReturn
clika_destination_write (ClikaDestination *self, const GString *line, gboolean live)
{
  if (self->publisher) {
    clika_publisher_add_line (self->publisher, line, !live);
    return GST_FLOW_OK;
  }

  clika_output_add_line (self->output, line);
  for (;;) {
    g_autoptr (GError) error = NULL;

    if (clika_output_flush (self->output, self->unlocked, &error))
      return GST_FLOW_OK;
    if (!g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED)) {
      clika_element_post_error (self->sink, error);
      return GST_FLOW_ERROR;
    }

    /* After a pause the line is finished; after a flush or a stop this fails. */
    GstFlowReturn flow = gst_base_sink_wait_preroll (self->sink);
    if (flow != GST_FLOW_OK)
      return flow;
  }
}
