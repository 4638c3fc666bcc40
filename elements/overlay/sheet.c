#include "elements/overlay/sheet.h"

#include <math.h>

void
clika_sheet_clear (ClikaSheet *sheet)
{
  g_clear_pointer (&sheet->stencil, g_free);
  sheet->room = 0;
}

ClikaStencil *
clika_sheet_resize (ClikaSheet *sheet, int width, int height)
{
  const gsize size = clika_stencil_get_size (width, height);

  if (size > sheet->room) {
    clika_sheet_clear (sheet);
    sheet->stencil = g_try_malloc (size);
    if (!sheet->stencil)
      return NULL;
    sheet->room = size;
  }
  *sheet->stencil = (ClikaStencil){width, height, width};
  return sheet->stencil;
}

ClikaStencil *
clika_sheet_sample (ClikaSheet *sheet, const ClikaMap *map, GstVideoRectangle area)
{
  ClikaStencil *stencil = clika_sheet_resize (sheet, area.w, area.h);

  if (stencil)
    clika_map_sample (map, area.x, area.y, area.w, area.h, stencil->coverage, stencil->stride);
  return stencil;
}

static int
clip (float position, int limit)
{
  return (int) CLAMP (position, 0, (float) limit);
}

GstVideoRectangle
clika_box_to_area (const ClikaBox *box, float margin, int width, int height)
{
  const int x = clip (floorf (box->x - margin * box->width), width);
  const int y = clip (floorf (box->y - margin * box->height), height);

  return (GstVideoRectangle){x, y, clip (ceilf (box->x + (1 + margin) * box->width), width) - x,
                             clip (ceilf (box->y + (1 + margin) * box->height), height) - y};
}
