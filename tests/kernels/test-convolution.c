/* Every method that can compute a random layer, against sums in double precision. */
#include <math.h>
#include <string.h>

#include "kernels/cpu/convolution.h"
#include "tests/kernels/harness.h"

typedef struct {
  ClikaConvAxis y, x;
  int groups, inputs, outputs; /* channels in a group */
  int max_size;
  bool transposed;
} Layer;

static ClikaConvAxis
random_axis (int kernel, int stride)
{
  int dilation = test_random_int (0, 3) ? 1 : test_random_int (2, 4);
  int pad = test_random_int (0, 2) ? kernel / 2 * dilation : test_random_int (0, kernel + 1);

  return (ClikaConvAxis){kernel, stride, dilation, pad};
}

/* Any number of outputs will do: it only decides how much padding follows the input. */
static ptrdiff_t
random_output_size (const ClikaConvAxis *axis, ptrdiff_t size, bool transposed)
{
  ptrdiff_t span = (axis->kernel - 1) * axis->dilation + 1;
  ptrdiff_t pads = 2 * axis->pad + (test_random_int (0, 3) ? 0 : test_random_int (-2, 3));
  ptrdiff_t outputs = transposed ? (size - 1) * axis->stride + span - pads
                                 : (size + pads - span) / axis->stride + 1;

  return outputs > 0 ? outputs : 1;
}

/* The input position that meets @tap at @output, or -1. */
static ptrdiff_t
find_source (const ClikaConvAxis *axis, bool transposed, ptrdiff_t output, ptrdiff_t tap,
             ptrdiff_t size)
{
  ptrdiff_t source = output * axis->stride - axis->pad + tap * axis->dilation;

  if (transposed) {
    ptrdiff_t scaled = output + axis->pad - tap * axis->dilation;
    source = scaled % axis->stride == 0 ? scaled / axis->stride : -1;
  }
  return source >= 0 && source < size ? source : -1;
}

static double
reference_sum (const ClikaConv *conv, const ClikaConvWeights *weights, ptrdiff_t n, ptrdiff_t y,
               ptrdiff_t x, ptrdiff_t channel)
{
  ptrdiff_t inputs = conv->input.channels / conv->groups;
  ptrdiff_t outputs = conv->output.channels / conv->groups, group = channel / outputs;
  const float *kernel =
      weights->data + group * weights->group_stride + channel % outputs * weights->output_stride;
  double sum = conv->bias ? conv->bias[channel] : 0;

  for (ptrdiff_t ky = 0; ky < conv->y.kernel; ky++) {
    for (ptrdiff_t kx = 0; kx < conv->x.kernel; kx++) {
      ptrdiff_t row = find_source (&conv->y, conv->transposed, y, ky, conv->input.height);
      ptrdiff_t column = find_source (&conv->x, conv->transposed, x, kx, conv->input.width);
      if (row < 0 || column < 0)
        continue;
      const float *pixel = test_image_at (&conv->input, n, row, column, group * inputs);
      const float *tap = kernel + ky * weights->y_stride + kx * weights->x_stride;
      for (ptrdiff_t c = 0; c < inputs; c++)
        sum += (double) pixel[c * conv->input.channel_stride] * tap[c * weights->input_stride] *
               (conv->is_gated ? conv->gates[n * inputs + c] : 1);
    }
  }
  return sum;
}

static double
reference_output (const ClikaConv *conv, const ClikaConvWeights *weights, ptrdiff_t n, ptrdiff_t y,
                  ptrdiff_t x, ptrdiff_t c)
{
  double sum = reference_sum (conv, weights, n, y, x, c);
  double residual = conv->residual.data ? *test_image_at (&conv->residual, n, y, x, c) : 0;

  if (conv->epilogue.has_slopes)
    return sum < 0 ? sum * residual : sum;
  return conv->epilogue.residual_first ? test_activate (sum + residual, conv->epilogue.activation)
                                       : test_activate (sum, conv->epilogue.activation) + residual;
}

/* In ONNX's order, and scaled so that a sum is about 1. */
static ClikaConvWeights
random_weights (const Layer *layer)
{
  ptrdiff_t n_taps = layer->y.kernel * layer->x.kernel;
  ptrdiff_t group_size = n_taps * layer->inputs * layer->outputs;
  float *data = test_random_floats (layer->groups * group_size);

  for (ptrdiff_t i = 0; i < layer->groups * group_size; i++)
    data[i] *= 2 / sqrtf ((float) (n_taps * layer->inputs));
  return (ClikaConvWeights){data,
                            group_size,
                            layer->transposed ? n_taps : n_taps * layer->inputs,
                            layer->transposed ? n_taps * layer->outputs : n_taps,
                            layer->x.kernel,
                            1};
}

