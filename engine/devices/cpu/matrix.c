/* Gemm and MatMul. A constant right operand makes the product a 1x1 convolution over the left one's
 * rows, with weights that are packed once. */
#include "engine/operators/matrix.h"

#include "engine/core/element.h"
#include "engine/devices/cpu/layer.h"
#include "engine/devices/cpu/operands.h"
#include "engine/devices/stacks.h"
#include "engine/operators/formula.h"
#include "engine/operators/operator.h"

/* Gemm's alpha and addend, where the product could not apply them itself. */
static void
scale_and_add (const ClikaCall *call)
{
  const ClikaGemmParams *params = clika_product_get_params (call->params);
  const ClikaView *result = &call->outputs[0],
                  *given = clika_call_input (call, CLIKA_PRODUCT_ADDEND);
  gint64 index[CLIKA_MAX_RANK] = {0};

  if (params->alpha == 1 && !given)
    return;

  ClikaView addend = given ? clika_view_broadcast (given, result) : *result;
  do {
    gpointer element = clika_view_at (result, index);
    double value = params->alpha * clika_element_get_float (result->type, element, 0);
    if (given)
      value +=
          params->beta * clika_element_get_float (addend.type, clika_view_at (&addend, index), 0);
    clika_element_set_float (result->type, element, 0, value);
  } while (clika_index_next (index, result->shape, result->rank));
}

static gboolean
supports_float32 (const ClikaNode *node)
{
  return clika_node_takes_floats (node) &&
         clika_value_has_elements (node->inputs[CLIKA_PRODUCT_RIGHT]);
}

/* With a constant matrix. */

static gboolean
supports_constant (const ClikaNode *node)
{
  const ClikaValue *right = node->inputs[CLIKA_PRODUCT_RIGHT];
  return right->constant && right->shape.rank <= 2 &&
         !clika_product_get_params (node->params)->transpose_a && supports_float32 (node);
}

static ClikaLayoutRule
get_constant_rule (G_GNUC_UNUSED const ClikaNode *node, guint index)
{
  return index == CLIKA_PRODUCT_RIGHT ? CLIKA_LAYOUT_PACKED : CLIKA_LAYOUT_ROWS;
}

/* Whether the addend has the result's columns and needs no scaling, like a bias or a residual. */
static gboolean
can_add_in_registers (const ClikaCall *call)
{
  const ClikaGemmParams *params = clika_product_get_params (call->params);
  const ClikaView *addend = clika_call_input (call, CLIKA_PRODUCT_ADDEND), *result = call->outputs;

  return addend && params->alpha == 1 && params->beta == 1 && addend->rank > 0 &&
         addend->shape[addend->rank - 1] == result->shape[result->rank - 1];
}

static ClikaConv
describe_conv (const ClikaCall *call, const ClikaStacks *stacks)
{
  const ClikaView *addend =
      can_add_in_registers (call) ? &call->inputs[CLIKA_PRODUCT_ADDEND] : NULL;
  ClikaView residual = stacks->residual;
  ClikaConv conv = {.y = {1, 1, 1, 0},
                    .x = {1, 1, 1, 0},
                    .groups = 1,
                    .input = clika_stack_to_image (&stacks->left),
                    .output = clika_stack_to_image (&stacks->result),
                    .epilogue = clika_product_get_params (call->params)->epilogue};

  if (addend && addend->rank == 1)
    conv.bias = addend->data;
  else if (addend)
    residual = clika_view_broadcast (addend, &stacks->result);
  if (residual.rank > 0)
    conv.residual = clika_stack_to_image (&residual);
  if (call->prepared) {
    const ClikaLayer *layer = call->prepared;
    conv.method = layer->conv.method;
    conv.packed = layer->conv.packed;
  }
  return conv;
}

static gboolean
prepare_constant (ClikaKernelSetup *setup, GError **error)
{
  ClikaStacks stacks = clika_product_get_stacks (setup->call);
  ClikaConv conv = describe_conv (setup->call, &stacks);
  /* The constant is dense, whatever strides the plan has yet to give it. */
  gboolean is_transposed = clika_product_get_params (setup->call->params)->transpose_b;
  ClikaConvWeights weights = {.data = stacks.right.data,
                              .output_stride = is_transposed ? stacks.depth : 1,
                              .input_stride = is_transposed ? 1 : stacks.columns};

  return clika_layer_prepare (setup, &conv, &weights, error);
}

static gsize
get_constant_scratch_size (const ClikaCall *call, int team_size)
{
  const ClikaLayer *layer = call->prepared;
  ClikaStacks stacks = clika_product_get_stacks (call);
  ClikaConv conv = describe_conv (call, &stacks);

  return layer->kernels->scratch_size (&conv, team_size);
}

