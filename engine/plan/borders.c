#include "engine/plan/borders.h"

#include <string.h>

#include "engine/operators/match.h"
#include "engine/operators/operator.h"
#include "engine/plan/chain.h"

/* Rows are computed in whole tiles of Winograd's. */
#define TILE 4

/* How a view parts its storage into rows. Views that differ only in their channels or columns have
 * the same. */
typedef struct {
  gint64 images, height, stride, top;
} Grid;

/* What is known of a storage, as the steps go by. */
typedef struct {
  Grid grid; /* of the first map that was written to it; until then its height is 0 */
  ClikaRowRange varying;
  ClikaRowRange read; /* by the steps that come later */
} Contents;

/* What a step, or the chain that it begins, does for its last output. */
typedef struct {
  gboolean is_partial;
  ClikaRowRange computed, needed;
  gsize offset; /* of the needed rows that are not computed, among those saved */
} Share;

struct ClikaBorders {
  struct {
    gint32 top, bottom; /* of the rows that are not border */
    float fill[3];
  } key;
  gboolean is_planned, is_saved;
  Share *shares;
  Contents *contents;
  char *saved;
  gsize room;
};

ClikaBorders *
clika_borders_new (const ClikaPlan *plan)
{
  ClikaBorders *borders = g_new0 (ClikaBorders, 1);

  borders->shares = g_new0 (Share, plan->steps->len);
  borders->contents = g_new (Contents, plan->storages->len);
  return borders;
}

void
clika_borders_free (ClikaBorders *borders)
{
  g_free (borders->saved);
  g_free (borders->contents);
  g_free (borders->shares);
  g_free (borders);
}

static const ClikaStep *
get_step (const ClikaExecution *execution, guint index)
{
  return clika_plan_get_step (execution->plan, index);
}

static ClikaRowRange
join (ClikaRowRange a, ClikaRowRange b)
{
  if (a.first >= a.end || b.first >= b.end)
    return a.first < a.end ? a : b;
  return (ClikaRowRange){MIN (a.first, b.first), MAX (a.end, b.end)};
}

/* Operand @index counts the outputs after the inputs. */
static Contents *
get_contents (const ClikaExecution *execution, guint step, guint index)
{
  const ClikaValue *operand = clika_node_get_operand (get_step (execution, step)->node, index);

  return &execution->borders->contents[operand->layout.storage->index];
}

/* Its height is 0 unless the operand is a map. */
static Grid
find_grid (const ClikaExecution *execution, guint step, guint index)
{
  const ClikaCall *call = &execution->calls[step];
  const ClikaView *view = &call->inputs[index];
  const ClikaValue *operand = clika_node_get_operand (get_step (execution, step)->node, index);

  if (view->rank != 4 || view->strides[CLIKA_ROW_AXIS] == 0)
    return (Grid){0};
  return (Grid){view->shape[0], view->shape[CLIKA_ROW_AXIS], view->strides[CLIKA_ROW_AXIS],
                clika_dim_evaluate (operand->layout.offset, call->dim_values) /
                    view->strides[CLIKA_ROW_AXIS]};
}

/* Whether the operand's rows are those that its storage's contents speak of. The images count too,
 * since the rows that are saved of the first stand for those of all. */
static gboolean
has_same_rows (const ClikaExecution *execution, guint step, guint index)
{
  const Grid grid = find_grid (execution, step, index);

  return grid.height > 0 &&
         memcmp (&grid, &get_contents (execution, step, index)->grid, sizeof grid) == 0;
}

static ClikaRowRange
get_varying (const ClikaExecution *execution, guint step, guint index)
{
  return has_same_rows (execution, step, index) ? get_contents (execution, step, index)->varying
                                                : CLIKA_ALL_ROWS;
}

static void
note_writing (const ClikaExecution *execution, guint step, guint index, ClikaRowRange varying)
{
  Contents *contents = get_contents (execution, step, index);

  if (contents->grid.height == 0)
    contents->grid = find_grid (execution, step, index);
  contents->varying =
      join (contents->varying, has_same_rows (execution, step, index) ? varying : CLIKA_ALL_ROWS);
}

static void
note_reading (const ClikaExecution *execution, guint step, guint index, ClikaRowRange rows)
{
  Contents *contents = get_contents (execution, step, index);

  contents->read =
      join (contents->read, has_same_rows (execution, step, index) ? rows : CLIKA_ALL_ROWS);
}

