#include <clika/results.h>
#include <math.h>

#include "engine/media/frame.h"

static gboolean
is_in_frame (const ClikaAffine *to, int column, int row)
{
  const float u = (float) column + 0.5f, v = (float) row + 0.5f;
  const float x = to->xx * u + to->xy * v + to->x0, y = to->yx * u + to->yy * v + to->y0;

  return x >= 0 && y >= 0 && x <= (float) to->width && y <= (float) to->height;
}

/* Letterbox borders have depths of their own, which must not take up the range. */
static void
find_depth_scale (const ClikaMap *map, float *gain, float *bias)
{
  float least = INFINITY, most = -INFINITY;

  for (int y = 0; y < map->height; y++)
    for (int x = 0; x < map->width; x++) {
      const float depth = ((const float *) map->data)[y * map->row_stride + x * map->column_stride];

      if ((depth < least || depth > most) && isfinite (depth) &&
          is_in_frame (&map->to_frame, x, y)) {
        least = MIN (least, depth);
        most = MAX (most, depth);
      }
    }
  *gain = most > least ? 255 / (most - least) : 0;
  *bias = most > least ? -least * *gain : 0;
}

void
clika_map_get_bytes (const ClikaMap *map, int channel, guint8 *restrict bytes)
{
  if (!map || !bytes)
    return;
  g_return_if_fail (channel >= 0 && channel < map->channels && channel < 3);

  const gint64 step = map->column_stride;
  const int width = map->width;
  float gain = 1, bias = 0;

  if (map->kind == CLIKA_MAP_DEPTH) {
    find_depth_scale (map, &gain, &bias);
  } else if (map->kind == CLIKA_MAP_PICTURE) {
    gain = map->std[channel];
    bias = map->mean[channel];
  }
  for (int y = 0; y < map->height; y++, bytes += width) {
    const gint64 start = channel * map->channel_stride + y * map->row_stride;

    if (map->type == CLIKA_TYPE_UINT8)
      for (int x = 0; x < width; x++)
        bytes[x] =
            clika_to_byte ((float) ((const guint8 *) map->data)[start + x * step] * gain + bias);
    else
      for (int x = 0; x < width; x++)
        bytes[x] = clika_to_byte (((const float *) map->data)[start + x * step] * gain + bias);
  }
}
