/* A box trembles, so a change of side counts only once the object is clear of the fence. */
#include "engine/track/fences.h"

#include <string.h>

/* In sizes of the object's box. */
#define CLEARANCE 0.1f
/* An object that stays this long has changed sides, though a narrow zone never gives it clearance.
 */
#define PATIENCE (G_GINT64_CONSTANT (500) * 1000 * 1000)

/* On the screen, where y runs down: to the right of someone who walks from @a to @b. */
static gboolean
is_right_of (ClikaPoint a, ClikaPoint b, ClikaPoint point)
{
  return ((double) b.x - a.x) * ((double) point.y - a.y) >
         ((double) b.y - a.y) * ((double) point.x - a.x);
}

static guint
count_edges (const ClikaCounter *fence)
{
  return fence->is_zone ? fence->n_points : fence->n_points - 1;
}

/* The crossings to the right on the way from @from to @to, less those to the left. */
static int
count_crossings (const ClikaCounter *fence, ClikaPoint from, ClikaPoint to)
{
  int crossings = 0;

  for (guint i = 0; i < count_edges (fence); i++) {
    const ClikaPoint a = fence->points[i], b = fence->points[(i + 1) % fence->n_points];

    if (is_right_of (from, to, a) != is_right_of (from, to, b))
      crossings += is_right_of (a, b, to) - is_right_of (a, b, from);
  }
  return crossings;
}

static gboolean
is_clear_of (const ClikaCounter *fence, ClikaPoint point, const ClikaMotion *motion)
{
  const float per_x = 1 / motion->width.value, per_y = 1 / motion->height.value;

  for (guint i = 0; i < count_edges (fence); i++) {
    const ClikaPoint a = fence->points[i], b = fence->points[(i + 1) % fence->n_points];
    const ClikaPoint edge = {(b.x - a.x) * per_x, (b.y - a.y) * per_y};
    const ClikaPoint away = {(point.x - a.x) * per_x, (point.y - a.y) * per_y};
    const float length = edge.x * edge.x + edge.y * edge.y;
    const float along = length > 0 ? (away.x * edge.x + away.y * edge.y) / length : 0;
    const float x = away.x - CLAMP (along, 0, 1) * edge.x,
                y = away.y - CLAMP (along, 0, 1) * edge.y;

    if (x * x + y * y < CLEARANCE * CLEARANCE)
      return FALSE;
  }
  return TRUE;
}

static const char *
copy_name (const ClikaCounter *fence, ClikaResults *results)
{
  const char *name = clika_results_duplicate (results, fence->name, strlen (fence->name) + 1);

  return name ? name : "";
}

static void
count (ClikaCounter *fence, const ClikaTrack *track, ClikaEvent event, ClikaResults *results)
{
  ++*(event.inwards ? &fence->in : &fence->out);
  if (fence->is_zone)
    fence->occupancy = fence->in - fence->out;
  event.name = copy_name (fence, results);
  event.label = track->object->category.label;
  event.track = track->id;
  clika_results_hold (results, track->results);
  clika_results_add_event (results, &event);
}

static void
settle_crossings (ClikaCounter *line, const ClikaTrack *track, ClikaVisit *visit,
                  ClikaResults *results)
{
  if (visit->crossings)
    count (line, track, (ClikaEvent){CLIKA_EVENT_CROSS, .inwards = visit->crossings > 0}, results);
  visit->crossings = 0;
}

static void
change_sides (ClikaCounter *zone, const ClikaTrack *track, ClikaVisit *visit, ClikaResults *results)
{
  visit->inside = !visit->inside;
  if (visit->inside) {
    visit->entered = visit->last_agreed;
    count (zone, track, (ClikaEvent){CLIKA_EVENT_ENTER, .inwards = TRUE}, results);
  } else {
    count (zone, track,
           (ClikaEvent){CLIKA_EVENT_LEAVE, .dwell = visit->last_agreed - visit->entered}, results);
  }
  visit->last_agreed = track->seen;
}

static void
visit_zone (ClikaCounter *zone, const ClikaTrack *track, ClikaVisit *visit, ClikaResults *results)
{
  const gboolean inside =
      count_crossings (zone, (ClikaPoint){-1, track->anchor.y}, track->anchor) % 2 != 0;

  if (inside == visit->inside)
    visit->last_agreed = track->seen;
  else if (track->id && (track->seen - visit->last_agreed > PATIENCE ||
                         is_clear_of (zone, track->anchor, &track->motion)))
    change_sides (zone, track, visit, results);
}

void
clika_fences_move (GArray *fences, ClikaTrack *track, ClikaPoint anchor, ClikaResults *results)
{
  const ClikaPoint from = track->anchor;

  track->anchor = anchor;
  for (guint i = 0; i < fences->len; i++) {
    ClikaCounter *fence = &g_array_index (fences, ClikaCounter, i);
    ClikaVisit *visit = &track->visits[i];

    if (fence->is_zone) {
      visit_zone (fence, track, visit, results);
      continue;
    }
    visit->crossings += count_crossings (fence, from, anchor);
    if (track->id && visit->crossings && is_clear_of (fence, anchor, &track->motion))
      settle_crossings (fence, track, visit, results);
  }
}

void
clika_fences_end_track (GArray *fences, ClikaTrack *track, ClikaResults *results)
{
  for (guint i = 0; track->id && i < fences->len; i++) {
    ClikaCounter *fence = &g_array_index (fences, ClikaCounter, i);

    settle_crossings (fence, track, &track->visits[i], results);
    if (track->visits[i].inside)
      change_sides (fence, track, &track->visits[i], results);
  }
}

void
clika_fences_add_counters (const GArray *fences, ClikaResults *results)
{
  const ClikaAffine to_pixels = {.xx = (float) clika_results_get_width (results),
                                 .yy = (float) clika_results_get_height (results)};

  for (guint i = 0; i < fences->len; i++) {
    ClikaCounter counter = g_array_index (fences, ClikaCounter, i);

    counter.name = copy_name (&counter, results);
    clika_results_add_counter (results, &counter, &to_pixels);
  }
}
