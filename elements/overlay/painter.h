/* How results look. */
#pragma once

#include "elements/overlay/stencils.h"

#include <clika/results.h>

typedef enum {
  CLIKA_SHOW_BOXES = 1 << 0,
  CLIKA_SHOW_LABELS = 1 << 1,
  CLIKA_SHOW_SCORES = 1 << 2,
  CLIKA_SHOW_KEYPOINTS = 1 << 3,
  CLIKA_SHOW_CLASSES = 1 << 4,
  CLIKA_SHOW_ALL = (1 << 5) - 1,
} ClikaShow;

/* @picture is mapped for writing, and @results are in the pixels of its view. */
void clika_paint_results (const ClikaPicture *picture, const ClikaResults *results, ClikaShow show,
                          const char *font, ClikaStencils *stencils);
