/* Gemm and MatMul as every device sees them: products of stacks of matrices. */
#pragma once

#include "engine/graph/call.h"
#include "engine/operators/matrix.h"

/* The operands and the result as stacks of matrices. All have the same batch axes, at least one. */
typedef struct {
  ClikaView left, right, result;
  guint last_batch_axis;
  gint64 batch, rows, depth, columns; /* @batch is the last batch axis alone */
  ClikaView residual;                 /* its rank is 0 when there is none */
} ClikaStacks;

typedef void (*ClikaStacksFunc) (const ClikaCall *call, const ClikaStacks *stacks);

/* @params are the node's. MatMul has none of its own. */
const ClikaGemmParams *clika_product_get_params (gconstpointer params);

ClikaStacks clika_product_get_stacks (const ClikaCall *call);

/* Calls @func for each position along the first @n_axes batch axes. */
void clika_stacks_for_each (const ClikaCall *call, const ClikaStacks *stacks, guint n_axes,
                            ClikaStacksFunc func);

/* The last three axes of a stack as an image one pixel high, whose channels are the columns. */
ClikaImage clika_stack_to_image (const ClikaView *stack);
