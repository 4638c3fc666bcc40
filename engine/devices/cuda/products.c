/* Convolutions and matrix products. With a constant right operand, a matrix product is a 1x1
 * convolution over the left one's rows. */
#include "engine/devices/context.h"
#include "engine/devices/cuda/cuda.h"
#include "engine/devices/operands.h"
#include "engine/devices/stacks.h"
#include "engine/operators/convolution.h"
#include "engine/operators/match.h"

/* With fewer outputs the tensor cores save nothing, and such layers tend to decode boxes. */
#define MIN_WIDE_OUTPUTS 8
/* A shorter product of two run-time operands tends to transform coordinates. */
#define MIN_WIDE_DEPTH 16
/* With fewer inputs, a picture is read as it lies and not turned channels-last first. */
#define MIN_CHANNELS_LAST 8
#define MAX_GROUPS 65535

static const char *const labels[] = {[CLIKA_CUDA_TENSOR_CORES] = "tensor cores",
                                     [CLIKA_CUDA_DEPTHWISE] = "depthwise",
                                     [CLIKA_CUDA_PLAIN] = "float32 product"};

typedef struct {
  ClikaCudaFilter filter;
  ClikaCudaWeights weights; /* only while they are being packed */
  gconstpointer packed;
  gboolean transposed;
} Layer;

static gboolean
has_constant_matrix (const ClikaNode *node)
{
  return (clika_node_is (node, "Gemm") || clika_node_is (node, "MatMul") ||
          clika_node_is (node, "clika.FusedMatMul")) &&
         node->inputs[CLIKA_PRODUCT_RIGHT]->constant &&
         node->inputs[CLIKA_PRODUCT_RIGHT]->shape.rank == 2;
}

static gint64
count_outputs (const ClikaNode *node)
{
  const ClikaShape *shape = &node->outputs[0]->shape;
  return shape->rank == 0
             ? 1
             : shape->dims[clika_node_is_convolution (node) ? 1 : shape->rank - 1].hint;
}

static gint64
count_depth (const ClikaNode *node)
{
  const ClikaShape *left = &node->inputs[CLIKA_PRODUCT_LEFT]->shape;
  return left->dims[clika_product_get_params (node->params)->transpose_a ? 0 : left->rank - 1].hint;
}

gboolean
clika_cuda_is_wide_product (const ClikaNode *node)
{
  gboolean is_product = clika_node_is_convolution (node) || has_constant_matrix (node) ||
                        ((clika_node_is (node, "Gemm") || clika_node_is (node, "MatMul")) &&
                         count_depth (node) >= MIN_WIDE_DEPTH);

  return is_product && count_outputs (node) >= MIN_WIDE_OUTPUTS;
}

static gboolean
wants_tensor_cores (const ClikaKernelSetup *setup)
{
  return setup->context->precision == CLIKA_PRECISION_AUTO &&
         clika_cuda_is_wide_product (setup->node);
}

static void
pack (const ClikaKernelSetup *setup, gpointer packed)
{
  const Layer *layer = setup->prepared;
  clika_cuda->operators->pack (&layer->filter, &layer->weights, packed);
}

static gboolean
prepare_layer (ClikaKernelSetup *setup, Layer *layer, GError **error)
{
  ClikaCudaFilter *filter = &layer->filter;
  const ClikaCudaWeights *weights = &layer->weights;

  filter->algorithm = CLIKA_CUDA_PLAIN;
  if (!layer->transposed && filter->inputs == 1 && filter->outputs == 1)
    filter->algorithm = CLIKA_CUDA_DEPTHWISE;
  else if (wants_tensor_cores (setup) && filter->groups <= MAX_GROUPS &&
           (gint64) filter->groups * (filter->outputs + 8) *
                   (filter->inputs * filter->kernel[0] * filter->kernel[1] + 64) <
               G_MAXINT32)
    filter->algorithm = CLIKA_CUDA_TENSOR_CORES;
  if (filter->algorithm == CLIKA_CUDA_TENSOR_CORES)
    filter->unit = clika_cuda->operators->find_unit (filter, weights);

  g_autofree char *format =
      g_strdup_printf ("cuda %d %d %td %td %a %a", filter->algorithm, filter->groups,
                       weights->elements.output_stride, weights->elements.input_stride,
                       weights->gain, weights->bias_gain);
  Layer *kept = setup->prepared = g_memdup2 (layer, sizeof *layer);
  setup->label = labels[filter->algorithm];
  kept->packed = clika_kernel_pack (setup, format, clika_cuda->operators->get_packed_size (filter),
                                    pack, error);
  return kept->packed != NULL;
}

