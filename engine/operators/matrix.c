#include "engine/operators/matrix.h"
#include "engine/operators/elementwise.h"
#include "engine/operators/plain.h"
#include "engine/operators/rare-forms.h"
#include "engine/operators/rule.h"

static gboolean
check_depth (const ClikaNode *node, guint a_axis, guint b_axis, GError **error)
{
  const ClikaShape *a = &node->inputs[0]->shape, *b = &node->inputs[1]->shape;

  return clika_dim_equal (a->dims[a_axis], b->dims[b_axis]) ||
         clika_rule_mismatch (a, b, "cannot be multiplied", error);
}

static gboolean
infer_gemm (ClikaNode *node, GError **error)
{
  ClikaGemmParams *params = node->params;
  const ClikaValue *a = node->inputs[0], *b = node->inputs[1], *c = clika_node_input (node, 2);

  params->alpha = clika_attribute_float (node, "alpha", 1);
  params->beta = clika_attribute_float (node, "beta", 1);
  params->transpose_a = clika_attribute_int (node, "transA", 0) != 0;
  params->transpose_b = clika_attribute_int (node, "transB", 0) != 0;
  if (!clika_rule_check_types (node, 0, 3, CLIKA_FLOATS, error) ||
      !clika_rule_check_rank (a, 2, 2, error) || !clika_rule_check_rank (b, 2, 2, error) ||
      !check_depth (node, !params->transpose_a, params->transpose_b, error))
    return FALSE;

  ClikaShape shape = {2, {a->shape.dims[params->transpose_a], b->shape.dims[!params->transpose_b]}};
  clika_rule_set_output (node, 0, a->type, &shape);
  if (c && !clika_rule_check_broadcasts_to (c, &shape, error))
    return FALSE;
  /* Not even a NaN in it counts then. */
  if (c && params->beta == 0)
    clika_node_set_input (node, 2, NULL);
  return TRUE;
}

static gboolean
infer_matmul (ClikaNode *node, GError **error)
{
  const ClikaValue *a = node->inputs[0], *b = node->inputs[1];
  guint a_rank = a->shape.rank, b_rank = b->shape.rank;
  ClikaShape shape = a->shape, b_batch = b->shape;

  if (!clika_rule_check_types (node, 0, 2, CLIKA_NUMBERS, error) ||
      !clika_rule_check_rank (a, 1, CLIKA_MAX_RANK, error) ||
      !clika_rule_check_rank (b, 1, CLIKA_MAX_RANK, error))
    return FALSE;
  shape.rank = MAX (a_rank, 2) - 2;
  b_batch.rank = MAX (b_rank, 2) - 2;
  if (!check_depth (node, a_rank - 1, b_batch.rank, error) ||
      !clika_rule_broadcast (&shape, &b_batch, error))
    return FALSE;
  if (a_rank > 1)
    shape.dims[shape.rank++] = a->shape.dims[a_rank - 2];
  if (b_rank > 1)
    shape.dims[shape.rank++] = b->shape.dims[b_rank - 1];
  clika_rule_set_output (node, 0, a->type, &shape);
  return TRUE;
}

/* A vector of @depth elements of the first input, times a matrix in the second. */
typedef struct {
  gint64 depth, columns;
  gint64 a, a_step;
  gint64 b, b_depth_step, b_column_step;
} RowProduct;

/* Fills output row @row. MatMul has no input 2. */
static void
multiply_floats (const ClikaCall *call, const RowProduct *product, gint64 row, double alpha,
                 double beta)
{
  const ClikaView *a = &call->inputs[0], *b = &call->inputs[1], *c = clika_call_input (call, 2);

  for (gint64 first = 0; first < product->columns; first += CLIKA_SUMS_BLOCK) {
    gint64 length = MIN (product->columns - first, CLIKA_SUMS_BLOCK);
    double sums[CLIKA_SUMS_BLOCK] = {0};

    for (gint64 k = 0; k < product->depth; k++)
      clika_accumulate (sums, 1, clika_get_float (a, product->a + k * product->a_step), b,
                        product->b + k * product->b_depth_step + first * product->b_column_step,
                        product->b_column_step, length);
    for (gint64 i = 0; i < length; i++) {
      gint64 index[] = {row, first + i};
      double added = c ? beta * clika_get_float (c, clika_broadcast_offset (c, index, 2)) : 0;

      clika_set_float (call->outputs, row * product->columns + first + i, alpha * sums[i] + added);
    }
  }
}

