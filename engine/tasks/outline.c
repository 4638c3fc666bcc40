#include "engine/tasks/outline.h"

#include <math.h>

#define EDGE 127.5f
/* Both in cells: how far a dropped point may lie from the outline, and the smallest part kept. */
#define TOLERANCE 0.1f
#define LEAST_AREA 0.25f
/* These bound the time for a mask that is mostly noise. */
#define MAX_DROPPED 16
#define MAX_SHORT_BRIDGES 32

typedef struct {
  ClikaDecoding *decoding;
  const guint8 *cells;
  int width, height;
  ClikaBox clip;
  guint8 *traced; /* for each cell, whether its upper side has been */
  ClikaPoint *points;
  gsize n_points;
} Tracer;

/* Negative outside the mask's cells. */
static inline int
get_cell (const Tracer *tracer, int x, int y)
{
  if (x < 0 || y < 0 || x >= tracer->width || y >= tracer->height)
    return -1;
  return tracer->cells[(gsize) y * tracer->width + x];
}

static inline gboolean
is_inside (const Tracer *tracer, int x, int y)
{
  return get_cell (tracer, x, y) >= 128;
}

static gboolean
append (Tracer *tracer, ClikaPoint point)
{
  tracer->points = clika_decoding_reserve (tracer->decoding, CLIKA_BUFFER_POINTS,
                                           tracer->n_points + 1, sizeof point);
  if (tracer->points)
    tracer->points[tracer->n_points++] = point;
  return tracer->points != NULL;
}

/* Where the coverage falls to a half, between a cell and its neighbour at (dx, dy). */
static ClikaPoint
find_edge (const Tracer *tracer, int x, int y, int dx, int dy)
{
  const float inner = (float) get_cell (tracer, x, y),
              outer = (float) get_cell (tracer, x + dx, y + dy);
  const float reach = outer < 0 ? 0.5f : (inner - EDGE) / (inner - outer);
  const ClikaPoint edge = {(float) x + 0.5f + reach * (float) dx,
                           (float) y + 0.5f + reach * (float) dy};
  const ClikaBox *clip = &tracer->clip;

  return (ClikaPoint){CLAMP (edge.x, clip->x, clip->x + clip->width),
                      CLAMP (edge.y, clip->y, clip->y + clip->height)};
}

/* Whether the cell at (dx, dy) is inside and joined to this one: through a neighbour of both, or
 * else through the corner between the four. */
static gboolean
reaches_diagonal (const Tracer *tracer, int x, int y, int dx, int dy, gboolean through_neighbour)
{
  return is_inside (tracer, x + dx, y + dy) &&
         (through_neighbour || get_cell (tracer, x, y) + get_cell (tracer, x + dx, y) +
                                       get_cell (tracer, x, y + dy) +
                                       get_cell (tracer, x + dx, y + dy) >
                                   2 * 255);
}

/* Walks along the sides of cells with the outside on its left, from the upper side of a cell. */
static gboolean
trace_ring (Tracer *tracer, int first_x, int first_y)
{
  int x = first_x, y = first_y, dx = 1, dy = 0;

  do {
    const int left_x = dy, left_y = -dx;

    tracer->traced[(gsize) y * tracer->width + x] |= dx == 1;
    if (!append (tracer, find_edge (tracer, x, y, left_x, left_y)))
      return FALSE;
    if (reaches_diagonal (tracer, x, y, dx + left_x, dy + left_y,
                          is_inside (tracer, x + dx, y + dy))) {
      x += dx + left_x;
      y += dy + left_y;
      dx = left_x;
      dy = left_y;
    } else if (is_inside (tracer, x + dx, y + dy)) {
      x += dx;
      y += dy;
    } else {
      dx = -left_x;
      dy = -left_y;
    }
  } while (x != first_x || y != first_y || dx != 1);
  return TRUE;
}

static float
cross (ClikaPoint origin, ClikaPoint a, ClikaPoint b)
{
  return (a.x - origin.x) * (b.y - origin.y) - (a.y - origin.y) * (b.x - origin.x);
}