static gboolean
takes_rows (const ClikaExecution *execution, guint step)
{
  const ClikaStep *layer = get_step (execution, step);

  return layer->takes_rows && layer->node->n_outputs == 1 && !layer->screen.level;
}

/* The rows of a step's outputs that depend on the picture. */
static ClikaRowRange
find_varying (const ClikaExecution *execution, guint step)
{
  const ClikaNode *node = get_step (execution, step)->node;
  const ClikaCall *call = &execution->calls[step];
  ClikaRowRange varying = {0};

  if (clika_node_is (node, "clika.FrameToInput") &&
      !execution->plan->feeds[execution->plan->picture_slot].picture.channels_last)
    return (ClikaRowRange){execution->borders->key.top, execution->borders->key.bottom};
  if (!takes_rows (execution, step))
    return CLIKA_ALL_ROWS;

  const ClikaRowRange source = get_varying (execution, step, 0);
  for (gint64 y = 0; y < call->outputs[0].shape[CLIKA_ROW_AXIS]; y++) {
    const ClikaRowRange read = clika_call_get_rows_read (call, (ClikaRowRange){y, y + 1});

    if (read.first < source.end && read.end > source.first)
      varying = join (varying, (ClikaRowRange){y, y + 1});
  }
  for (guint i = 1; i < call->n_inputs; i++)
    if (call->inputs[i].type && !node->inputs[i]->constant)
      varying = join (varying, i == CLIKA_CONV_RESIDUAL && clika_call_has_residual (call)
                                   ? get_varying (execution, step, i)
                                   : CLIKA_ALL_ROWS);
  return varying;
}

static guint
get_last (const ClikaExecution *execution, guint step)
{
  return step + get_step (execution, step)->chain_length - 1;
}

static gboolean
has_scratch_for (const ClikaExecution *execution, guint step, ClikaRowRange rows)
{
  const ClikaStep *first = get_step (execution, step);
  const int threads = (int) execution->plan->context->threads;

  return first->chain_length > 1
             ? clika_chain_get_scratch_size (first, &execution->calls[step], rows, threads) <=
                   execution->chain_scratch_size
             : clika_band_get_scratch_size (first, &execution->calls[step], rows, threads) <=
                   execution->scratch_size;
}

static void
plan_forwards (const ClikaExecution *execution)
{
  for (guint step = 0, first = 0; step < execution->plan->steps->len; step++) {
    const ClikaCall *call = &execution->calls[step];
    const ClikaRowRange varying = find_varying (execution, step);

    for (guint i = call->n_inputs; i < call->n_inputs + call->n_outputs; i++)
      if (call->inputs[i].type)
        note_writing (execution, step, i, varying);
    first = get_step (execution, step)->chain_length > 0 ? step : first;
    if (step < get_last (execution, first) || !takes_rows (execution, step))
      continue;

    const gint64 height = call->outputs[0].shape[CLIKA_ROW_AXIS], top = varying.first / TILE * TILE;
    const ClikaRowRange rows = {top, MIN ((varying.end + TILE - 1) / TILE * TILE, height)};
    execution->borders->shares[first] =
        (Share){.is_partial = rows.first < rows.end && rows.end - rows.first < height &&
                              has_scratch_for (execution, first, rows),
                .computed = rows};
  }
}

/* Returns the bytes to save. */
static gsize
plan_backwards (const ClikaExecution *execution)
{
  gsize size = 0;

  for (guint first = execution->plan->steps->len; first-- > 0;) {
    if (get_step (execution, first)->chain_length == 0)
      continue;
    Share *share = &execution->borders->shares[first];
    const guint last = get_last (execution, first);
    ClikaRowRange rows = share->computed;

    if (share->is_partial) {
      const ClikaCall *call = &execution->calls[last];
      const Contents *contents = get_contents (execution, last, call->n_inputs);
      const gboolean stays_inside =
          get_step (execution, last)->node->outputs[0]->layout.storage->kind == CLIKA_STORAGE_ARENA;

      share->needed = join (rows, stays_inside && has_same_rows (execution, last, call->n_inputs)
                                      ? contents->read
                                      : CLIKA_ALL_ROWS);
      share->needed.end = MIN (share->needed.end, call->outputs[0].shape[CLIKA_ROW_AXIS]);
      share->offset = size;
      size += (rows.first - share->needed.first + share->needed.end - rows.end) *
              clika_view_get_row_size (call->outputs);
    }
    for (guint step = last + 1; step-- > first;) {
      const ClikaCall *call = &execution->calls[step];

      for (guint i = 1; i < call->n_inputs; i++)
        if (call->inputs[i].type)
          note_reading (execution, step, i, share->is_partial ? rows : CLIKA_ALL_ROWS);
      rows = share->is_partial ? clika_call_get_rows_read (call, rows) : CLIKA_ALL_ROWS;
      if (clika_call_input (call, 0))
        note_reading (execution, step, 0, rows);
    }
  }
  return size;
}

