/* Runs a chain. Each member of the team takes a strip of the last step's rows, and walks down it
 * in bands; a step that is asked for rows first asks the step before it for those that it reads. */
#include "engine/plan/chain.h"

#include <string.h>

#include "engine/core/memory.h"
#include "engine/operators/operator.h"
#include "kernels/cpu/cache.h"
#include "kernels/cpu/share.h"

#define OWN_PLACE (-1)

typedef struct {
  const ClikaStep *steps;
  const ClikaCall *calls;
  guint last;
  ClikaRowRange rows;                /* that the last step is to give */
  gint64 band_rows[CLIKA_MAX_CHAIN]; /* the most that each step makes in one call */
  gint64 strips;                     /* in each image */
  /* A member's scratch holds a band of each inner map, and from @offsets[last] on the kernels'. */
  gsize offsets[CLIKA_MAX_CHAIN];
} Chain;

typedef struct {
  const Chain *chain;
  gint64 image;
  char *scratch;                       /* NULL while only measuring */
  gsize kernel_scratch_size;           /* what measuring finds */
  ClikaRowRange held[CLIKA_MAX_CHAIN]; /* of each inner map */
} Walk;

/* A band that keeps no rows for the next call is dead once the next step has read it, so all such
 * bands take turns in two places. */
static gsize
lay_out_bands (Chain *chain, gint64 last_rows)
{
  gsize size = 0, shared_sizes[2] = {0};
  int places[CLIKA_MAX_CHAIN];

  chain->band_rows[chain->last] = last_rows;
  places[chain->last] = OWN_PLACE;
  for (guint step = chain->last; step > 0; step--) {
    const ClikaWindow *window = chain->calls[step].params;
    const ClikaView *map = &chain->calls[step].inputs[0];
    gint64 height = map->shape[CLIKA_ROW_AXIS],
           advance = chain->band_rows[step] * window->stride[0];
    gint64 kept = clika_window_span (window, 0) - window->stride[0];
    gsize band_size = clika_align (MIN (advance + kept, height) * clika_view_get_row_size (map));
    int place = places[step - 1] = kept > 0 ? OWN_PLACE : places[step] == 0;

    chain->band_rows[step - 1] = MIN (advance, height);
    if (place == OWN_PLACE) {
      chain->offsets[step - 1] = size;
      size += band_size;
    } else {
      shared_sizes[place] = MAX (shared_sizes[place], band_size);
    }
  }
  for (guint map = 0; map < chain->last; map++)
    if (places[map] != OWN_PLACE)
      chain->offsets[map] = size + places[map] * shared_sizes[0];
  return chain->offsets[chain->last] = size + shared_sizes[0] + shared_sizes[1];
}

/* Whether each step would still get whole granules from bands of half the height. */
static gboolean
can_halve_bands (const Chain *chain)
{
  for (guint step = 0; step <= chain->last; step++)
    if (chain->steps[step].row_granule > MAX (chain->band_rows[step] / 2, 1))
      return FALSE;
  return TRUE;
}

static Chain
plan_chain (const ClikaStep *steps, const ClikaCall *calls, ClikaRowRange wanted, int team_size)
{
  Chain chain = {steps, calls, .last = steps->chain_length - 1};
  const ClikaView *output = &calls[chain.last].outputs[0];

  chain.rows = (ClikaRowRange){wanted.first, MIN (wanted.end, output->shape[CLIKA_ROW_AXIS])};

  /* The rest of the cache is for the weights, and the input and output that stream through it. */
  gsize room = (gsize) clika_cpu_get_cache_size () * 3 / 4;
  for (gint64 rows = CLIKA_MAX_BAND_ROWS;
       lay_out_bands (&chain, rows) > room && rows > 1 && can_halve_bands (&chain);)
    rows /= 2;
  chain.strips =
      output->shape[0] % team_size == 0 ? 1 : MIN (team_size, chain.rows.end - chain.rows.first);
  return chain;
}

static void
narrow_to_band (const Walk *walk, ClikaView *view, guint map, ClikaRowRange rows)
{
  view->data = walk->scratch ? walk->scratch + walk->chain->offsets[map] : NULL;
  clika_view_take_rows (view, 0, rows, walk->held[map].first);
}

