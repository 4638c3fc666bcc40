/* What clikadecode and clikaaudio take in. */
#pragma once

#include <gst/gst.h>

typedef enum {
  CLIKA_TRACK_PICTURE, /* or a container with a name such as video/quicktime */
  CLIKA_TRACK_SOUND,
  CLIKA_TRACK_TEXT,
  CLIKA_TRACK_UNKNOWN, /* a container, or private data */
} ClikaTrackKind;

ClikaTrackKind clika_track_kind (const GstCaps *caps);

/* The functions below want a picture or sound. */

/* Whether @caps are such a track, or a container that may have one. */
gboolean clika_track_may_hold (const GstCaps *caps, ClikaTrackKind wanted);
/* Says that @input has no such track. @found, the likeliest that it has, may be NULL. */
GError *clika_track_explain_missing (ClikaTrackKind wanted, const char *input,
                                     const GstCaps *found);

/* Every encoded type that may hold such a track and that an installed element takes. Caps cannot
 * say "anything but sound". */
GstCaps *clika_input_get_encoded_caps (ClikaTrackKind wanted);

/* The best of the fixed sizes that a camera offers: fluent first, then near 1280x720, then cheap
 * to decode. Empty unless @offered has such modes to choose from. */
GstCaps *clika_input_choose_camera_mode (const GstCaps *offered);
