/* One connection to an MQTT broker, through libmosquitto, which is opened on first use. One thread
 * makes it, drives it and frees it. */
#pragma once

#include "elements/common/location.h"

/* Where and how to connect. */
typedef struct {
  ClikaLocation location;
  char *host, *topic;
  int port;
  gboolean uses_tls;
  char *ca_file;              /* NULL for the system's authorities */
  char *cert_file, *key_file; /* of this client, or NULL */
} ClikaBrokerAddress;

/* Fills in what @uri says, and checks it together with the files, which are already there. */
gboolean clika_broker_address_parse (ClikaBrokerAddress *address, const char *uri, GError **error);
void clika_broker_address_clear (ClikaBrokerAddress *address);

typedef struct ClikaBroker ClikaBroker;

/* Told of each message that the broker has taken, from within clika_broker_drive(). */
typedef void (*ClikaBrokerReceipt) (int id, gpointer user_data);

/* Starts to connect. It waits only to look the host's name up. */
ClikaBroker *clika_broker_new (const ClikaBrokerAddress *address, ClikaBrokerReceipt receipt,
                               gpointer user_data, GError **error);
void clika_broker_free (ClikaBroker *broker);

/* Whether the broker has let this client in. */
gboolean clika_broker_is_ready (const ClikaBroker *broker);
/* Sends it at least once, and sets *@id for the receipt. */
gboolean clika_broker_publish (ClikaBroker *broker, GBytes *message, int *id, GError **error);

/* Waits for the connection or until @wake_fd can be read, and does what is due. A failure is the
 * end of the connection. */
gboolean clika_broker_drive (ClikaBroker *broker, int wake_fd, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaBroker, clika_broker_free)
