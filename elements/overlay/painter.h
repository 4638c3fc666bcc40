/* How results look. */
#pragma once

#include "elements/overlay/canvas.h"

typedef enum {
  CLIKA_SHOW_BOXES = 1 << 0,
  CLIKA_SHOW_LABELS = 1 << 1,
  CLIKA_SHOW_SCORES = 1 << 2,
  CLIKA_SHOW_KEYPOINTS = 1 << 3,
  CLIKA_SHOW_CLASSES = 1 << 4,
  CLIKA_SHOW_MASKS = 1 << 5,
  CLIKA_SHOW_SKELETONS = 1 << 6,
  CLIKA_SHOW_IDS = 1 << 7,
  CLIKA_SHOW_ZONES = 1 << 8,
  CLIKA_SHOW_COUNTS = 1 << 9,
  CLIKA_SHOW_TEXT = 1 << 10,
  CLIKA_SHOW_ALL = (1 << 11) - 1,
} ClikaShow;

/* It keeps what it has rendered. One thread at a time may use it. */
typedef struct ClikaPainter ClikaPainter;

ClikaPainter *clika_painter_new (void);
void clika_painter_free (ClikaPainter *painter);

/* @picture is mapped for writing, and @results are in the pixels of its view. */
void clika_painter_paint (ClikaPainter *painter, const ClikaPicture *picture,
                          const ClikaResults *results, ClikaShow show, const char *font);
