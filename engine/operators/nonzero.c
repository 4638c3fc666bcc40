#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

static gboolean
infer_nonzero (ClikaNode *node, GError **error G_GNUC_UNUSED)
{
  const ClikaShape *shape = &node->inputs[0]->shape;
  ClikaShape bound = {2, {clika_dim (shape->rank), clika_shape_product (shape, 0, shape->rank)}};

  clika_rule_set_bounded_output (node, 0, CLIKA_TYPE_INT64, &bound, 1);
  return TRUE;
}

/* The first element from @start on that is not zero, or @count. */
static gint64
find_next (const ClikaView *input, gint64 start, gint64 count)
{
  if (clika_type_size (input->type) == 1)
    while (start < count && ((const guint8 *) input->data)[start] == 0)
      start++;
  else
    while (start < count && clika_get_float (input, start) == 0)
      start++;
  return start;
}

static gboolean
run_nonzero (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaView *input = call->inputs;
  gint64 *positions = call->outputs->data, count = clika_view_count (input), found = 0;

  for (gint64 at = find_next (input, 0, count); at < count; at = find_next (input, at + 1, count)) {
    if (input->rank > 0)
      positions[found] = at;
    found++;
  }

  /* The first row holds what is left of each offset. */
  for (guint axis = input->rank; axis-- > 1;)
    for (gint64 i = 0; i < found; i++) {
      positions[axis * found + i] = positions[i] % input->shape[axis];
      positions[i] /= input->shape[axis];
    }
  clika_call_report_size (call, found);
  return TRUE;
}

const ClikaOperator clika_nonzero_operators[] = {
    {CLIKA_SCHEMA ("NonZero", 1, 1, 1), .tags = CLIKA_OPERATOR_DATA_SIZED, .infer = infer_nonzero,
     .reference = run_nonzero},
    {0},
};
