/* What every element needs of GStreamer. */
#pragma once

#include <gst/clika/meta.h>

#define CLIKA_AUTHOR "The Clika authors"

#define CLIKA_PARAM_LIVE (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING)
/* For a property that is read when the element starts. */
#define CLIKA_PARAM_AT_START (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY)

/* Puts @error on the bus, with its text as the main message. */
void clika_element_post_error (gpointer element, const GError *error);

/* Makes an element from another plugin and adds it to @bin. NULL if it is not installed. */
GstElement *clika_bin_add_new (gpointer bin, const char *factory);
/* Stops *@child, which may be NULL, removes it from @bin and clears the pointer. */
void clika_bin_clear_child (gpointer bin, GstElement **child);
/* Adds a ghost pad without a target, from the class's template of that name. */
GstPad *clika_bin_add_ghost_pad (gpointer bin, const char *name);
/* Points @ghost at the pad of @child that has the ghost's name. */
void clika_ghost_pad_aim (GstPad *ghost, GstElement *child);

gboolean clika_pad_upstream_is_live (GstPad *sink_pad);

/* Adds @latency to the answer of a latency query, if the stream is live. */
void clika_query_add_latency (GstQuery *query, GstClockTime latency);

/* Answers a caps query with what its filter leaves of @caps, in the order of @caps. Takes @caps. */
void clika_query_answer_caps (GstQuery *query, GstCaps *caps);

/* gst-launch-1.0 prints an error that comes before its main loop runs, and then waits for ever.
 * So if @message is an error, this returns only once the element has run for a moment. Call it
 * before posting; @started is the monotonic time at which the element started, or 0. */
void clika_hold_early_error (GstMessage *message, gint64 started);
