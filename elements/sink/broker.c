#include "elements/sink/broker.h"

#include <errno.h>
#include <gmodule.h>
#include <gst/gst.h>
#include <mosquitto.h>
#include <signal.h>
#include <unistd.h>

#define LIBRARY "libmosquitto.so.1"
#define PLAIN_PORT 1883
#define TLS_PORT 8883
#define KEEP_ALIVE_SECONDS 10
#define CONNECT_TIMEOUT (10 * G_TIME_SPAN_SECOND)

// clang-format off
#define FUNCTIONS(F) \
  F (connack_string) F (connect_async) F (connect_callback_set) F (destroy) F (disconnect) \
  F (int_option) F (lib_init) F (log_callback_set) F (loop_misc) F (loop_read) F (loop_write) \
  F (new) F (pub_topic_check) F (publish) F (publish_callback_set) F (socket) F (strerror) \
  F (tls_set) F (username_pw_set) F (validate_utf8) F (want_write)
// clang-format on

static struct {
#define DECLARE(name) __typeof__ (mosquitto_##name) *name; // NOLINT(bugprone-macro-parentheses)
  FUNCTIONS (DECLARE)
} mosquitto;

struct ClikaBroker {
  const ClikaBrokerAddress *address;
  ClikaBrokerReceipt receipt;
  gpointer user_data;
  struct mosquitto *client;
  gint64 deadline; /* for being let in */
  gboolean ready;
  char *complaint; /* the first, of the broker or the library, which says more than a code */
};

static gpointer
open_library (gpointer unused G_GNUC_UNUSED)
{
  GModule *module = g_module_open (LIBRARY, G_MODULE_BIND_LOCAL);

#define FIND(name) &&g_module_symbol (module, "mosquitto_" #name, (gpointer *) &mosquitto.name)
  return module FUNCTIONS (FIND) && mosquitto.lib_init () == MOSQ_ERR_SUCCESS ? module : NULL;
}

static gboolean
refuse (const ClikaBrokerAddress *address, const char *why, GError **error)
{
  g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS, "Cannot publish to %s: %s",
               address->location.name, why);
  return FALSE;
}

static gboolean
check_files (const ClikaBrokerAddress *address, GError **error)
{
  const char *files[] = {address->ca_file, address->cert_file, address->key_file};

  if (!address->cert_file != !address->key_file)
    return refuse (address, "cert-file and key-file go together", error);
  for (gsize i = 0; i < G_N_ELEMENTS (files); i++) {
    if (files[i] && !address->uses_tls)
      return refuse (address, "certificates are for TLS, which is mqtts://", error);
    if (files[i] && access (files[i], R_OK) != 0) {
      g_autofree char *why = g_strdup_printf ("%s: %s", files[i], g_strerror (errno));
      return refuse (address, why, error);
    }
  }
  return TRUE;
}

gboolean
clika_broker_address_parse (ClikaBrokerAddress *address, const char *uri, GError **error)
{
  static GOnce library = G_ONCE_INIT;

  clika_location_init (&address->location, uri);
  if (!g_once (&library, open_library, NULL))
    return refuse (address, "MQTT needs " LIBRARY ", which is not installed", error);

  g_autoptr (GUri) parts = g_uri_parse (address->location.address, G_URI_FLAGS_NONE, NULL);
  const char *host = parts ? g_uri_get_host (parts) : NULL;
  const char *path = parts ? g_uri_get_path (parts) : "";
  if (!host || !*host || strlen (path) < 2 || g_uri_get_query (parts) ||
      g_uri_get_fragment (parts) || mosquitto.pub_topic_check (path + 1) != MOSQ_ERR_SUCCESS)
    return refuse (address, "write mqtt://[user:password@]host[:port]/topic, with no + or #",
                   error);
  if (mosquitto.validate_utf8 (path + 1, (int) strlen (path + 1)) != MOSQ_ERR_SUCCESS)
    return refuse (address, "a topic cannot have control characters", error);

  address->host = g_strdup (host);
  address->topic = g_strdup (path + 1);
  address->uses_tls = g_str_equal (g_uri_get_scheme (parts), "mqtts");
  address->port = g_uri_get_port (parts);
  if (address->port <= 0)
    address->port = address->uses_tls ? TLS_PORT : PLAIN_PORT;
  if (!address->location.user)
    address->location.user = g_strdup (g_uri_get_userinfo (parts));
  return check_files (address, error);
}

void
clika_broker_address_clear (ClikaBrokerAddress *address)
{
  clika_location_clear (&address->location);
  g_free (address->host);
  g_free (address->topic);
  g_free (address->ca_file);
  g_free (address->cert_file);
  g_free (address->key_file);
}

static void
note_complaint (ClikaBroker *broker, const char *text)
{
  if (!broker->complaint)
    broker->complaint = g_utf8_make_valid (text, -1);
}

static void
on_log (struct mosquitto *client G_GNUC_UNUSED, void *broker, int level, const char *text)
{
  if (level == MOSQ_LOG_ERR)
    note_complaint (broker, text);
}

static void
on_connect (struct mosquitto *client G_GNUC_UNUSED, void *data, int refusal)
{
  ClikaBroker *broker = data;

  broker->ready = !refusal;
  if (refusal)
    note_complaint (broker, mosquitto.connack_string (refusal));
}

static void
on_publish (struct mosquitto *client G_GNUC_UNUSED, void *data, int id)
{
  ClikaBroker *broker = data;

  broker->receipt (id, broker->user_data);
}

