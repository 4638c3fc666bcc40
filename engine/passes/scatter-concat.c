/* A ScatterND into a constant box, which is how PyTorch exports cache[a:b] = x, becomes a Concat of
 * the update and what stays around it. A Slice of a Concat reads the part that it lies in. So a
 * series of updates to one cache copies each element once, or has it produced in its place. */
#include "engine/operators/index.h"
#include "engine/operators/join.h"
#include "engine/operators/rule.h"
#include "engine/operators/slice.h"
#include "engine/passes/rewrite.h"

/* It keeps the pass linear. A Concat of more parts is sliced as a whole. */
#define MAX_PARTS 32

/* The Concat that makes @value, if it is cheap to look into. Otherwise NULL. */
static const ClikaNode *
match_concat (const ClikaValue *value, guint *axis)
{
  const ClikaNode *concat = value->producer;

  if (!clika_node_is (concat, "Concat") || concat->n_inputs > MAX_PARTS)
    return NULL;
  *axis = ((const ClikaAxisParams *) concat->params)->axis;
  for (guint i = 0; i < concat->n_inputs; i++)
    if (concat->inputs[i]->shape.dims[*axis].expression)
      return NULL;
  return concat;
}

/* Adds to @parts what makes up positions @start to @end - 1 of @value. */
static void
add_parts (ClikaGraph *graph, ClikaNode *next, ClikaValue *value, guint axis, gint64 start,
           gint64 end, GPtrArray *parts)
{
  guint joined_axis = 0;
  const ClikaNode *concat = match_concat (value, &joined_axis);
  gboolean looks_inside = concat && joined_axis == axis;

  for (guint i = 0; i < (looks_inside ? concat->n_inputs : 1); i++) {
    ClikaValue *part = looks_inside ? concat->inputs[i] : value;
    gint64 size = part->shape.dims[axis].hint, from = MAX (start, 0), to = MIN (end, size);

    if (from < to)
      g_ptr_array_add (parts, to - from == size ? part
                                                : clika_graph_insert_slice (graph, next, part, axis,
                                                                            clika_dim (from),
                                                                            clika_dim (to - from)));
    start -= size;
    end -= size;
  }
}

static ClikaValue *
join (ClikaGraph *graph, ClikaNode *next, const GPtrArray *parts, guint axis,
      const ClikaValue *like)
{
  if (parts->len == 1)
    return parts->pdata[0];

  ClikaNode *concat =
      clika_graph_insert (graph, next, next->name, "Concat", parts->pdata[0], NULL, like);
  for (guint i = 1; i < parts->len; i++)
    clika_node_set_input (concat, i, parts->pdata[i]);
  ((ClikaAxisParams *) concat->params)->axis = axis;
  return concat->outputs[0];
}

typedef struct {
  guint rank;
  gint64 start[CLIKA_MAX_RANK], size[CLIKA_MAX_RANK];
} Box;

/* Whether the indices list the positions of a box in the data, in row-major order. */
static gboolean
find_box (const ClikaNode *scatter, Box *box)
{
  const ClikaValue *data = scatter->inputs[0], *indices = scatter->inputs[1];
  gint64 count = clika_value_count (indices), at[CLIKA_MAX_RANK] = {0}, next = 0;

  if (count == 0)
    return FALSE;
  box->rank = indices->shape.dims[indices->shape.rank - 1].hint;
  for (guint axis = 0; axis < box->rank; axis++) {
    gint64 first = clika_value_element (indices, axis).hint;
    gint64 last = clika_value_element (indices, count - box->rank + axis).hint;

    if (data->shape.dims[axis].expression || first < 0 || last < first ||
        last >= data->shape.dims[axis].hint)
      return FALSE;
    box->start[axis] = first;
    box->size[axis] = last - first + 1;
  }
  do {
    for (guint axis = 0; axis < box->rank; axis++)
      if (next == count ||
          clika_value_element (indices, next++).hint != box->start[axis] + at[axis])
        return FALSE;
  } while (clika_index_next (at, box->size, box->rank));
  return next == count;
}

/* @data with the box replaced, given that they have the same extent before @axis. */
static ClikaValue *
replace_box (ClikaGraph *graph, ClikaNode *scatter, ClikaValue *data, const Box *box, guint axis)
{
  if (axis == box->rank)
    return clika_graph_insert (graph, scatter, scatter->name, "Reshape", scatter->inputs[2], NULL,
                               data)
        ->outputs[0];

  g_autoptr (GPtrArray) parts = g_ptr_array_new ();
  gint64 start = box->start[axis], end = start + box->size[axis],
         size = data->shape.dims[axis].hint;
  ClikaValue *inside =
      box->size[axis] == size
          ? data
          : clika_graph_insert_slice (graph, scatter, data, axis, clika_dim (start),
                                      clika_dim (box->size[axis]));

  if (inside != data)
    add_parts (graph, scatter, data, axis, 0, start, parts);
  g_ptr_array_add (parts, replace_box (graph, scatter, inside, box, axis + 1));
  if (inside != data)
    add_parts (graph, scatter, data, axis, end, size, parts);
  return join (graph, scatter, parts, axis, data);
}

static void
slice_part (ClikaNode *slice)
{
  ClikaSliceParams *params = slice->params;
  guint axis = 0;
  const ClikaNode *concat = match_concat (slice->inputs[0], &axis);
  ClikaDim length = slice->outputs[0]->shape.dims[axis];
  gint64 start = params->start[axis].hint;

  if (!concat || params->step[axis] != 1 || params->start[axis].expression || length.expression)
    return;
  for (guint i = 0; i < concat->n_inputs && start >= 0; i++) {
    gint64 size = concat->inputs[i]->shape.dims[axis].hint;

    if (start + length.hint <= size && !concat->inputs[i]->constant) {
      params->start[axis] = clika_dim (start);
      clika_node_set_input (slice, 0, concat->inputs[i]);
      return;
    }
    start -= size;
  }
}

gboolean
clika_rewrite_scatter_concat (ClikaGraph *graph, ClikaNode *node, G_GNUC_UNUSED GError **error)
{
  Box box = {0};

  if (clika_node_is (node, "Slice"))
    slice_part (node);
  else if (clika_node_is (node, "ScatterND") && node->inputs[1]->constant &&
           ((const ClikaScatterParams *) node->params)->reduction == CLIKA_SCATTER_REPLACE &&
           find_box (node, &box))
    clika_graph_bypass (graph, node, replace_box (graph, node, node->inputs[0], &box, 0));
  return TRUE;
}
