/* As in ByteTrack, strong objects choose first, weak ones may keep a visible track going, and new
 * tracks get what is left. A last round goes by distance, for an object that has moved further than
 * its own size: at a low frame rate, or while it was hidden. */
#include "engine/track/association.h"

#include <math.h>

#include "engine/tasks/box-index.h"

/* The 99th percentile of chi-squared with four degrees of freedom. */
#define MOST_SURPRISE 13.3f
/* A model wavers between like classes, so another label costs something and is no bar. */
#define COST_OF_OTHER_LABEL 0.25f

typedef struct {
  gboolean strong;                         /* which objects take part */
  gboolean confirmed, unconfirmed, missed; /* which tracks do */
  float least_overlap;                     /* 0 for the round by distance */
} Round;

static const Round rounds[] = {
    {.strong = TRUE, .confirmed = TRUE, .missed = TRUE, .least_overlap = 0.2f},
    {.confirmed = TRUE, .least_overlap = 0.5f},
    {.strong = TRUE, .unconfirmed = TRUE, .least_overlap = 0.3f},
    {.strong = TRUE, .confirmed = TRUE, .unconfirmed = TRUE, .missed = TRUE},
};

static float
get_overlap (const ClikaBox *a, const ClikaBox *b)
{
  const float shared = clika_box_shared_area (a, b);

  return shared > 0 ? shared / (clika_box_area (a) + clika_box_area (b) - shared) : 0;
}

static float
get_cost (const Round *round, const ClikaTrack *track, const ClikaBox *expected,
          const ClikaSighting *sighting)
{
  float cost;

  if (round->least_overlap > 0) {
    const float weight = round->strong ? MIN (sighting->category->score, 1) : 1;
    cost = (1 - get_overlap (expected, &sighting->box) * weight) / (1 - round->least_overlap);
  } else {
    cost = clika_motion_get_surprise (&track->motion, &sighting->box) / MOST_SURPRISE;
  }
  if (cost >= CLIKA_COST_OF_NO_PAIR ||
      g_str_equal (track->object->category.label, sighting->category->label))
    return cost;
  return track->labels == sighting->labels && round->least_overlap > 0 ? cost + COST_OF_OTHER_LABEL
                                                                       : CLIKA_COST_OF_NO_PAIR;
}

static gboolean
takes_part (const Round *round, const ClikaTrack *track)
{
  return track->awaited && (track->confirmed ? round->confirmed : round->unconfirmed) &&
         (!track->missed || round->missed);
}

/* The first sighting whose left edge is at @x or beyond. */
static guint
find_from (const GArray *sightings, float x)
{
  guint first = 0, end = sightings->len;

  while (first < end) {
    const guint middle = (first + end) / 2;
    if (g_array_index (sightings, ClikaSighting, middle).box.x < x)
      first = middle + 1;
    else
      end = middle;
  }
  return first;
}

static void
offer_nearby (ClikaAssignment *assignment, const Round *round, const ClikaTrack *track,
              const GArray *sightings)
{
  const ClikaBox expected = clika_motion_get_box (&track->motion);
  /* A box that begins further left is too wide to overlap enough. */
  const float reach = round->least_overlap > 0
                          ? expected.width * (1 / round->least_overlap - 1)
                          : clika_motion_get_reach (&track->motion, MOST_SURPRISE) + expected.width;
  const float right = expected.x + (round->least_overlap > 0 ? expected.width : reach);
  const float top = round->least_overlap > 0 ? expected.y : -INFINITY;
  const float bottom = round->least_overlap > 0 ? expected.y + expected.height : INFINITY;

  for (guint i = find_from (sightings, expected.x - reach); i < sightings->len; i++) {
    const ClikaSighting *sighting = &g_array_index (sightings, ClikaSighting, i);

    if (sighting->box.x > right)
      break;
    /* In a crowd most are above or below, which one branch tells. */
    const gboolean is_level =
        (sighting->box.y < bottom) & (sighting->box.y + sighting->box.height > top);
    if (is_level && sighting->track < 0 &&
        (sighting->category->score >= CLIKA_STRONG_SCORE) == round->strong)
      clika_assignment_offer (assignment, i, get_cost (round, track, &expected, sighting));
  }
}

static void
play_round (ClikaAssignment *assignment, const Round *round, GArray *tracks, GArray *sightings)
{
  clika_assignment_begin (assignment, sightings->len);
  for (guint i = 0; i < tracks->len; i++) {
    if (!takes_part (round, clika_tracks_get (tracks, i)))
      continue;
    clika_assignment_add_row (assignment);
    offer_nearby (assignment, round, clika_tracks_get (tracks, i), sightings);
  }
  clika_assignment_solve (assignment);

  for (guint i = 0, row = 0; i < tracks->len; i++) {
    ClikaTrack *track = clika_tracks_get (tracks, i);
    const int column =
        takes_part (round, track) ? clika_assignment_get_column (assignment, row++) : -1;

    if (column >= 0) {
      g_array_index (sightings, ClikaSighting, column).track = (int) i;
      track->awaited = FALSE;
    }
  }
}

void
clika_associate (ClikaAssignment *assignment, GArray *tracks, GArray *sightings)
{
  for (gsize i = 0; i < G_N_ELEMENTS (rounds); i++)
    play_round (assignment, &rounds[i], tracks, sightings);
}