static gboolean
check (const ClikaBroker *broker, int status, GError **error)
{
  if (status != MOSQ_ERR_SUCCESS)
    g_set_error_literal (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE,
                         broker->complaint ? broker->complaint : mosquitto.strerror (status));
  return status == MOSQ_ERR_SUCCESS;
}

/* libmosquitto makes the whole process ignore SIGPIPE, which is the application's to decide. It is
 * blocked on this thread instead. */
static struct mosquitto *
new_client (ClikaBroker *broker)
{
  G_LOCK_DEFINE_STATIC (handler);
  g_autofree char *id = g_strdup_printf ("clika%08x%08x", g_random_int (), g_random_int ());
  struct sigaction before;
  sigset_t broken_pipe;

  sigemptyset (&broken_pipe);
  sigaddset (&broken_pipe, SIGPIPE);
  pthread_sigmask (SIG_BLOCK, &broken_pipe, NULL);

  G_LOCK (handler);
  sigaction (SIGPIPE, NULL, &before);
  struct mosquitto *client = mosquitto.new(id, TRUE, broker);
  sigaction (SIGPIPE, &before, NULL);
  G_UNLOCK (handler);
  return client;
}

/* The library verifies the broker's certificate and its name, unless it is told not to. */
static int
set_up_tls (struct mosquitto *client, const ClikaBrokerAddress *address)
{
  if (!address->ca_file)
    mosquitto.int_option (client, MOSQ_OPT_TLS_USE_OS_CERTS, TRUE);
  if (!address->ca_file && !address->cert_file)
    return MOSQ_ERR_SUCCESS;
  /* It takes a client's certificate only together with authorities: here, a folder of none. */
  return mosquitto.tls_set (client, address->ca_file, address->ca_file ? NULL : "/dev/null",
                            address->cert_file, address->key_file, NULL);
}

static int
start_connecting (ClikaBroker *broker)
{
  const ClikaBrokerAddress *address = broker->address;
  struct mosquitto *client = broker->client = new_client (broker);

  if (!client)
    return MOSQ_ERR_NOMEM;
  mosquitto.log_callback_set (client, on_log);
  mosquitto.connect_callback_set (client, on_connect);
  mosquitto.publish_callback_set (client, on_publish);
  mosquitto.int_option (client, MOSQ_OPT_TCP_NODELAY, TRUE);

  int status =
      mosquitto.username_pw_set (client, address->location.user, address->location.password);
  if (status == MOSQ_ERR_SUCCESS && address->uses_tls)
    status = set_up_tls (client, address);
  if (status != MOSQ_ERR_SUCCESS)
    return status;
  return mosquitto.connect_async (client, address->host, address->port, KEEP_ALIVE_SECONDS);
}

ClikaBroker *
clika_broker_new (const ClikaBrokerAddress *address, ClikaBrokerReceipt receipt, gpointer user_data,
                  GError **error)
{
  g_autoptr (ClikaBroker) broker = g_new (ClikaBroker, 1);

  *broker = (ClikaBroker){.address = address, .receipt = receipt, .user_data = user_data};
  if (!check (broker, start_connecting (broker), error))
    return NULL;
  broker->deadline = g_get_monotonic_time () + CONNECT_TIMEOUT;
  return g_steal_pointer (&broker);
}

void
clika_broker_free (ClikaBroker *broker)
{
  if (broker->ready)
    mosquitto.disconnect (broker->client);
  mosquitto.destroy (broker->client);
  g_free (broker->complaint);
  g_free (broker);
}

gboolean
clika_broker_is_ready (const ClikaBroker *broker)
{
  return broker->ready;
}

gboolean
clika_broker_publish (ClikaBroker *broker, GBytes *message, int *id, GError **error)
{
  gsize size;
  gconstpointer data = g_bytes_get_data (message, &size);

  return check (
      broker,
      mosquitto.publish (broker->client, id, broker->address->topic, (int) size, data, 1, FALSE),
      error);
}

/* The library's own loop uses select(), which cannot watch a descriptor above 1023. */
gboolean
clika_broker_drive (ClikaBroker *broker, int wake_fd, GError **error)
{
  struct mosquitto *client = broker->client;
  GPollFD waits[] = {
      {mosquitto.socket (client), G_IO_IN | (mosquitto.want_write (client) ? G_IO_OUT : 0), 0},
      {wake_fd, G_IO_IN, 0},
  };
  int status = MOSQ_ERR_SUCCESS;

  g_poll (waits, G_N_ELEMENTS (waits), KEEP_ALIVE_SECONDS * 1000 / 4);
  if (waits[0].revents)
    status = mosquitto.loop_read (client, 1);
  if (status == MOSQ_ERR_SUCCESS && mosquitto.want_write (client))
    status = mosquitto.loop_write (client, 1);
  if (status == MOSQ_ERR_SUCCESS)
    status = mosquitto.loop_misc (client);

  /* With TLS, it does not notice a connection that failed before the handshake. */
  if (status == MOSQ_ERR_SUCCESS &&
      (waits[0].revents & (G_IO_ERR | G_IO_HUP) || mosquitto.socket (client) < 0))
    status = MOSQ_ERR_CONN_LOST;
  if (status == MOSQ_ERR_SUCCESS && !broker->ready && g_get_monotonic_time () > broker->deadline) {
    note_complaint (broker, "It does not answer");
    status = MOSQ_ERR_NO_CONN;
  }
  return check (broker, status, error);
}
