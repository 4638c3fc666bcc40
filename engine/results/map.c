/* A map at the frame's resolution. Rows are widened once and then mixed, a strip at a time. */
#include <clika/results.h>
#include <string.h>

enum {
  STRIP = 512,
  RUN = 16, /* pixels that are widened together, in vector code */
  MAX_CHANNELS = 4,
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

/* The taps of a strip's pixels. Those that lie between the same two cells make up a span. */
typedef struct {
  struct {
    gint64 first, second;
    int start;
  } spans[STRIP];
  guint16 weights[STRIP + RUN];
  int n_spans;
  gboolean as_they_are; /* each pixel is the next cell in memory */
} Columns;

typedef guint8 Row[STRIP * MAX_CHANNELS + RUN];

static inline Tap
find_tap (const Axis *axis, int pixel, gboolean nearest)
{
  const float centre = ((float) pixel + 0.5f - axis->offset) / axis->scale - (nearest ? 0 : 0.5f);
  const float place = centre > 0 ? MIN (centre, (float) (axis->size - 1)) : 0;
  const int first = (int) place, second = nearest ? first : MIN (first + 1, axis->size - 1);

  return (Tap){first * axis->stride, second * axis->stride,
               nearest ? 0 : (guint16) ((place - (float) first) * ONE)};
}

static void
find_columns (const Axis *axis, int left, int count, gboolean nearest, Columns *columns)
{
  int n_spans = 0;

  columns->as_they_are = TRUE;
  for (int i = 0; i < count; i++) {
    const Tap tap = find_tap (axis, left + i, nearest);

    if (i == 0 || tap.first != columns->spans[n_spans - 1].first ||
        i - columns->spans[n_spans - 1].start == RUN) {
      columns->spans[n_spans].first = tap.first;
      columns->spans[n_spans].second = tap.second;
      columns->spans[n_spans++].start = i;
    }
    columns->weights[i] = tap.weight;
    columns->as_they_are &= tap.weight == 0 && tap.first == columns->spans[0].first + i;
  }
  memset (columns->weights + count, 0, RUN * sizeof *columns->weights);
  columns->n_spans = n_spans;
}

static inline guint8
mix (guint8 first, guint8 second, guint16 weight)
{
  return (guint16) (first * ONE + ONE / 2 + (second - first) * weight) / ONE;
}

/* Each span is written as a whole run, and the next one writes over what is too much. */
static void
widen_channel (const guint8 *cells, const Columns *restrict columns, guint8 *restrict row)
{
  if (columns->as_they_are) {
    memcpy (row, cells + columns->spans[0].first, columns->n_spans);
    return;
  }
  for (int span = 0; span < columns->n_spans; span++) {
    const guint8 first = cells[columns->spans[span].first];
    const guint8 second = cells[columns->spans[span].second];
    const gssize start = columns->spans[span].start;

#pragma GCC unroll 1
    for (int i = 0; i < RUN; i++)
      row[start + i] = mix (first, second, columns->weights[start + i]);
  }
}

static void
widen_row (const ClikaMap *map, int n_channels, gint64 offset, const Columns *columns, gssize count,
           guint8 *restrict row)
{
  const guint8 *cells = (const guint8 *) map->data + offset;
  guint8 channels[MAX_CHANNELS][STRIP + RUN];

  if (n_channels == 1) {
    widen_channel (cells, columns, row);
    return;
  }

  guint8 pixels[STRIP][MAX_CHANNELS];
  for (int i = 0; i < MAX_CHANNELS; i++)
    if (i < n_channels)
      widen_channel (cells + i * map->channel_stride, columns, channels[i]);
    else
      memset (channels[i], 0, count);
  for (gssize x = 0; x < count; x++)
    for (int i = 0; i < MAX_CHANNELS; i++)
      pixels[x][i] = channels[i][x];
  for (gssize x = 0; x < count; x++)
    memcpy (row + x * n_channels, pixels[x], MAX_CHANNELS);
}

static void
mix_rows (const guint8 *restrict first, const guint8 *restrict second, guint16 weight, int count,
          guint8 *restrict mixed)
{
  if (weight == 0)
    memcpy (mixed, first, count);
  else
    for (int i = 0; i < count; i++)
      mixed[i] = mix (first[i], second[i], weight);
}

static void
sample (const ClikaMap *map, int n_channels, int x, int y, int width, int height, guint8 *values,
        gssize stride)
{
  const ClikaAffine *to = &map->to_frame;
  const gboolean turned = to->xx == 0, nearest = map->kind == CLIKA_MAP_CLASSES;
  const Axis across = turned ? (Axis){to->xy, to->x0, map->height, map->row_stride}
                             : (Axis){to->xx, to->x0, map->width, map->column_stride};
  const Axis down = turned ? (Axis){to->yx, to->y0, map->width, map->column_stride}
                           : (Axis){to->yy, to->y0, map->height, map->row_stride};

  for (gssize left = 0; left < width; left += STRIP) {
    const int count = (int) MIN (width - left, STRIP);
    Columns columns;
    Row rows[2] = {0};
    gint64 held[2] = {G_MININT64, G_MININT64}; /* the offsets of their cells */

    find_columns (&across, x + (int) left, count, nearest, &columns);
    for (int row = 0; row < height; row++) {
      const Tap tap = find_tap (&down, y + row, nearest);
      const int first = tap.first == held[1], second = !first;

      if (held[first] != tap.first)
        widen_row (map, n_channels, held[first] = tap.first, &columns, count, rows[first]);
      if (held[second] != tap.second && tap.weight > 0)
        widen_row (map, n_channels, held[second] = tap.second, &columns, count, rows[second]);
      mix_rows (rows[first], rows[second], tap.weight, count * n_channels,
                values + row * stride + left * n_channels);
    }
  }
}

void
clika_map_sample (const ClikaMap *map, int x, int y, int width, int height, guint8 *values,
                  gsize stride)
{
  if (!map || !values)
    return;
  g_return_if_fail (map->type == CLIKA_TYPE_UINT8);

  sample (map, 1, x, y, width, height, values, (gssize) stride);
}

void
clika_map_sample_pixels (const ClikaMap *map, int x, int y, int width, int height, guint8 *pixels,
                         gsize stride)
{
  if (!map || !pixels)
    return;
  g_return_if_fail (map->type == CLIKA_TYPE_UINT8);
  g_return_if_fail (map->channels >= 1 && map->channels <= MAX_CHANNELS);

  sample (map, map->channels, x, y, width, height, pixels, (gssize) stride);
}