static void
run_alone (G_GNUC_UNUSED ClikaTeam *team, ClikaTask task, const void *args, ptrdiff_t n_tasks)
{
  for (ptrdiff_t i = 0; i < n_tasks; i++)
    task (args, i, 0);
}

static void produce_band (Walk *walk, guint step, ClikaRowRange rows);

/* At the top of a strip, a step is asked for more rows than later. Making them in one call would
 * take larger bands in all the steps before it. */
static void
produce (Walk *walk, guint step, ClikaRowRange rows)
{
  gint64 band_rows = walk->chain->band_rows[step];

  for (gint64 row = rows.first; row < rows.end; row += band_rows)
    produce_band (walk, step, (ClikaRowRange){row, MIN (row + band_rows, rows.end)});
}

/* Has the band of an inner map hold @rows, keeping those that it has. */
static void
fill_band (Walk *walk, guint map, ClikaRowRange rows)
{
  ClikaRowRange *held = &walk->held[map];
  gsize row_size = clika_view_get_row_size (&walk->chain->calls[map].outputs[0]);
  gint64 kept = MAX (held->end - rows.first, 0);

  if (walk->scratch && kept > 0) {
    char *band = walk->scratch + walk->chain->offsets[map];
    memmove (band, band + (rows.first - held->first) * row_size, kept * row_size);
  }
  *held = rows;
  produce (walk, map, (ClikaRowRange){rows.first + kept, rows.end});
}

static void
produce_band (Walk *walk, guint step, ClikaRowRange rows)
{
  const Chain *chain = walk->chain;
  ClikaTeam alone = {1, run_alone};
  ClikaBand band;

  clika_band_init (&band, &chain->steps[step], &chain->calls[step], walk->image, rows);
  if (step > 0) {
    const ClikaRowRange read = clika_call_get_rows_read (&chain->calls[step], rows);

    fill_band (walk, step - 1, read);
    narrow_to_band (walk, &band.inputs[0], step - 1, read);
  }
  if (step < chain->last)
    narrow_to_band (walk, &band.output, step, rows);

  band.call.team = &alone;
  if (walk->scratch) {
    band.call.scratch = walk->scratch + chain->offsets[chain->last];
    chain->steps[step].run (&band.call, NULL);
  } else {
    gsize size = chain->steps[step].node->kernel->scratch_size (&band.call, 1);
    walk->kernel_scratch_size = MAX (walk->kernel_scratch_size, size);
  }
}

static void
walk_strip (Walk *walk, gint64 strip)
{
  const Chain *chain = walk->chain;
  gint64 top = chain->rows.first, height = chain->rows.end - top;

  produce (walk, chain->last,
           (ClikaRowRange){top + height * strip / chain->strips,
                           top + height * (strip + 1) / chain->strips});
}

gsize
clika_chain_get_scratch_size (const ClikaStep *steps, const ClikaCall *calls, ClikaRowRange rows,
                              int team_size)
{
  gsize largest = 0;

  /* The bands depend on how many members a run gets. */
  for (int size = 1; size <= team_size; size++) {
    Chain chain = plan_chain (steps, calls, rows, size);
    for (gint64 strip = 0; strip < chain.strips; strip++) {
      Walk walk = {.chain = &chain};
      walk_strip (&walk, strip);
      largest = MAX (largest, chain.offsets[chain.last] + clika_align (walk.kernel_scratch_size));
    }
  }
  return largest;
}

typedef struct {
  Chain chain;
  gsize member_scratch_size;
} Job;

static void
run_strip (const void *args, ptrdiff_t task, int member)
{
  const Job *job = args;
  Walk walk = {&job->chain, task / job->chain.strips,
               .scratch = clika_scratch_of_member (job->chain.calls->scratch,
                                                   (ptrdiff_t) job->member_scratch_size, member)};

  walk_strip (&walk, task % job->chain.strips);
}

void
clika_chain_run (const ClikaStep *steps, const ClikaCall *calls, ClikaRowRange rows,
                 gsize member_scratch_size, ClikaTeam *team)
{
  Job job = {plan_chain (steps, calls, rows, team->size), member_scratch_size};

  team->run (team, run_strip, &job, calls->outputs[0].shape[0] * job.chain.strips);
}