static gboolean
plan (const ClikaExecution *execution)
{
  ClikaBorders *borders = execution->borders;

  memset (borders->shares, 0, execution->plan->steps->len * sizeof (Share));
  memset (borders->contents, 0, execution->plan->storages->len * sizeof (Contents));
  plan_forwards (execution);

  const gsize size = plan_backwards (execution);
  if (size > borders->room) {
    g_free (borders->saved);
    borders->saved = g_try_malloc (size);
    borders->room = borders->saved ? size : 0;
  }
  return size <= borders->room;
}

void
clika_borders_begin (ClikaExecution *execution, const ClikaRun *run)
{
  const ClikaFrameSampling *samplings = clika_run_get_samplings (execution->plan, run);
  const gint64 n_images = clika_tensor_get_shape (run->inputs[execution->plan->picture_slot])[0];
  ClikaBorders *borders = execution->borders;
  __typeof__ (borders->key) key = {.top = G_MAXINT32};
  gboolean fills_agree = TRUE;

  memcpy (key.fill, samplings->fill, sizeof key.fill);
  for (const ClikaFrameSampling *image = samplings; image < samplings + n_images; image++) {
    key.top = MIN (key.top, image->top);
    key.bottom = MAX (key.bottom, image->top + image->height);
    for (gsize i = 0; i < G_N_ELEMENTS (key.fill); i++)
      fills_agree &= image->fill[i] == key.fill[i] && key.fill[i] == borders->key.fill[i];
  }

  /* Borders that come only once, as those of regions do, are not worth saving. */
  const gboolean same = fills_agree && execution->has_run && key.top == borders->key.top &&
                        key.bottom == borders->key.bottom;
  borders->key = key;
  borders->is_saved = same && borders->is_planned;
  borders->is_planned = same && (borders->is_planned || plan (execution));
}

/* Between the output of the first image, and the saved rows. Restoring fills every image. */
static void
copy_rows (const ClikaExecution *execution, guint step, gboolean restoring)
{
  const Share *share = &execution->borders->shares[step];
  const ClikaView *output = execution->calls[get_last (execution, step)].outputs;
  const ClikaRowRange parts[] = {{share->needed.first, share->computed.first},
                                 {share->computed.end, share->needed.end}};
  const gsize element = clika_type_size (output->type), pixel = output->shape[1] * element;
  /* Pixels that lie side by side go as one piece. */
  const gint64 n_pieces = output->strides[3] == output->shape[1] ? 1 : output->shape[3];
  const gsize size = pixel * output->shape[3] / n_pieces;

  for (gint64 image = 0; image < (restoring ? output->shape[0] : 1); image++) {
    char *saved = execution->borders->saved + share->offset;

    for (const ClikaRowRange *part = parts; part < parts + G_N_ELEMENTS (parts); part++) {
      for (gint64 y = part->first; y < part->end; y++) {
        char *row = (char *) output->data +
                    (image * output->strides[0] + y * output->strides[CLIKA_ROW_AXIS]) * element;

        for (gint64 x = 0; x < n_pieces; x++, saved += size, row += output->strides[3] * element)
          memcpy (restoring ? row : saved, restoring ? saved : row, size);
      }
    }
  }
}

gboolean
clika_borders_run_step (ClikaExecution *execution, guint step, const ClikaRun *run)
{
  const Share *share = &execution->borders->shares[step];
  const ClikaStep *first = get_step (execution, step);
  const ClikaCall *call = &execution->calls[step];

  if (!execution->borders->is_saved || !share->is_partial)
    return FALSE;
  if (first->chain_length > 1)
    clika_chain_run (first, call, share->computed, execution->chain_scratch_size, run->team);
  for (gint64 image = 0; first->chain_length == 1 && image < call->outputs[0].shape[0]; image++)
    clika_band_run (first, call, image, share->computed, run->team);
  copy_rows (execution, step, TRUE);
  return TRUE;
}

void
clika_borders_save (ClikaExecution *execution, guint step)
{
  if (execution->borders->is_planned && execution->borders->shares[step].is_partial)
    copy_rows (execution, step, FALSE);
}