static ClikaImage
random_input (ptrdiff_t batch, ptrdiff_t height, ptrdiff_t width, const Layer *layer)
{
  ptrdiff_t channels = (ptrdiff_t) layer->groups * layer->inputs, plane = height * width;

  if (layer->groups > 1 || channels > CLIKA_CONV_STRIDED_CHANNELS || test_random_int (0, 1))
    return test_image_new (batch, height, width, channels);
  return (ClikaImage){test_random_floats (batch * channels * plane),
                      batch,
                      height,
                      width,
                      channels,
                      channels * plane,
                      width,
                      1,
                      plane};
}

static ClikaConv
random_conv (const Layer *layer)
{
  ptrdiff_t batch = test_random_int (0, 3) ? 1 : 2;
  ptrdiff_t channels = (ptrdiff_t) layer->groups * layer->outputs;
  ptrdiff_t height = test_random_int (1, layer->max_size);
  ptrdiff_t width = test_random_int (1, layer->max_size);
  if (test_random_int (0, 9) == 0) {
    height = 1;
    width *= layer->max_size;
  }
  ClikaConv conv = {.y = layer->y,
                    .x = layer->x,
                    .groups = layer->groups,
                    .transposed = layer->transposed,
                    .allows_int16 = true,
                    .input = random_input (batch, height, width, layer)};

  height = random_output_size (&layer->y, height, layer->transposed);
  width = random_output_size (&layer->x, width, layer->transposed);
  conv.output = test_image_new (batch, height, width, channels);
  if (test_random_int (0, 1))
    conv.residual = test_image_new (batch, height, width, channels);
  if (test_random_int (0, 3))
    conv.bias = test_random_floats (channels);
  /* The square root is too steep at zero to compare. */
  do
    conv.epilogue = (ClikaEpilogue){test_random_activation (), test_random_int (0, 1), false};
  while (conv.epilogue.activation.kind == CLIKA_ACTIVATION_SQRT);
  if (test_random_int (0, 7) == 0) {
    conv.epilogue = (ClikaEpilogue){.has_slopes = true};
    conv.residual = (ClikaImage){.data = test_random_floats (channels), .channel_stride = 1};
  }
  bool is_pointwise = layer->y.kernel * layer->x.kernel * layer->groups == 1 &&
                      !layer->transposed && !layer->y.pad && !layer->x.pad &&
                      height == conv.input.height && width == conv.input.width &&
                      layer->y.stride * layer->x.stride == 1;
  conv.is_gated = is_pointwise && conv.input.channel_stride == 1 && test_random_int (0, 2) == 0;
  if (conv.is_gated)
    conv.gates = test_random_floats (batch * conv.input.channels);
  return conv;
}

static void
run_conv (const ClikaConvKernels *kernels, ClikaConv *conv, const ClikaConvWeights *weights)
{
  ClikaTeam *team = test_team ();
  float *packed = test_alloc_aligned (kernels->packed_size (conv));

  test_describe ("%s: %tdx%tdx%tdx%td to %tdx%tdx%td, %td groups, kernel %tdx%td, stride %tdx%td, "
                 "dilation %tdx%td, pad %tdx%td, team of %d",
                 conv->method.name, conv->input.batch, conv->input.height, conv->input.width,
                 conv->input.channels, conv->output.height, conv->output.width,
                 conv->output.channels, conv->groups, conv->y.kernel, conv->x.kernel,
                 conv->y.stride, conv->x.stride, conv->y.dilation, conv->x.dilation, conv->y.pad,
                 conv->x.pad, team->size);
  kernels->pack (conv, weights, packed);
  conv->packed = packed;
  kernels->run (conv, test_alloc_aligned (kernels->scratch_size (conv, team->size)), team);
}

/* For a single output of about 1. */
static double
get_tolerance (const ClikaConv *conv)
{
  return conv->method.is_int16 ? 5e-3 : 3e-5;
}

