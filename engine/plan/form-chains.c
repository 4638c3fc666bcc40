/* Finds the runs of steps that are worth running as a chain. */
#include "engine/operators/match.h"
#include "engine/operators/window.h"
#include "engine/plan/chain.h"
#include "engine/plan/execution.h"
#include "kernels/cpu/cache.h"

/* Each member of a team recomputes the rows around its strip, so strips must be much taller. */
#define MIN_ROWS_FOR_EACH_OVERLAP 4
/* Tiles of rows leave some of them unused at the top of a strip, and their bands outgrow the cache.
 * A map of this many caches makes up for that, and for more weights. */
#define HUGE_MAP_CACHES 8

static gint64
count_bytes (const ClikaValue *value)
{
  return clika_shape_product (&value->shape, 0, value->shape.rank).hint * (gint64) sizeof (float);
}

static gint64
count_constant_bytes (const ClikaNode *node)
{
  gint64 bytes = 0;
  for (guint i = 0; i < node->n_inputs; i++)
    bytes += node->inputs[i] && node->inputs[i]->constant ? count_bytes (node->inputs[i]) : 0;
  return bytes;
}

static gboolean
takes_bands (const ClikaStep *step)
{
  return step->row_granule > 0 && CLIKA_MAX_BAND_ROWS % step->row_granule == 0;
}

/* How many caches one image of the step's output would fill. */
static double
count_caches (const ClikaStep *step)
{
  const ClikaValue *map = step->node->outputs[0];

  return (double) count_bytes (map) / (double) MAX (map->shape.dims[0].hint, 1) /
         (double) clika_cpu_get_cache_size ();
}

static gboolean
is_worth_linking (const ClikaStep *step, const ClikaStep *next)
{
  const ClikaValue *map = step->node->outputs[0];
  const gboolean has_tiles = step->row_granule > 1 || next->row_granule > 1;

  return takes_bands (next) && clika_value_sole_user (map) == next->node &&
         next->node->inputs[0] == map && map->layout.storage->owner == map &&
         count_caches (step) > (has_tiles ? HUGE_MAP_CACHES : 1) && clika_step_fits_bands (step) &&
         clika_step_fits_bands (next);
}

/* For a chain that is too long. The map at the cut goes through memory, so it should be small. */
static guint
find_cut (const ClikaStep *steps, guint longest)
{
  guint length = longest;

  for (guint other = longest - 1; other > 1; other--)
    if (count_bytes (steps[other - 1].node->outputs[0]) <
        count_bytes (steps[length - 1].node->outputs[0]))
      length = other;
  return length;
}

static guint
measure_chain (const ClikaPlan *plan, const ClikaStep *steps, guint n_steps)
{
  gint64 cache = clika_cpu_get_cache_size ();
  gint64 weights = count_constant_bytes (steps[0].node), overlap = 0;
  guint length = 1;

  for (; length < n_steps; length++) {
    const ClikaNode *next = steps[length].node;
    if (!is_worth_linking (&steps[length - 1], &steps[length]))
      break;

    const ClikaWindow *window = next->params;
    gint64 extra = MAX (clika_window_span (window, 0) - window->stride[0], 0);
    weights += count_constant_bytes (next);
    overlap += extra + steps[length - 1].row_granule - 1;
    if (length == CLIKA_MAX_CHAIN ||
        weights > cache / (count_caches (&steps[length - 1]) > HUGE_MAP_CACHES ? 3 : 8) ||
        next->inputs[0]->shape.dims[2].hint <
            overlap * MIN_ROWS_FOR_EACH_OVERLAP * plan->context->threads)
      return find_cut (steps, length);
  }
  return length;
}

void
clika_plan_form_chains (ClikaPlan *plan)
{
  ClikaStep *steps = (ClikaStep *) plan->steps->data;

  for (guint first = 0, length; first < plan->steps->len; first += length) {
    length = steps[first].chain_length =
        takes_bands (&steps[first]) ? measure_chain (plan, &steps[first], plan->steps->len - first)
                                    : 1;

    /* All of the chain's inputs are read until its last step is done. */
    for (guint s = first, last = first + length - 1; s < last; s++) {
      const ClikaNode *node = steps[s].node;
      node->outputs[0]->layout.storage->kind = CLIKA_STORAGE_BANDS;
      for (guint i = 0; i < node->n_inputs; i++) {
        const ClikaValue *input = clika_node_get_operand (node, i);
        if (input)
          input->layout.storage->last = MAX (input->layout.storage->last, last);
      }
    }
  }
}
