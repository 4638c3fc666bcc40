#include "elements/common/foreground.h"

#include <math.h>
#include <string.h>

#define STRIP_WIDTH 256
#define STRIP_HEIGHT 128

/* An enlarged map repeats its rows, and those are copied. */
void
clika_classes_sample (const ClikaMap *map, const guint8 table[256], ClikaCoverage coverage)
{
  guint8 *row = coverage.first;
  gboolean repeats = FALSE;

  clika_map_sample (map, 0, 0, coverage.width, coverage.height, row, coverage.stride);
  for (int y = 1; y <= coverage.height; y++, row += coverage.stride) {
    const gboolean next_repeats =
        y < coverage.height && memcmp (row, row + coverage.stride, coverage.width) == 0;

    if (repeats)
      memcpy (row, row - coverage.stride, coverage.width);
    else
      for (int x = 0; x < coverage.width; x++)
        row[x] = table[row[x]];
    repeats = next_repeats;
  }
}

/* The classes that are reported, which "classes" may have narrowed, but for the background, 0. */
static void
sample_listed_classes (const ClikaResults *results, const ClikaMap *map, ClikaCoverage coverage)
{
  guint8 listed[256] = {0};

  for (guint i = 0; i < map->n_classes; i++) {
    const int index = clika_results_get_class (results, map->first_class + i)->index;

    if (index > 0 && index < 256)
      listed[index] = 255;
  }
  clika_classes_sample (map, listed, coverage);
}

static int
round_within (float position, int limit)
{
  return (int) roundf (CLAMP (position, 0, (float) limit));
}

static void
add_object (const ClikaObject *object, ClikaCoverage coverage)
{
  const ClikaBox *box = &object->box;
  const int right = round_within (box->x + box->width, coverage.width);
  const int bottom = round_within (box->y + box->height, coverage.height);
  guint8 strip[STRIP_HEIGHT][STRIP_WIDTH];

  for (int top = round_within (box->y, bottom); top < bottom; top += STRIP_HEIGHT)
    for (int left = round_within (box->x, right); left < right; left += STRIP_WIDTH) {
      const int width = MIN (right - left, STRIP_WIDTH), height = MIN (bottom - top, STRIP_HEIGHT);

      if (object->mask)
        clika_map_sample (object->mask, left, top, width, height, strip[0], STRIP_WIDTH);
      for (int y = 0; y < height; y++) {
        guint8 *restrict row = coverage.first + (top + y) * coverage.stride + left;

        if (object->mask)
          for (int x = 0; x < width; x++)
            row[x] |= strip[y][x] >= 128 ? 255 : 0;
        else
          memset (row, 255, width);
      }
    }
}

void
clika_foreground_sample (const ClikaResults *results, const ClikaMap *map, ClikaCoverage coverage)
{
  if (map && map->kind == CLIKA_MAP_CLASSES) {
    sample_listed_classes (results, map, coverage);
  } else if (map) {
    clika_map_sample (map, 0, 0, coverage.width, coverage.height, coverage.first, coverage.stride);
  } else {
    for (int y = 0; y < coverage.height; y++)
      memset (coverage.first + y * coverage.stride, 0, coverage.width);
    for (guint i = 0; i < clika_results_get_n_objects (results); i++)
      add_object (clika_results_get_object (results, i), coverage);
  }
}