static void
multiply_integers (const ClikaCall *call, const RowProduct *product, gint64 row)
{
  for (gint64 column = 0; column < product->columns; column++) {
    guint64 sum = 0;

    for (gint64 k = 0; k < product->depth; k++)
      sum += (guint64) clika_get_int (&call->inputs[0], product->a + k * product->a_step) *
             clika_get_int (&call->inputs[1], product->b + k * product->b_depth_step +
                                                  column * product->b_column_step);
    clika_set_int (call->outputs, row * product->columns + column, (gint64) sum);
  }
}

static gboolean
run_gemm (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaGemmParams *params = call->params;
  const ClikaView *a = &call->inputs[0], *b = &call->inputs[1];
  RowProduct product = {.depth = a->shape[!params->transpose_a],
                        .columns = call->outputs->shape[1],
                        .a_step = a->strides[!params->transpose_a],
                        .b_depth_step = b->strides[params->transpose_b],
                        .b_column_step = b->strides[!params->transpose_b]};

  for (gint64 row = 0; row < call->outputs->shape[0]; row++) {
    product.a = row * a->strides[params->transpose_a];
    multiply_floats (call, &product, row, params->alpha, params->beta);
  }
  return TRUE;
}

static gboolean
run_matmul (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  ClikaView a = call->inputs[0], b = call->inputs[1], batches = call->outputs[0];
  gint64 rows = a.rank > 1 ? a.shape[a.rank - 2] : 1, depth = a.shape[a.rank - 1];
  gint64 columns = b.rank > 1 ? b.shape[b.rank - 1] : 1;

  a.rank = MAX (a.rank, 2) - 2;
  b.rank = MAX (b.rank, 2) - 2;
  batches.rank = MAX (a.rank, b.rank);
  CLIKA_FOR_EACH (batch, &batches)
    for (gint64 row = 0; row < rows; row++) {
      RowProduct product = {.depth = depth,
                            .columns = columns,
                            .a = clika_broadcast_offset (&a, batch.index, batches.rank) +
                                 row * depth,
                            .a_step = 1,
                            .b = clika_broadcast_offset (&b, batch.index, batches.rank),
                            .b_depth_step = columns,
                            .b_column_step = 1};

      if (clika_type_is_float (a.type))
        multiply_floats (call, &product, batch.flat * rows + row, 1, 1);
      else
        multiply_integers (call, &product, batch.flat * rows + row);
    }
  return TRUE;
}

static gboolean
run_fused_matmul (const ClikaCall *call, GError **error)
{
  const ClikaGemmParams *params = call->params;
  const ClikaView *residual = clika_call_input (call, CLIKA_PRODUCT_RESIDUAL);

  if (!run_matmul (call, error))
    return FALSE;
  CLIKA_FOR_EACH (at, call->outputs) {
    double sum = clika_get_float (call->outputs, at.flat);
    double added = residual ? clika_get_float (residual, at.flat) : 0;

    clika_set_float (call->outputs, at.flat, clika_epilogue_apply (&params->epilogue, sum, added));
  }
  return TRUE;
}

static double
count_gemm (const ClikaCall *call)
{
  return 2.0 * (double) clika_view_count (call->inputs) * (double) call->outputs->shape[1];
}

static double
count_matmul (const ClikaCall *call)
{
  return 2.0 * (double) clika_view_count (call->outputs) *
         (double) call->inputs->shape[call->inputs->rank - 1];
}

const ClikaOperator clika_matrix_operators[] = {
    {CLIKA_SCHEMA ("Gemm", 2, 3, 1), .params_size = sizeof (ClikaGemmParams), .infer = infer_gemm,
     .is_composite = clika_gemm_is_rare, .expand = clika_gemm_expand, .reference = run_gemm,
     .count_operations = count_gemm},
    {CLIKA_SCHEMA ("MatMul", 2, 2, 1), .infer = infer_matmul, .reference = run_matmul,
     .count_operations = count_matmul},
    {CLIKA_SCHEMA ("clika.FusedMatMul", 2, 4, 1), .tags = CLIKA_OPERATOR_INTERNAL,
     .params_size = sizeof (ClikaGemmParams), .infer = infer_matmul, .reference = run_fused_matmul,
     .count_operations = count_matmul},
    {0},
};
