/* What the elements agree on about sound. */
#pragma once

#include <gst/audio/audio.h>

/* The sound that the engine reads in place. */
#define CLIKA_SOUND_CAPS \
  "audio/x-raw, format = (string) " GST_AUDIO_NE (F32) ", layout = (string) interleaved"
#define CLIKA_TEXT_CAPS "text/x-raw, format = (string) utf8"

/* The media that the models upstream of @sink_pad put into their results, the nearest first. */
GstCaps *clika_pad_query_yields (GstPad *sink_pad);
gboolean clika_query_is_for_yields (GstQuery *query);
/* Adds @caps to the answer of such a query, before it is passed on. */
void clika_query_add_yield (GstQuery *query, const char *caps);
