/* Turning a picture, and what a model wants of it, into the arguments of clika.FrameToInput. */
#pragma once

#include <clika/frame.h>

#include "kernels/common/frame-sampling.h"

/* Checks both descriptions. It allocates only to report an error, and reads no pixel. */
gboolean clika_frame_sampling_init (ClikaFrameSampling *sampling, const ClikaFrame *frame,
                                    const ClikaFrameInput *input, GError **error);