static void
multiply_by_constant (const ClikaCall *call, const ClikaStacks *stacks)
{
  const ClikaLayer *layer = call->prepared;
  ClikaConv conv = describe_conv (call, stacks);

  layer->kernels->run (&conv, call->scratch, call->team);
}

static gboolean
run_constant (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  ClikaStacks stacks = clika_product_get_stacks (call);

  clika_stacks_for_each (call, &stacks, stacks.last_batch_axis, multiply_by_constant);
  if (!can_add_in_registers (call))
    scale_and_add (call);
  return TRUE;
}

/* With two operands that arrive at run time. */

static gboolean
supports_product (const ClikaNode *node)
{
  ClikaNumber number;

  /* Gemm's scaling passes through a double, which would round an integer. */
  return clika_type_as_number (node->outputs[0]->type, &number) &&
         clika_number_size (number) >= 4 && (number <= CLIKA_NUMBER_FLOAT64 || !node->params) &&
         clika_value_has_elements (node->inputs[CLIKA_PRODUCT_RIGHT]);
}

/* The last three axes of @stack. */
static ClikaMatrices
get_matrices (const ClikaView *stack)
{
  const gint64 *strides = stack->strides + stack->rank - 3;

  return (ClikaMatrices){stack->data, strides[0], strides[1], strides[2]};
}

static ClikaMatMul
describe_product (const ClikaStacks *stacks)
{
  ClikaMatMul product = {stacks->batch,
                         stacks->rows,
                         stacks->depth,
                         stacks->columns,
                         get_matrices (&stacks->left),
                         get_matrices (&stacks->right),
                         .c = get_matrices (&stacks->result)};

  clika_type_as_number (stacks->result.type, &product.type);
  return product;
}

/* A MatMul with no batch axes. Stacking small operands takes longer than multiplying them. */
static gboolean
describe_lone_product (const ClikaCall *call, ClikaMatMul *product)
{
  const ClikaView *left = &call->inputs[CLIKA_PRODUCT_LEFT],
                  *right = &call->inputs[CLIKA_PRODUCT_RIGHT];
  const gboolean has_rows = left->rank == 2, has_columns = right->rank == 2;

  if (call->params || left->rank > 2 || right->rank > 2)
    return FALSE;
  *product =
      (ClikaMatMul){.batch = 1,
                    .rows = has_rows ? left->shape[0] : 1,
                    .depth = right->shape[0],
                    .columns = has_columns ? right->shape[1] : 1,
                    .a = {left->data, 0, has_rows ? left->strides[0] : 0, left->strides[has_rows]},
                    .b = {right->data, 0, right->strides[0], has_columns ? right->strides[1] : 1},
                    .c = {call->outputs->data, 0, has_rows ? call->outputs->strides[0] : 0, 1}};
  return clika_type_as_number (left->type, &product->type);
}

static gsize
get_product_scratch_size (const ClikaCall *call, int team_size)
{
  ClikaMatMul product;

  if (!describe_lone_product (call, &product)) {
    ClikaStacks stacks = clika_product_get_stacks (call);

    product = describe_product (&stacks);
  }
  return clika_cpu_plain_kernels (call)->matmul->scratch_size (&product, team_size);
}

static void
multiply_stacks (const ClikaCall *call, const ClikaStacks *stacks)
{
  ClikaMatMul product = describe_product (stacks);

  clika_cpu_plain_kernels (call)->matmul->run (&product, call->scratch, call->team);
}

static gboolean
run_product (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  ClikaMatMul product;

  if (describe_lone_product (call, &product)) {
    clika_cpu_plain_kernels (call)->matmul->run (&product, call->scratch, call->team);
    return TRUE;
  }

  ClikaStacks stacks = clika_product_get_stacks (call);
  clika_stacks_for_each (call, &stacks, stacks.last_batch_axis, multiply_stacks);
  scale_and_add (call);
  return TRUE;
}

#define CONSTANT_KERNEL(name)                                                                    \
  {                                                                                              \
    .op = (name), .label = "matrix product", .supports = supports_constant,                      \
    .input_rule = get_constant_rule, .output_rule = CLIKA_LAYOUT_ROWS,                           \
    .prepare = prepare_constant, .scratch_size = get_constant_scratch_size, .run = run_constant, \
  }

#define KERNELS(name)                                                             \
  CONSTANT_KERNEL (name),                                                         \
  {                                                                               \
    .op = (name), .label = "matrix product", .supports = supports_product,        \
    .input_rule = clika_inputs_any, .output_rule = CLIKA_LAYOUT_ROWS,             \
    .prepare = clika_cpu_prepare_plain, .scratch_size = get_product_scratch_size, \
    .run = run_product,                                                           \
  }

const ClikaKernel clika_cpu_matrix_kernels[] = {
    KERNELS ("Gemm"),
    KERNELS ("MatMul"),
    CONSTANT_KERNEL ("clika.FusedMatMul"),
    {0},
};
