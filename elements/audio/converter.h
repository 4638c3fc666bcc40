/* Raw sound to floats at the rate and channels that downstream asks for. What suits already passes
 * through untouched. */
#pragma once

#include <gst/gst.h>

#define CLIKA_TYPE_SOUND_CONVERTER (clika_sound_converter_get_type ())
G_DECLARE_FINAL_TYPE (ClikaSoundConverter, clika_sound_converter, CLIKA, SOUND_CONVERTER, GstBin)
