/* A map at the frame's resolution. Rows are widened once and then mixed, a strip at a time. */
#include <clika/results.h>
#include <math.h>

enum {
  STRIP = 512,
  ONE = 256, /* as a weight */
};

/* One axis of the frame, and the axis of the map that runs along it. */
typedef struct {
  float scale, offset; /* from a cell's edge to the frame */
  int size;
  gint64 stride;
} Axis;

/* Two cells, and the weight of the second. */
typedef struct {
  gint64 first, second;
  guint16 weight;
} Tap;

static Tap
find_tap (const Axis *axis, int pixel, gboolean nearest)
{
  const float centre = ((float) pixel + 0.5f - axis->offset) / axis->scale - 0.5f;
  const float place =
      fminf (fmaxf (nearest ? floorf (centre + 0.5f) : centre, 0), (float) (axis->size - 1));
  const int first = (int) place;

  return (Tap){first * axis->stride, MIN (first + 1, axis->size - 1) * axis->stride,
               (guint16) ((place - (float) first) * ONE)};
}

static void
widen_row (const guint8 *cells, const Tap *taps, int count, guint8 *row)
{
  for (int i = 0; i < count; i++)
    row[i] = (cells[taps[i].first] * (ONE - taps[i].weight) +
              cells[taps[i].second] * taps[i].weight + ONE / 2) /
             ONE;
}

static void
mix_rows (const guint8 *restrict first, const guint8 *restrict second, guint16 weight, int count,
          guint8 *restrict mixed)
{
  for (int i = 0; i < count; i++)
    mixed[i] = (guint16) (first[i] * (ONE - weight) + second[i] * weight + ONE / 2) / ONE;
}

void
clika_map_sample (const ClikaMap *map, int x, int y, int width, int height, guint8 *values,
                  gsize stride)
{
  if (!map || !values)
    return;
  g_return_if_fail (map->type == CLIKA_TYPE_UINT8);

  const ClikaAffine *to = &map->to_frame;
  const gboolean turned = to->xx == 0, nearest = map->kind == CLIKA_MAP_CLASSES;
  const Axis across = turned ? (Axis){to->xy, to->x0, map->height, map->row_stride}
                             : (Axis){to->xx, to->x0, map->width, map->column_stride};
  const Axis down = turned ? (Axis){to->yx, to->y0, map->width, map->column_stride}
                           : (Axis){to->yy, to->y0, map->height, map->row_stride};
  const guint8 *cells = map->data;

  for (int left = 0; left < width; left += STRIP) {
    const int count = MIN (width - left, STRIP);
    Tap taps[STRIP], widened = {0};
    guint8 first[STRIP], second[STRIP];

    for (int i = 0; i < count; i++)
      taps[i] = find_tap (&across, x + left + i, nearest);
    for (int row = 0; row < height; row++) {
      const Tap tap = find_tap (&down, y + row, nearest);

      if (row == 0 || tap.first != widened.first) {
        widen_row (cells + tap.first, taps, count, first);
        widen_row (cells + tap.second, taps, count, second);
        widened = tap;
      }
      mix_rows (first, second, tap.weight, count, values + row * stride + left);
    }
  }
}
