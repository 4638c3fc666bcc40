/* Gemm and MatMul. A constant right operand makes the product a 1x1 convolution over the left one's
 * rows, with weights that are packed once. */
#include "engine/operators/matrix.h"

#include "engine/core/element.h"
#include "engine/devices/cpu/blas.h"
#include "engine/devices/cpu/layer.h"
#include "engine/devices/cpu/operands.h"
#include "engine/operators/operator.h"

enum {
  LEFT,
  RIGHT,
  ADDEND,
};

/* The operands and the result as stacks of matrices. All have the same batch axes, at least one. */
typedef struct {
  ClikaView left, right, result;
  guint last_batch_axis;
  gint64 batch, rows, depth, columns; /* @batch is the last batch axis alone */
} Stacks;

typedef void (*StacksFunc) (const ClikaCall *call, const Stacks *stacks);

/* MatMul has no params of its own. */
static const ClikaGemmParams *
get_params (gconstpointer params)
{
  static const ClikaGemmParams plain = {.alpha = 1};
  return params ? params : &plain;
}

static void
insert_axis (ClikaView *view, guint axis)
{
  for (guint i = view->rank++; i > axis; i--) {
    view->shape[i] = view->shape[i - 1];
    view->strides[i] = view->strides[i - 1];
  }
  view->shape[axis] = view->strides[axis] = 1;
}

/* Gives @operand the batch axes of @result. */
static ClikaView
stack_operand (ClikaView operand, gboolean transpose, ClikaView result)
{
  if (transpose)
    operand = (ClikaView){operand.data,
                          operand.type,
                          2,
                          {operand.shape[1], operand.shape[0]},
                          {operand.strides[1], operand.strides[0]}};
  for (guint i = 1; i <= 2; i++)
    result.shape[result.rank - i] = operand.shape[operand.rank - i];
  return clika_view_broadcast (&operand, &result);
}

static Stacks
get_stacks (const ClikaCall *call)
{
  const ClikaGemmParams *params = get_params (call->params);
  ClikaView left = call->inputs[LEFT], right = call->inputs[RIGHT], result = call->outputs[0];

  if (right.rank == 1) {
    insert_axis (&right, 1);
    insert_axis (&result, result.rank);
  }
  if (left.rank == 1) {
    insert_axis (&left, 0);
    insert_axis (&result, result.rank - 1);
  }
  if (result.rank == 2)
    insert_axis (&result, 0);

  guint axis = result.rank - 3;
  left = stack_operand (left, params->transpose_a, result);
  right = stack_operand (right, params->transpose_b, result);
  return (Stacks){left,
                  right,
                  result,
                  axis,
                  result.shape[axis],
                  result.shape[axis + 1],
                  left.shape[axis + 2],
                  result.shape[axis + 2]};
}

/* Calls @func for each position along the first @n_axes batch axes. */
static void
for_each_stack (const ClikaCall *call, const Stacks *stacks, guint n_axes, StacksFunc func)
{
  gint64 index[CLIKA_MAX_RANK] = {0};
  Stacks part = *stacks;

  do {
    part.left.data = clika_view_at (&stacks->left, index);
    part.right.data = stacks->right.data ? clika_view_at (&stacks->right, index) : NULL;
    part.result.data = clika_view_at (&stacks->result, index);
    func (call, &part);
  } while (clika_index_next (index, stacks->result.shape, n_axes));
}

static ClikaMatrices
get_matrices (const ClikaView *stack)
{
  const gint64 *strides = stack->strides + stack->rank - 3;
  return (ClikaMatrices){stack->data, strides[0], strides[1], strides[2]};
}

