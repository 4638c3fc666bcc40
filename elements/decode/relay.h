/* A camera's source pad: it passes on what one reader after another gives as a single live stream,
 * without their ends. */
#pragma once

#include <gst/gst.h>

#define CLIKA_TYPE_RELAY (clika_relay_get_type ())
G_DECLARE_FINAL_TYPE (ClikaRelay, clika_relay, CLIKA, RELAY, GstGhostPad)

/* It has two signals, without parameters, both emitted on a reader's thread: "began", at its first
 * buffer, and "ended", at its end. */
ClikaRelay *clika_relay_new (void);

void clika_relay_connect (ClikaRelay *self, GstElement *reader);
/* Passes on nothing more of the reader. */
void clika_relay_cut (ClikaRelay *self);

/* The monotonic time since which the reader could have given a buffer: now, while downstream is
 * busy with one. 0 before its first. */
gint64 clika_relay_get_idle_since (ClikaRelay *self);
/* Whether there is no more to come: a recording is over, or downstream has had enough. */
gboolean clika_relay_is_finished (ClikaRelay *self);
/* Whether downstream has refused all that it was ever given, which is no fault of a camera's. */
gboolean clika_relay_is_refused (ClikaRelay *self);

/* While there is no reader: sends a gap in a stream of @raw_type, or the end. Sinks that have got
 * nothing would keep the pipeline from reaching PLAYING. */
void clika_relay_send_gap (ClikaRelay *self, const char *raw_type);
void clika_relay_send_end (ClikaRelay *self);