static float
square_distance (ClikaPoint a, ClikaPoint b)
{
  return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
}

/* Whether the @count @points lie along the line from @from to @to. */
static gboolean
are_in_line (ClikaPoint from, ClikaPoint to, const ClikaPoint *points, gsize count)
{
  const float length = square_distance (from, to);

  for (gsize i = 0; i < count; i++) {
    const float off = cross (from, to, points[i]);

    if (off * off > TOLERANCE * TOLERANCE * length || square_distance (from, points[i]) > length)
      return FALSE;
  }
  return TRUE;
}

/* Returns how many points are left. */
static gsize
simplify (ClikaPoint *ring, gsize count)
{
  gsize n_kept = 1, last = 0;

  for (gsize i = 1; i < count; i++)
    if (i - last > MAX_DROPPED ||
        !are_in_line (ring[n_kept - 1], ring[(i + 1) % count], ring + last + 1, i - last)) {
      ring[n_kept++] = ring[i];
      last = i;
    }
  return n_kept;
}

static float
measure_area (const ClikaPoint *ring, gsize count)
{
  float sum = 0;

  for (gsize i = 2; i < count; i++)
    sum += cross (ring[0], ring[i - 1], ring[i]);
  return fabsf (sum) / 2;
}

static void
reverse (ClikaPoint *first, ClikaPoint *end)
{
  for (; first + 1 < end; first++) {
    const ClikaPoint moved = *first;

    *first = *--end;
    *end = moved;
  }
}

/* Makes the ring that starts at @start a detour from one of the points before it. */
static gboolean
bridge (Tracer *tracer, gsize start, gboolean from_nearest)
{
  const ClikaPoint entry = tracer->points[start];
  gsize from = start - 1;

  for (gsize i = 0; from_nearest && i < start; i++)
    if (square_distance (tracer->points[i], entry) < square_distance (tracer->points[from], entry))
      from = i;
  if (!append (tracer, entry) || !append (tracer, tracer->points[from]))
    return FALSE;

  ClikaPoint *points = tracer->points;
  reverse (points + from + 1, points + start);
  reverse (points + start, points + tracer->n_points);
  reverse (points + from + 1, points + tracer->n_points);
  return TRUE;
}

static gboolean
trace_rings (Tracer *tracer)
{
  guint n_rings = 0;

  for (int y = 0; y < tracer->height; y++)
    for (int x = 0; x < tracer->width; x++) {
      const gsize cell = (gsize) y * tracer->width + x, start = tracer->n_points;

      if (tracer->cells[cell] < 128 || is_inside (tracer, x, y - 1) || tracer->traced[cell])
        continue;
      if (!trace_ring (tracer, x, y))
        return FALSE;

      const gsize count = simplify (tracer->points + start, tracer->n_points - start);
      tracer->n_points = start;
      if (measure_area (tracer->points + start, count) < LEAST_AREA)
        continue;
      tracer->n_points += count;
      if (n_rings++ > 0 && !bridge (tracer, start, n_rings <= MAX_SHORT_BRIDGES))
        return FALSE;
    }
  return TRUE;
}

void
clika_outline_add (ClikaDecoding *decoding, const ClikaBox *clip, ClikaObject *object)
{
  const ClikaMap *mask = object->mask;
  const ClikaAffine *to = &mask->to_frame;
  const gsize n_cells = (gsize) mask->width * mask->height;
  Tracer tracer = {
      decoding,    mask->data,
      mask->width, mask->height,
      *clip,       .traced = clika_decoding_reserve (decoding, CLIKA_BUFFER_MARKS, n_cells, 1)};

  if (!tracer.traced)
    return;
  memset (tracer.traced, 0, n_cells);
  if (!trace_rings (&tracer))
    return;
  for (ClikaPoint *point = tracer.points; object->n_polygon < tracer.n_points;
       object->n_polygon++, point++)
    *point = (ClikaPoint){to->xx * point->x + to->x0, to->yy * point->y + to->y0};
  object->polygon = tracer.points;
}