static gboolean
supports_convolution (const ClikaNode *node)
{
  if (!clika_node_is_convolution (node) || !clika_node_takes_floats (node))
    return FALSE;

  const ClikaConvParams *params = node->params;
  const ClikaValue *bias = clika_node_input (node, CLIKA_CONV_BIAS);
  return node->inputs[CLIKA_CONV_WEIGHTS]->constant && (!bias || bias->constant) &&
         clika_cuda_takes_window (&params->window, node->inputs[CLIKA_CONV_INPUT]);
}

static ClikaLayoutRule
get_convolution_rule (const ClikaNode *node, guint index)
{
  if (index == CLIKA_CONV_WEIGHTS || index == CLIKA_CONV_BIAS)
    return CLIKA_LAYOUT_PACKED;
  return index == CLIKA_CONV_INPUT && node->inputs[index]->shape.dims[1].hint < MIN_CHANNELS_LAST
             ? CLIKA_LAYOUT_ANY
             : CLIKA_LAYOUT_PIXELS;
}

static gboolean
prepare_convolution (ClikaKernelSetup *setup, GError **error)
{
  const ClikaCall *call = setup->call;
  const ClikaConvParams *params = call->params;
  const ClikaView *bias = clika_call_input (call, CLIKA_CONV_BIAS);
  ClikaCudaWindow window = clika_cuda_window (&params->window, NULL);
  ptrdiff_t inputs = call->inputs[CLIKA_CONV_INPUT].shape[1] / params->groups;
  ptrdiff_t outputs = call->outputs[0].shape[1] / params->groups;
  gboolean transposed = clika_node_is_transposed_convolution (setup->node);
  Layer layer = {
      .filter = {.groups = (int) params->groups,
                 .inputs = (int) inputs,
                 .outputs = (int) outputs,
                 .kernel = {window.kernel[0], window.kernel[1]}},
      .weights = {.elements = clika_convolution_get_weights (call, transposed),
                  .gain = 1,
                  .bias = bias ? bias->data : NULL,
                  .bias_stride = 1,
                  .bias_gain = 1},
      .transposed = transposed,
  };

  return prepare_layer (setup, &layer, error);
}

static gboolean
run_convolution (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaConvParams *params = call->params;
  const Layer *layer = call->prepared;
  ClikaCudaConvolution convolution = {
      .input = clika_cuda_image (&call->inputs[CLIKA_CONV_INPUT]),
      .output = clika_cuda_image (&call->outputs[0]),
      .residual = clika_cuda_image (clika_call_input (call, CLIKA_CONV_RESIDUAL)),
      .filter = layer->filter,
      .window = clika_cuda_window (&params->window, call->dim_values),
      .transposed = layer->transposed,
      .packed = layer->packed,
      .epilogue = params->epilogue,
  };

  clika_cuda->operators->convolve (call->queue, &convolution);
  return TRUE;
}

/* The addend must be the same for every row, so that it can be the bias. */
static gboolean
supports_constant_matrix (const ClikaNode *node)
{
  const ClikaValue *addend = clika_node_input (node, CLIKA_PRODUCT_ADDEND);

  return has_constant_matrix (node) && clika_node_takes_floats (node) &&
         (!addend ||
          (addend->constant && (addend->shape.rank < 2 || addend->shape.dims[0].hint == 1)));
}

static ClikaLayoutRule
get_constant_matrix_rule (G_GNUC_UNUSED const ClikaNode *node, guint index)
{
  return index == CLIKA_PRODUCT_LEFT || index == CLIKA_PRODUCT_RESIDUAL ? CLIKA_LAYOUT_ROWS
                                                                        : CLIKA_LAYOUT_PACKED;
}

