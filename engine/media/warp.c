#include "engine/media/warp.h"

#include "engine/media/frame.h"

gboolean
clika_frame_warp_init (ClikaFrameWarp *warp, const ClikaFrame *frame, const ClikaAffine *to_frame,
                       int width, int height, GError **error)
{
  ClikaFrameInput unscaled = {.std = {1, 1, 1}};

  *warp = (ClikaFrameWarp){.xx = to_frame->xx,
                           .xy = to_frame->xy,
                           .x0 = to_frame->x0,
                           .yx = to_frame->yx,
                           .yy = to_frame->yy,
                           .y0 = to_frame->y0,
                           .width = width,
                           .height = height};
  return clika_frame_measure (frame, &unscaled.width, &unscaled.height, error) &&
         clika_frame_sampling_init (&warp->source, frame, &unscaled, error);
}
