#include "elements/overlay/samples.h"

gboolean
clika_samples_find (const ClikaPicture *picture, guint component, GstVideoRectangle area,
                    ClikaSamples *samples)
{
  const GstVideoFrame *frame = &picture->mapped;
  const GstVideoRectangle *view = &picture->view;
  int left = view->x + MAX (area.x, 0), right = view->x + MIN (area.x + area.w, view->w);
  int top = view->y + MAX (area.y, 0), bottom = view->y + MIN (area.y + area.h, view->h);
  if (left >= right || top >= bottom)
    return FALSE;

  int shift_x = (int) frame->info.finfo->w_sub[component];
  int shift_y = (int) frame->info.finfo->h_sub[component];
  int column = left >> shift_x, row = top >> shift_y;
  *samples = (ClikaSamples){
      .step = GST_VIDEO_FRAME_COMP_PSTRIDE (frame, component),
      .stride = GST_VIDEO_FRAME_COMP_STRIDE (frame, component),
      .columns = ((right - 1) >> shift_x) + 1 - column,
      .rows = ((bottom - 1) >> shift_y) + 1 - row,
      .shift_x = shift_x,
      .shift_y = shift_y,
      .x = (column << shift_x) - view->x,
      .y = (row << shift_y) - view->y,
      .wide = GST_VIDEO_FRAME_COMP_DEPTH (frame, component) > 8,
  };
  /* GStreamer puts the second chroma sample of P010 one byte after the first, not two. */
  guint offset = GST_VIDEO_FRAME_COMP_POFFSET (frame, component);
  guint8 *plane = frame->data[GST_VIDEO_FRAME_COMP_PLANE (frame, component)];
  samples->first = plane + row * samples->stride + column * samples->step +
                   (samples->wide ? GST_ROUND_UP_2 (offset) + 1 : offset);
  return TRUE;
}