static gboolean
prepare_constant_matrix (ClikaKernelSetup *setup, GError **error)
{
  const ClikaGemmParams *params = clika_product_get_params (setup->call->params);
  const ClikaView *addend = clika_call_input (setup->call, CLIKA_PRODUCT_ADDEND);
  ClikaStacks stacks = clika_product_get_stacks (setup->call);
  Layer layer = {
      .filter = {.groups = 1,
                 .inputs = (int) stacks.depth,
                 .outputs = (int) stacks.columns,
                 .kernel = {1, 1}},
      .weights = {.elements = {.data = stacks.right.data,
                               .output_stride = params->transpose_b ? stacks.depth : 1,
                               .input_stride = params->transpose_b ? 1 : stacks.columns},
                  .gain = params->alpha,
                  .bias = addend ? addend->data : NULL,
                  .bias_stride = addend && clika_view_count (addend) > 1,
                  .bias_gain = params->beta},
  };

  return prepare_layer (setup, &layer, error);
}

static ClikaCudaImage
stack_to_image (const ClikaView *stack)
{
  ClikaImage image = clika_stack_to_image (stack);

  /* The stride of an axis of size 1 is arbitrary, and must not make the others look unaligned. */
  image.batch_stride *= image.batch > 1;
  image.pixel_stride *= image.width > 1;
  return (ClikaCudaImage){image, stack->type == CLIKA_TYPE_FLOAT16};
}

static void
multiply_by_constant (const ClikaCall *call, const ClikaStacks *stacks)
{
  const Layer *layer = call->prepared;
  ClikaCudaConvolution convolution = {
      .input = stack_to_image (&stacks->left),
      .output = stack_to_image (&stacks->result),
      .residual =
          stacks->residual.rank > 0 ? stack_to_image (&stacks->residual) : (ClikaCudaImage){0},
      .filter = layer->filter,
      .window = clika_cuda_window (&(ClikaWindow){0}, NULL),
      .packed = layer->packed,
      .epilogue = clika_product_get_params (call->params)->epilogue,
  };

  clika_cuda->operators->convolve (call->queue, &convolution);
}

static gboolean
run_constant_matrix (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  ClikaStacks stacks = clika_product_get_stacks (call);

  clika_stacks_for_each (call, &stacks, stacks.last_batch_axis, multiply_by_constant);
  return TRUE;
}

static gboolean
supports_product (const ClikaNode *node)
{
  return (clika_node_is (node, "MatMul") ||
          (clika_node_is (node, "Gemm") && !clika_node_input (node, CLIKA_PRODUCT_ADDEND) &&
           clika_product_get_params (node->params)->alpha == 1)) &&
         clika_node_takes_floats (node);
}

static gboolean
prepare_product (ClikaKernelSetup *setup, G_GNUC_UNUSED GError **error)
{
  gboolean on_tensor_cores = wants_tensor_cores (setup);

  setup->label = labels[on_tensor_cores ? CLIKA_CUDA_TENSOR_CORES : CLIKA_CUDA_PLAIN];
  setup->prepared = g_memdup2 (&on_tensor_cores, sizeof on_tensor_cores);
  return TRUE;
}

static gboolean
run_product (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  ClikaStacks stacks = clika_product_get_stacks (call);
  ClikaCudaProduct product = {
      clika_cuda_loops ((ClikaView[]){stacks.result, stacks.left, stacks.right}, 3),
      (int) stacks.depth, *(const gboolean *) call->prepared};

  clika_cuda->operators->multiply (call->queue, &product);
  return TRUE;
}

const ClikaKernel clika_cuda_product_kernels[] = {
    {
        .supports = supports_convolution,
        .input_rule = get_convolution_rule,
        .output_rule = CLIKA_LAYOUT_PIXELS,
        .prepare = prepare_convolution,
        .run = run_convolution,
    },
    {
        .supports = supports_constant_matrix,
        .input_rule = get_constant_matrix_rule,
        .output_rule = CLIKA_LAYOUT_ROWS,
        .prepare = prepare_constant_matrix,
        .run = run_constant_matrix,
    },
    {
        .supports = supports_product,
        .input_rule = clika_inputs_any,
        .output_rule = CLIKA_LAYOUT_ROWS,
        .prepare = prepare_product,
        .run = run_product,
    },
    {0},
};
