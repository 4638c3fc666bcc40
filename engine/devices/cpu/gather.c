/* The gathers and ScatterElements, for any type. A gather's indices become offsets first, which
 * checks them, and the team then only moves elements. */
#include "engine/devices/cpu/cpu.h"
#include "engine/devices/cpu/operands.h"
#include "engine/operators/index.h"
#include "engine/operators/join.h"
#include "engine/operators/plain.h"
#include "kernels/cpu/share.h"

/* The elements that repay setting up a copy. */
#define MIN_SLICE 64

/* Each block of the data gives @count runs of @size bytes, from its @offsets in runs. */
typedef struct {
  char *to;
  const char *from;
  const gint64 *offsets;
  gint64 count, size, block_size;
} Moves;

static inline void
move_runs (char *to, const char *from, const gint64 *offsets, gint64 count, gint64 size)
{
  for (gint64 i = 0; i < count; i++)
    memcpy (to + i * size, from + offsets[i] * size, size);
}

static void
move_range (const void *args, ptrdiff_t begin, ptrdiff_t end, G_GNUC_UNUSED int member)
{
  const Moves *moves = args;

  for (gint64 count; begin < end; begin += count) {
    const gint64 *offsets = moves->offsets + begin % moves->count;
    const char *from = moves->from + begin / moves->count * moves->block_size;
    char *to = moves->to + begin * moves->size;

    count = MIN (end - begin, moves->count - begin % moves->count);
    if (moves->size == 4)
      move_runs (to, from, offsets, count, 4);
    else if (moves->size == 8)
      move_runs (to, from, offsets, count, 8);
    else
      move_runs (to, from, offsets, count, moves->size);
  }
}

/* The scratch memory holds @count offsets, of runs of @length elements. The result takes them from
 * each of as many equal blocks of the data as it has room for. */
static gboolean
move (const ClikaCall *call, gint64 count, gint64 length)
{
  gint64 size = (gint64) clika_type_size (call->outputs->type);
  gint64 n_runs = clika_view_count (call->outputs) / length;
  Moves moves = {call->outputs->data, call->inputs->data,
                 call->scratch,       count,
                 length * size,       clika_view_count (call->inputs) / (n_runs / count) * size};

  clika_share (call->team, move_range, &moves, n_runs, 8 + 2 * length);
  return TRUE;
}

static inline gboolean
read_index (const ClikaCall *call, gint64 at, gint64 size, gint64 *index, GError **error)
{
  *index = clika_get_int (&call->inputs[1], at);
  return (*index >= 0 && *index < size) || clika_index_resolve (index, size, error);
}

static gboolean
run_gather (const ClikaCall *call, GError **error)
{
  guint axis = ((const ClikaAxisParams *) call->params)->axis;
  const ClikaView *data = call->inputs;
  gint64 *offsets = call->scratch, count = clika_view_count (&call->inputs[1]);

  for (gint64 i = 0; i < count; i++)
    if (!read_index (call, i, data->shape[axis], &offsets[i], error))
      return FALSE;
  return move (call, count, clika_view_product (data, axis + 1, data->rank));
}

static gboolean
run_elements (const ClikaCall *call, GError **error)
{
  guint axis = ((const ClikaAxisParams *) call->params)->axis;
  ClikaView rows = call->inputs[1];
  gint64 *offsets = call->scratch, width = rows.shape[--rows.rank],
         size = call->inputs->shape[axis];
  gint64 step = clika_view_product (call->inputs, axis + 1, call->inputs->rank);

  for (guint i = 0; i < rows.rank; i++)
    rows.strides[i] = i == axis ? 0 : call->inputs->strides[i];
  CLIKA_FOR_EACH (row, &rows) {
    gint64 first = clika_broadcast_offset (&rows, row.index, rows.rank);

    for (gint64 x = 0, at = row.flat * width; x < width; x++, at++) {
      if (!read_index (call, at, size, &offsets[at], error))
        return FALSE;
      offsets[at] = first + offsets[at] * step + (axis == rows.rank ? 0 : x);
    }
  }
  return move (call, clika_view_count (call->outputs), 1);
}

static void
note_slice (const ClikaCall *call, gint64 in_data, gint64 in_slices, G_GNUC_UNUSED gint64 length)
{
  ((gint64 *) call->scratch)[in_slices] = in_data;
}

static gboolean
run_slices (const ClikaCall *call, GError **error)
{
  const ClikaView *indices = &call->inputs[1];
  gint64 count = clika_view_product (indices, 0, indices->rank - 1);

  return clika_tuples_visit (call, call->params, note_slice, error) &&
         move (call, count, clika_view_count (call->outputs) / count);
}

