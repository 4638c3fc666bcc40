#include "elements/render/foreground.h"

#include <math.h>

#define STRIP_WIDTH 512
#define STRIP_HEIGHT 32

/* The classes that are reported, which "classes" may have narrowed, but for the background, 0. */
static void
keep_listed_classes (const ClikaResults *results, guint8 *coverage, gsize stride)
{
  guint8 listed[256] = {0};

  for (guint i = 0; i < clika_results_get_n_classes (results); i++) {
    const int index = clika_results_get_class (results, i)->index;

    if (index > 0 && index < 256)
      listed[index] = 255;
  }
  for (int y = 0; y < clika_results_get_height (results); y++, coverage += stride)
    for (int x = 0, width = clika_results_get_width (results); x < width; x++)
      coverage[x] = listed[coverage[x]];
}

static void
add_object (const ClikaObject *object, guint8 *coverage, gsize stride)
{
  const ClikaBox *box = &object->box;
  const int right = (int) roundf (box->x + box->width),
            bottom = (int) roundf (box->y + box->height);
  guint8 strip[STRIP_HEIGHT][STRIP_WIDTH];

  memset (strip, 255, sizeof strip);
  for (int top = (int) roundf (box->y); top < bottom; top += STRIP_HEIGHT)
    for (int left = (int) roundf (box->x); left < right; left += STRIP_WIDTH) {
      const int width = MIN (right - left, STRIP_WIDTH), height = MIN (bottom - top, STRIP_HEIGHT);

      if (object->mask)
        clika_map_sample (object->mask, left, top, width, height, strip[0], STRIP_WIDTH);
      for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
          coverage[(top + y) * stride + left + x] |= strip[y][x] >= 128 ? 255 : 0;
    }
}

void
clika_foreground_sample (const ClikaResults *results, const ClikaMap *map, guint8 *coverage,
                         gsize stride)
{
  const int width = clika_results_get_width (results), height = clika_results_get_height (results);

  if (map) {
    clika_map_sample (map, 0, 0, width, height, coverage, stride);
    if (map->kind == CLIKA_MAP_CLASSES)
      keep_listed_classes (results, coverage, stride);
    return;
  }
  for (int y = 0; y < height; y++)
    memset (coverage + y * stride, 0, width);
  for (guint i = 0; i < clika_results_get_n_objects (results); i++)
    add_object (clika_results_get_object (results, i), coverage, stride);
}
