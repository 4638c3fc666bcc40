/* Turned parts of a picture, which a plan's first step cannot sample. */
#pragma once

#include <clika/results.h>

#include "kernels/common/frame-warp.h"

/* For a picture of @width by @height, which @to_frame lays over the part that @frame shows. */
gboolean clika_frame_warp_init (ClikaFrameWarp *warp, const ClikaFrame *frame,
                                const ClikaAffine *to_frame, int width, int height, GError **error);
