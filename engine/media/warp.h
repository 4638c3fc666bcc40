/* Turned parts of a picture, which a plan's first step cannot sample. */
#pragma once

#include <clika/results.h>

/* Fills @rgb, a dense picture of @width by @height, with what @to_frame lays it over in the part
 * that @frame shows. Past the frame's edges, they repeat. */
gboolean clika_frame_warp (const ClikaFrame *frame, const ClikaAffine *to_frame, guint8 *rgb,
                           int width, int height, GError **error);
