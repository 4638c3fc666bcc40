/* What clikadecode takes in. */
#pragma once

#include <gst/gst.h>

typedef enum {
  CLIKA_TRACK_PICTURE, /* or a container with a name such as video/quicktime */
  CLIKA_TRACK_SOUND,
  CLIKA_TRACK_TEXT,
  CLIKA_TRACK_UNKNOWN, /* a container, or private data */
} ClikaTrackKind;

ClikaTrackKind clika_track_kind (const GstCaps *caps);

/* Every encoded type that may hold a picture and that an installed element takes. Caps cannot say
 * "anything but sound". */
GstCaps *clika_input_get_encoded_caps (void);

/* The best of the fixed sizes that a camera offers: fluent first, then near 1280x720, then cheap
 * to decode. Empty unless @offered has such modes to choose from. */
GstCaps *clika_input_choose_camera_mode (const GstCaps *offered);