static void
check_layer (const ClikaCpuKernels *kernels, const Layer *layer)
{
  ClikaConv conv = random_conv (layer);
  ClikaConvWeights weights = random_weights (layer);
  const ClikaImage *output = &conv.output;
  ptrdiff_t channels = output->channels, n_pixels = output->batch * output->height * output->width;
  double *expected = test_alloc (n_pixels * channels * sizeof (double));
  int index = 0;

  for (; kernels->convolution->get_method (&conv, index, &conv.method); index++) {
    /* A small cache cuts a small layer into several blocks. */
    if (test_random_int (0, 1))
      conv.method.cache_size = 4096;
    run_conv (kernels->convolution, &conv, &weights);
    test_image_check_canaries (output);
    for (ptrdiff_t i = 0; i < n_pixels; i++) {
      ptrdiff_t x = i % output->width, y = i / output->width % output->height;
      ptrdiff_t n = i / output->width / output->height;
      float *pixel = test_image_at (output, n, y, x, 0);
      for (ptrdiff_t c = 0; c < channels; c++) {
        double *value = &expected[i * channels + c];
        if (index == 0)
          *value = reference_output (&conv, &weights, n, y, x, c);
        test_check_close (pixel[c], *value, get_tolerance (&conv) * fmax (1, fabs (*value)));
        pixel[c] = NAN;
      }
    }
  }
  TEST_CHECK (index > 0);
}

static void
test_pointwise (const ClikaCpuKernels *kernels)
{
  ClikaConvAxis axis = {1, test_random_int (0, 4) ? 1 : 2, 1, 0};

  check_layer (kernels, &(Layer){axis, axis, 1, test_random_int (1, 70), test_random_int (1, 200),
                                 test_random_int (0, 3) ? 20 : 1, false});
}

static void
test_3x3 (const ClikaCpuKernels *kernels)
{
  int stride = test_random_int (1, 2);
  bool is_wide = test_random_int (0, 2) == 0;

  check_layer (kernels, &(Layer){random_axis (3, stride), random_axis (3, stride), 1,
                                 test_random_int (8, 36), test_random_int (1, is_wide ? 170 : 24),
                                 is_wide ? 10 : 30, false});
}

/* Groups that Winograd takes. */
static void
test_wide_groups (const ClikaCpuKernels *kernels)
{
  int stride = test_random_int (1, 2);

  check_layer (kernels,
               &(Layer){random_axis (3, stride), random_axis (3, stride), test_random_int (2, 3),
                        test_random_int (8, 32), test_random_int (8, 100), 10, false});
}

static void
test_stem (const ClikaCpuKernels *kernels)
{
  int kernel = test_random_int (2, test_random_int (0, 9) ? 7 : 11),
      stride = test_random_int (1, 4);
  int inputs = test_random_int (0, 1) ? 3 : test_random_int (1, CLIKA_CONV_STRIDED_CHANNELS);

  check_layer (kernels,
               &(Layer){random_axis (kernel, stride), random_axis (kernel, stride), 1, inputs,
                        test_random_int (1, test_random_int (0, 9) ? 40 : 128), 30, false});
}

static ClikaConvAxis
any_axis (void)
{
  int kernel = test_random_int (1, 5);
  return random_axis (kernel, test_random_int (1, 3));
}

static void
test_grouped (const ClikaCpuKernels *kernels)
{
  check_layer (kernels, &(Layer){any_axis (), any_axis (), test_random_int (1, 4),
                                 test_random_int (1, 18), test_random_int (1, 40), 12, false});
  check_layer (kernels, &(Layer){any_axis (), any_axis (), test_random_int (2, 20),
                                 test_random_int (1, 6), test_random_int (1, 3), 20, false});
}

static void
test_narrow (const ClikaCpuKernels *kernels)
{
  check_layer (kernels, &(Layer){any_axis (), any_axis (), 1, 16 * test_random_int (1, 3),
                                 test_random_int (1, 5), 12, test_random_int (0, 1)});
}

static void
test_depthwise (const ClikaCpuKernels *kernels)
{
  int kernel = test_random_int (0, 3) ? 2 * test_random_int (1, 3) + 1 : test_random_int (1, 9);

  check_layer (kernels, &(Layer){any_axis (), random_axis (kernel, test_random_int (1, 3)),
                                 test_random_int (1, 50), 1, 1, 40, false});
}

/* The square kernels that slide. */
static void
test_sliding (const ClikaCpuKernels *kernels)
{
  int kernel = test_random_int (0, 1) ? 3 : 2 * test_random_int (2, 3) + 1;
  int stride = test_random_int (1, 2),
      channels = test_random_int (3, test_random_int (0, 3) ? 40 : 150);

  check_layer (kernels, &(Layer){random_axis (kernel, stride), random_axis (kernel, stride),
                                 channels, 1, 1, 20, false});
}

