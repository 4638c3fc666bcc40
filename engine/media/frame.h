/* Turning a picture, and what a model wants of it, into the arguments of clika.FrameToInput. */
#pragma once

#include <clika/frame.h>

#include "kernels/common/frame-sampling.h"

/* Checks @frame, and gives the size of what it shows: its crop, if it has one. */
gboolean clika_frame_measure (const ClikaFrame *frame, int *width, int *height, GError **error);

/* Checks both descriptions. It allocates only to report an error, and reads no pixel. */
gboolean clika_frame_sampling_init (ClikaFrameSampling *sampling, const ClikaFrame *frame,
                                    const ClikaFrameInput *input, GError **error);

/* Rounds and saturates, and NaN gives 0. */
static inline guint8
clika_to_byte (float value)
{
  value = value > 0 ? value : 0;
  return (guint8) (int) ((value < 255 ? value : 255) + 0.5f);
}