/* Gemm's alpha and addend, where the product could not apply them itself. */
static void
scale_and_add (const ClikaCall *call)
{
  const ClikaGemmParams *params = get_params (call->params);
  const ClikaView *result = &call->outputs[0], *given = clika_call_input (call, ADDEND);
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
has_elements (const ClikaValue *value)
{
  return clika_dim_less (clika_dim (0), clika_shape_product (&value->shape, 0, value->shape.rank));
}

static gboolean
supports_float32 (const ClikaNode *node)
{
  return clika_node_takes_floats (node) && has_elements (node->inputs[RIGHT]);
}

/* With a constant matrix. */

static gboolean
supports_constant (const ClikaNode *node)
{
  const ClikaValue *right = node->inputs[RIGHT];
  return right->constant && right->shape.rank <= 2 && supports_float32 (node);
}

static ClikaLayoutRule
get_constant_rule (G_GNUC_UNUSED const ClikaNode *node, guint index)
{
  return index == RIGHT  ? CLIKA_LAYOUT_PACKED
         : index == LEFT ? CLIKA_LAYOUT_ANY
                         : CLIKA_LAYOUT_ROWS;
}

/* Whether the addend has the result's columns and needs no scaling, like a residual. */
static gboolean
can_add_residual (const ClikaCall *call)
{
  const ClikaGemmParams *params = get_params (call->params);
  const ClikaView *addend = clika_call_input (call, ADDEND);

  return addend && params->alpha == 1 && params->beta == 1 && addend->rank > 0 &&
         addend->shape[addend->rank - 1] == call->outputs[0].shape[1];
}

static ClikaImage
get_image (const ClikaView *stack)
{
  const gint64 *shape = stack->shape + stack->rank - 3, *strides = stack->strides + stack->rank - 3;

  return (ClikaImage){stack->data, shape[0], 1,          shape[1],  shape[2],
                      strides[0],  0,        strides[1], strides[2]};
}

static ClikaConv
describe_conv (const ClikaCall *call, const Stacks *stacks)
{
  ClikaConv conv = {.y = {1, 1, 1, 0},
                    .x = {1, 1, 1, 0},
                    .groups = 1,
                    .input = get_image (&stacks->left),
                    .output = get_image (&stacks->result)};

  if (can_add_residual (call)) {
    ClikaView addend = clika_view_broadcast (&call->inputs[ADDEND], &stacks->result);
    conv.residual = get_image (&addend);
  }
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
  Stacks stacks = get_stacks (setup->call);
  ClikaConv conv = describe_conv (setup->call, &stacks);
  /* The constant is dense, whatever strides the plan has yet to give it. */
  gboolean is_transposed = get_params (setup->call->params)->transpose_b;
  ClikaConvWeights weights = {.data = stacks.right.data,
                              .output_stride = is_transposed ? stacks.depth : 1,
                              .input_stride = is_transposed ? 1 : stacks.columns};

  return clika_layer_prepare (setup, &conv, &weights, error);
}

static gsize
get_constant_scratch_size (const ClikaCall *call, int team_size)
{
  const ClikaLayer *layer = call->prepared;
  Stacks stacks = get_stacks (call);
  ClikaConv conv = describe_conv (call, &stacks);

  return layer->kernels->scratch_size (&conv, team_size);
}

static void
multiply_by_constant (const ClikaCall *call, const Stacks *stacks)
{
  const ClikaLayer *layer = call->prepared;
  ClikaConv conv = describe_conv (call, stacks);

  layer->kernels->run (&conv, call->scratch, call->team);
}

static gboolean
run_constant (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  Stacks stacks = get_stacks (call);

  for_each_stack (call, &stacks, stacks.last_batch_axis, multiply_by_constant);
  if (!can_add_residual (call))
    scale_and_add (call);
  return TRUE;
}

/* With two operands that arrive at run time. */

static ClikaMatMul
describe_product (const Stacks *stacks)
{
  return (ClikaMatMul){stacks->batch,
                       stacks->rows,
                       stacks->depth,
                       stacks->columns,
                       get_matrices (&stacks->left),
                       get_matrices (&stacks->right),
                       get_matrices (&stacks->result)};
}

static gsize
get_product_scratch_size (const ClikaCall *call, int team_size)
{
  Stacks stacks = get_stacks (call);
  ClikaMatMul product = describe_product (&stacks);

  return clika_cpu_plain_kernels (call)->convolution->multiply_scratch_size (&product, team_size);
}

static void
multiply_float32 (const ClikaCall *call, const Stacks *stacks)
{
  ClikaMatMul product = describe_product (stacks);

  clika_cpu_plain_kernels (call)->convolution->multiply (&product, call->scratch, call->team);
}

static gboolean
run_product (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  Stacks stacks = get_stacks (call);

  for_each_stack (call, &stacks, stacks.last_batch_axis, multiply_float32);
  scale_and_add (call);
  return TRUE;
}

/* In float64. */

static gboolean
supports_float64 (const ClikaNode *node)
{
  const ClikaValue *values[] = {node->inputs[LEFT], node->inputs[RIGHT]};

  if (values[0]->type != CLIKA_TYPE_FLOAT64 || !has_elements (values[1]))
    return FALSE;
  for (guint i = 0; i < G_N_ELEMENTS (values); i++)
    for (guint axis = 0; axis < values[i]->shape.rank; axis++)
      if (!clika_dim_less (values[i]->shape.dims[axis], clika_dim (G_MAXINT)))
        return FALSE;
  return clika_blas_open ();
}

static ClikaView
get_top_matrix (const ClikaView *stack)
{
  guint axis = stack->rank - 2;

  return (ClikaView){stack->data,
                     stack->type,
                     2,
                     {stack->shape[axis], stack->shape[axis + 1]},
                     {stack->strides[axis], stack->strides[axis + 1]}};
}

static void
multiply_float64 (G_GNUC_UNUSED const ClikaCall *call, const Stacks *stacks)
{
  ClikaView left = get_top_matrix (&stacks->left), right = get_top_matrix (&stacks->right);
  ClikaView result = get_top_matrix (&stacks->result);

  clika_blas_multiply (&left, &right, &result);
}

static gboolean
run_float64 (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  Stacks stacks = get_stacks (call);

  for_each_stack (call, &stacks, stacks.last_batch_axis + 1, multiply_float64);
  scale_and_add (call);
  return TRUE;
}

#define KERNELS(name)                                                                       \
  {.op = (name),                                                                            \
   .label = "matrix product",                                                               \
   .supports = supports_constant,                                                           \
   .input_rule = get_constant_rule,                                                         \
   .output_rule = CLIKA_LAYOUT_ROWS,                                                        \
   .prepare = prepare_constant,                                                             \
   .scratch_size = get_constant_scratch_size,                                               \
   .run = run_constant},                                                                    \
      {.op = (name),                                                                        \
       .label = "matrix product",                                                           \
       .supports = supports_float32,                                                        \
       .input_rule = clika_inputs_any,                                                      \
       .output_rule = CLIKA_LAYOUT_ROWS,                                                    \
       .prepare = clika_cpu_prepare_plain,                                                  \
       .scratch_size = get_product_scratch_size,                                            \
       .run = run_product},                                                                 \
  {                                                                                         \
    .op = (name), .label = "OpenBLAS", .supports = supports_float64,                        \
    .input_rule = clika_inputs_dense, .output_rule = CLIKA_LAYOUT_DENSE, .run = run_float64 \
  }

const ClikaKernel clika_cpu_matrix_kernels[] = {KERNELS ("Gemm"), KERNELS ("MatMul"), {0}};
