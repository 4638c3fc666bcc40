/* Blurring that cannot be undone: all that is kept of an area is the mean of each cell. */
#pragma once

#include "elements/overlay/canvas.h"

/* @cell is a cell's side in pixels. @where, if not NULL, is as large as @area, which then lies
 * within the view, and says how much of each pixel is replaced. */
void clika_smear (const ClikaPicture *picture, GstVideoRectangle area, int cell,
                  const ClikaStencil *where);
