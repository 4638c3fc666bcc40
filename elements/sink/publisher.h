/* Lines on their way to an MQTT broker. They wait in a bounded queue, from which a thread of its
 * own sends them, connecting as often as it takes. Outages and losses are warnings of the element.
 * One thread at a time may use it, but any may ask for the counts. */
#pragma once

#include <gst/gst.h>

#include "elements/sink/broker.h"

typedef struct ClikaPublisher ClikaPublisher;

typedef struct {
  guint64 published, dropped;
} ClikaLineCounts;

/* Takes what @address holds, also when it fails. */
ClikaPublisher *clika_publisher_new (GstElement *element, const ClikaBrokerAddress *address,
                                     guint max_lines, GError **error);
/* Drops what is left. It waits only a moment, for the thread to end. */
void clika_publisher_free (ClikaPublisher *self);

/* In a full queue the oldest line is dropped. With @may_wait, that is done only once the broker has
 * stopped taking any. */
void clika_publisher_add_line (ClikaPublisher *self, const GString *text, gboolean may_wait);

/* Waits for as long as the broker keeps taking lines, and drops the rest. */
void clika_publisher_finish (ClikaPublisher *self);

ClikaLineCounts clika_publisher_get_counts (ClikaPublisher *self);