static gboolean
supports_scatter (const ClikaNode *node)
{
  guint reduction = ((const ClikaScatterParams *) node->params)->reduction;

  return reduction == CLIKA_SCATTER_REPLACE ||
         (reduction == CLIKA_SCATTER_ADD && node->inputs[0]->type == CLIKA_TYPE_FLOAT32);
}

/* Whether the indices were expanded from a vector along @axis, as for x[indices] = updates. */
static gboolean
picks_slices (const ClikaView *indices, guint axis)
{
  for (guint i = 0; i < indices->rank; i++)
    if (i != axis && indices->shape[i] > 1 && indices->strides[i] != 0)
      return FALSE;
  return clika_view_count (indices) >= MIN_SLICE * MAX (indices->shape[axis], 1);
}

static gboolean
scatter_slices (const ClikaCall *call, guint axis, GError **error)
{
  const ClikaView *indices = &call->inputs[1], *output = call->outputs;
  ClikaView from = call->inputs[2], to = *output;
  gint64 at[CLIKA_MAX_RANK] = {0};

  from.shape[axis] = 1;
  memcpy (to.shape, from.shape, sizeof to.shape);
  for (gint64 i = 0; i < indices->shape[axis]; i++) {
    at[axis] = i;
    from.data = clika_view_at (&call->inputs[2], at);
    if (!read_index (call, i * indices->strides[axis], output->shape[axis], &at[axis], error))
      return FALSE;
    to.data = clika_view_at (output, at);
    clika_cpu_copy_view (call, &to, &from);
  }
  return TRUE;
}

static gboolean
scatter_singly (const ClikaCall *call, guint axis, gboolean adds, GError **error)
{
  ClikaView views[] = {call->inputs[1], call->inputs[2], call->outputs[0]};
  gint64 size = (gint64) clika_type_size (views[2].type), step = views[2].strides[axis];

  memcpy (views[2].shape, views[0].shape, sizeof views[2].shape);
  views[2].strides[axis] = 0;
  clika_views_simplify (views, G_N_ELEMENTS (views));

  guint last = --views[0].rank;
  CLIKA_FOR_EACH (row, &views[0]) {
    gint64 first = clika_broadcast_offset (&views[0], row.index, last), index;
    const char *from = clika_view_at (&views[1], row.index);
    char *target = clika_view_at (&views[2], row.index);

    for (gint64 x = 0; x < views[0].shape[last]; x++, from += views[1].strides[last] * size) {
      if (!read_index (call, first + x * views[0].strides[last], call->outputs->shape[axis], &index,
                       error))
        return FALSE;

      char *to = target + (x * views[2].strides[last] + index * step) * size;
      if (adds)
        *(float *) to += *(const float *) from;
      else if (size == 4)
        memcpy (to, from, 4);
      else
        memcpy (to, from, size);
    }
  }
  return TRUE;
}

static gboolean
run_scatter (const ClikaCall *call, GError **error)
{
  const ClikaScatterParams *params = call->params;
  gboolean adds = params->reduction == CLIKA_SCATTER_ADD;

  clika_cpu_copy_view (call, call->outputs, call->inputs);
  return !adds && picks_slices (&call->inputs[1], params->axis)
             ? scatter_slices (call, params->axis, error)
             : scatter_singly (call, params->axis, adds, error);
}

static gsize
size_for_indices (const ClikaCall *call, G_GNUC_UNUSED int team_size)
{
  return clika_view_count (&call->inputs[1]) * sizeof (gint64);
}

static gsize
size_for_tuples (const ClikaCall *call, G_GNUC_UNUSED int team_size)
{
  return clika_view_product (&call->inputs[1], 0, call->inputs[1].rank - 1) * sizeof (gint64);
}

#define KERNEL(name, size, function)                                                           \
  {                                                                                            \
    .op = (name), .label = "gather", .input_rule = clika_inputs_dense, .scratch_size = (size), \
    .run = (function),                                                                         \
  }
#define SCATTER(name)                                                \
  {                                                                  \
    .op = (name), .label = "scatter", .supports = supports_scatter,  \
    .input_rule = clika_inputs_any, .output_rule = CLIKA_LAYOUT_ANY, \
    .prepare = clika_cpu_prepare_plain, .run = run_scatter,          \
  }

const ClikaKernel clika_cpu_gather_kernels[] = {
    KERNEL ("Gather", size_for_indices, run_gather),
    KERNEL ("GatherElements", size_for_indices, run_elements),
    KERNEL ("GatherND", size_for_tuples, run_slices),
    SCATTER ("Scatter"),
    SCATTER ("ScatterElements"),
    {0},
};
