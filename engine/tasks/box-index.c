#include "engine/tasks/box-index.h"

typedef struct {
  int first, last;
} Bands;

static int
find_band (float position)
{
  return position >= CLIKA_BOX_INDEX_BANDS ? CLIKA_BOX_INDEX_BANDS - 1
                                           : (int) (position > 0 ? position : 0);
}

static Bands
find_bands (float start, float length, float bands_per_unit)
{
  return (Bands){find_band (start * bands_per_unit), find_band ((start + length) * bands_per_unit)};
}

ClikaBoxIndex
clika_box_index_new (ClikaBoxBlock *blocks, float width, float height)
{
  return (ClikaBoxIndex){blocks, 0, CLIKA_BOX_INDEX_BANDS / width, CLIKA_BOX_INDEX_BANDS / height};
}

static void
mark (guint64 *words, Bands bands, guint64 bit)
{
  for (int band = bands.first; band <= bands.last; band++)
    words[band] |= bit;
}

void
clika_box_index_add (ClikaBoxIndex *index, const ClikaBox *box)
{
  ClikaBoxBlock *block = &index->blocks[index->n_boxes / 64];
  const guint64 bit = G_GUINT64_CONSTANT (1) << index->n_boxes++ % 64;

  if (bit == 1)
    *block = (ClikaBoxBlock){0};
  mark (block->columns, find_bands (box->x, box->width, index->bands_per_x), bit);
  mark (block->rows, find_bands (box->y, box->height, index->bands_per_y), bit);
}

static guint64
gather (const guint64 *words, Bands bands)
{
  guint64 bits = 0;

  for (int band = bands.first; band <= bands.last; band++)
    bits |= words[band];
  return bits;
}

gssize
clika_box_index_find (const ClikaBoxIndex *index, const ClikaBox *area, ClikaBoxTest test,
                      gconstpointer user_data)
{
  const Bands columns = find_bands (area->x, area->width, index->bands_per_x);
  const Bands rows = find_bands (area->y, area->height, index->bands_per_y);

  for (gsize first = 0; first < index->n_boxes; first += 64) {
    const ClikaBoxBlock *block = &index->blocks[first / 64];

    for (guint64 near = gather (block->columns, columns) & gather (block->rows, rows); near;
         near &= near - 1)
      if (test (first + __builtin_ctzll (near), user_data))
        return (gssize) (first + __builtin_ctzll (near));
  }
  return -1;
}