static void
test_small_groups (const ClikaCpuKernels *kernels)
{
  int size = 2 << test_random_int (0, 3), stride = test_random_int (1, 2);
  int inputs = test_random_int (0, 1) ? size : test_random_int (1, 3);
  int outputs = inputs == size ? size : test_random_int (1, 9);

  check_layer (kernels,
               &(Layer){random_axis (3, stride), random_axis (3, stride),
                        test_random_int (2, inputs > 3 ? 11 : 40), inputs, outputs, 12, false});
}

/* So few channels that a vector holds several pixels, where the images are dense. */
static void
test_small_pixels (const ClikaCpuKernels *kernels)
{
  ClikaConvAxis x = random_axis (test_random_int (1, 5), 1);

  check_layer (kernels, &(Layer){any_axis (), x, test_random_int (1, 8), 1, 1, 30, false});
}

static void
test_transposed (const ClikaCpuKernels *kernels)
{
  Layer layer = {any_axis (),
                 any_axis (),
                 test_random_int (1, 2),
                 test_random_int (1, 18),
                 test_random_int (1, 40),
                 8,
                 true};

  if (test_random_int (0, 3) == 0) {
    layer.groups = layer.outputs;
    layer.inputs = layer.outputs = 1;
  }
  if (test_random_int (0, 4) == 0)
    layer.x.pad = -test_random_int (1, 3);
  else if (test_random_int (0, 3) == 0)
    layer.y = layer.x = (ClikaConvAxis){2, 2, 1, 0};
  check_layer (kernels, &layer);
}

/* No method and no activation may turn a NaN into a number. */
static void
test_nan (const ClikaCpuKernels *kernels)
{
  ClikaConvAxis axis = {3, 1, 1, 1};
  bool is_depthwise = test_random_int (0, 1);
  int channels = is_depthwise ? 1 : 20;
  Layer layer = {axis, axis, 20 / channels, channels, channels, 9, false};
  ClikaConv conv = random_conv (&layer);
  ClikaConvWeights weights = random_weights (&layer);

  *test_image_at (&conv.input, 0, 0, 0, 19) = NAN;
  for (int i = 0; kernels->convolution->get_method (&conv, i, &conv.method); i++) {
    *test_image_at (&conv.output, 0, 0, 0, 19) = 0;
    run_conv (kernels->convolution, &conv, &weights);
    TEST_CHECK (isnan (*test_image_at (&conv.output, 0, 0, 0, 19)));
  }
}

/* With all inputs alike and all weights alike, an int16 sum is as large as it can get. The sizes of
 * the inputs reach to where their squares leave float32's range. */
static void
test_aligned (const ClikaCpuKernels *kernels)
{
  ClikaConvAxis axis = {test_random_int (0, 1) ? 3 : 1, 1, 1, 0};
  Layer layer = {axis, axis, 1, test_random_int (8, 1 << test_random_int (3, 10)), 20, 0, false};
  ClikaConvWeights weights = random_weights (&layer);
  ptrdiff_t depth = weights.output_stride, side = axis.kernel + 3;
  float value = (test_random_int (0, 1) ? 1.f : -1.f) * powf (10, test_random_float (-12, 30));
  ClikaConv conv = {.y = axis,
                    .x = axis,
                    .groups = 1,
                    .allows_int16 = true,
                    .input = test_image_new (1, side, side, layer.inputs),
                    .output = test_image_new (1, 4, 4, layer.outputs)};

  for (ptrdiff_t i = 0; i < depth * layer.outputs; i++)
    ((float *) weights.data)[i] = 1 / (float) depth;
  for (ptrdiff_t i = 0; i < side * side * layer.inputs; i++)
    *test_image_at (&conv.input, 0, i % side, i / side % side, i / side / side) = value;
  for (int i = 0; kernels->convolution->get_method (&conv, i, &conv.method); i++) {
    run_conv (kernels->convolution, &conv, &weights);
    for (ptrdiff_t j = 0; j < 16L * layer.outputs; j++)
      test_check_close (*test_image_at (&conv.output, 0, j % 4, j / 4 % 4, j / 16), value,
                        5e-3 * fabsf (value));
  }
}

/* A stem's inputs have any size, and may include one that is huge or not a number. Its weights are
 * all alike, which makes an int16 sum as large as it can get. */
