/* Finds, among many boxes, the few that may touch an area. Each column and each row of a coarse
 * grid has a bit for every box that reaches into it, so one step rules out 64 boxes. */
#pragma once

#include <clika/frame.h>

#define CLIKA_BOX_INDEX_BANDS 64

typedef struct {
  guint64 columns[CLIKA_BOX_INDEX_BANDS], rows[CLIKA_BOX_INDEX_BANDS];
} ClikaBoxBlock;

/* Boxes are numbered from 0, in the order in which they are added. */
typedef struct {
  ClikaBoxBlock *blocks;
  gsize n_boxes;
  float bands_per_x, bands_per_y;
} ClikaBoxIndex;

/* Whether the box with this number is the one that is looked for. */
typedef gboolean (*ClikaBoxTest) (gsize number, gconstpointer user_data);

static inline gsize
clika_box_index_count_blocks (gsize n_boxes)
{
  return n_boxes / 64 + 1;
}

/* The grid spans @width by @height. Boxes may lie outside it, but must be finite. */
ClikaBoxIndex clika_box_index_new (ClikaBoxBlock *blocks, float width, float height);
void clika_box_index_add (ClikaBoxIndex *index, const ClikaBox *box);
/* The first box near @area that passes @test, or -1. */
gssize clika_box_index_find (const ClikaBoxIndex *index, const ClikaBox *area, ClikaBoxTest test,
                             gconstpointer user_data);

static inline float
clika_box_area (const ClikaBox *box)
{
  return box->width * box->height;
}

static inline float
clika_box_shared_area (const ClikaBox *a, const ClikaBox *b)
{
  const float width = MIN (a->x + a->width, b->x + b->width) - MAX (a->x, b->x);
  const float height = MIN (a->y + a->height, b->y + b->height) - MAX (a->y, b->y);

  return width > 0 && height > 0 ? width * height : 0;
}

/* Whether their intersection over their union is above @iou. */
static inline gboolean
clika_boxes_overlap (const ClikaBox *a, const ClikaBox *b, float iou)
{
  const float shared = clika_box_shared_area (a, b);

  return shared > iou * (clika_box_area (a) + clika_box_area (b) - shared);
}
