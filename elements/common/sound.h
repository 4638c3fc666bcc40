/* What the elements agree on about sound. */
#pragma once

#include <clika/listener.h>
#include <gst/audio/audio.h>

/* The sound that the engine reads in place. */
#define CLIKA_SOUND_CAPS \
  "audio/x-raw, format = (string) " GST_AUDIO_NE (F32) ", layout = (string) interleaved"
#define CLIKA_TEXT_CAPS "text/x-raw, format = (string) utf8"

GstCaps *clika_sound_input_to_caps (const ClikaSoundInput *input);
/* clika_listener_hear() for a buffer with such caps, which gives @piece its length and time.
 * Returns how many bytes it had to copy. Only @error tells of a failure. */
gsize clika_listener_hear_buffer (ClikaListener *listener, GstBuffer *buffer,
                                  ClikaSoundPiece *piece, GPtrArray *results, GError **error);

/* gst_pad_push() for a buffer that may have results and no samples. A resampler drops such a
 * buffer, so it is sent again in an event. */
GstFlowReturn clika_pad_push_with_results (GstPad *src_pad, GstBuffer *buffer);
/* Makes @sink_pad take the buffer from that event, if it did not arrive by itself. */
void clika_pad_recover_results (GstPad *sink_pad);

/* The media that the models upstream of @sink_pad put into their results, the nearest first. */
GstCaps *clika_pad_query_yields (GstPad *sink_pad);
gboolean clika_query_is_for_yields (GstQuery *query);
/* Adds @caps to the answer of such a query, before it is passed on. */
void clika_query_add_yield (GstQuery *query, const char *caps);