static void
test_stem_range (const ClikaCpuKernels *kernels)
{
  ClikaConvAxis axis = {test_random_int (2, 7), 1, 1, 0};
  Layer layer = {axis, axis, 1, 3, 16, 0, false};
  ClikaConvWeights weights = random_weights (&layer);
  float value = (test_random_int (0, 1) ? 1.f : -1.f) * powf (10, test_random_float (-25, 30));
  float first = (float[]){value, value * 1e5f, NAN}[test_random_int (0, 2)];
  ClikaConv conv = {.y = axis,
                    .x = axis,
                    .groups = 1,
                    .allows_int16 = true,
                    .input = test_image_new (1, axis.kernel, axis.kernel + 29, 3),
                    .output = test_image_new (1, 1, 30, layer.outputs)};

  for (ptrdiff_t i = 0; i < weights.group_stride; i++)
    ((float *) weights.data)[i] = 1 / (float) weights.output_stride;
  for (ptrdiff_t i = 0; i < 3 * axis.kernel * conv.input.width; i++)
    *test_image_at (&conv.input, 0, i / 3 % axis.kernel, i / 3 / axis.kernel, i % 3) =
        i == 0 ? first : value;
  for (int i = 0; kernels->convolution->get_method (&conv, i, &conv.method); i++) {
    run_conv (kernels->convolution, &conv, &weights);
    TEST_CHECK (!isnan (first) || isnan (*test_image_at (&conv.output, 0, 0, 0, 0)));
    for (ptrdiff_t x = 1; x < conv.output.width; x++)
      test_check_close (*test_image_at (&conv.output, 0, 0, x, x % 16), value,
                        2e-4 * fabsf (value));
  }
}

/* One input and one weight that outweigh all others reach the ends of int16's range together. */
static void
test_lone_peaks (const ClikaCpuKernels *kernels)
{
  ClikaConvAxis axis = {1, 1, 1, 0};
  ptrdiff_t channels = test_random_int (60, 130);
  Layer layer = {axis, axis, 1, (int) channels, (int) channels, 0, false};
  ClikaConvWeights weights = random_weights (&layer);
  ClikaConv conv = {.y = axis,
                    .x = axis,
                    .groups = 1,
                    .allows_int16 = true,
                    .input = test_image_new (1, 1, channels, channels),
                    .output = test_image_new (1, 1, channels, channels)};

  for (ptrdiff_t c = 0; c < channels; c++)
    ((float *) weights.data)[c * channels + c] = *test_image_at (&conv.input, 0, 0, c, c) = 100;
  for (int i = 0; kernels->convolution->get_method (&conv, i, &conv.method); i++) {
    run_conv (kernels->convolution, &conv, &weights);
    for (ptrdiff_t j = 0; j < channels * channels; j++)
      test_check_close (*test_image_at (&conv.output, 0, 0, j / channels, j % channels),
                        reference_sum (&conv, &weights, 0, 0, j / channels, j % channels), 2);
  }
}

/* They count as zeros, and the caller's own arithmetic has them back afterwards. */
static void
test_subnormals (const ClikaCpuKernels *kernels)
{
  ClikaConvAxis axis = {1, 1, 1, 0};
  float large = 1e30f;
  volatile float tiny = 1e-40f;
  ClikaConv conv = {.y = axis,
                    .x = axis,
                    .groups = 1,
                    .input = test_image_new (1, 1, 1, 1),
                    .output = test_image_new (1, 1, 1, 1)};

  *(float *) conv.input.data = tiny;
  conv.method = kernels->convolution->choose (&conv);
  run_conv (kernels->convolution, &conv, &(ClikaConvWeights){&large, 1, 1, 1, 1, 1});
  TEST_CHECK (*(float *) conv.output.data == 0);
  TEST_CHECK (tiny * large > 0);
}

int
main (void)
{
  test_run ("pointwise", test_pointwise, 100);
  test_run ("3x3", test_3x3, 100);
  test_run ("wide groups", test_wide_groups, 15);
  test_run ("stem", test_stem, 150);
  test_run ("stem range", test_stem_range, 60);
  test_run ("grouped", test_grouped, 100);
  test_run ("narrow", test_narrow, 60);
  test_run ("depthwise", test_depthwise, 150);
  test_run ("sliding", test_sliding, 120);
  test_run ("small groups", test_small_groups, 100);
  test_run ("small pixels", test_small_pixels, 200);
  test_run ("transposed", test_transposed, 200);
  test_run ("NaN", test_nan, 30);
  test_run ("aligned", test_aligned, 60);
  test_run ("lone peaks", test_lone_peaks, 10);
  test_run ("subnormals", test_subnormals, 1);
  return 0;
}
