/* The kernels for quantised tensors, against plain loops in double. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/kernels/harness.h"

#define CANARY 0xa5
/* A result this near to a tie may round either way. */
#define TIE 2e-3

typedef struct {
  ptrdiff_t n, y, x, c;
} Place;

static bool
advance (Place *at, const ClikaImage *image)
{
  if (++at->c == image->channels && (at->c = 0, ++at->x == image->width) &&
      (at->x = 0, ++at->y == image->height) && (at->y = 0, ++at->n == image->batch))
    return false;
  return true;
}

static uint8_t *
byte_at (const ClikaImage *image, Place at)
{
  return (uint8_t *) image->data + at.n * image->batch_stride + at.y * image->row_stride +
         at.x * image->pixel_stride + at.c * image->channel_stride;
}

static float *
float_at (const ClikaImage *image, Place at)
{
  return test_image_at (image, at.n, at.y, at.x, at.c);
}

static ptrdiff_t
measure (const ClikaImage *image)
{
  Place last = {image->batch - 1, image->height - 1, image->width - 1, image->channels - 1};

  return (last.n * image->batch_stride + last.y * image->row_stride + last.x * image->pixel_stride +
          last.c * image->channel_stride) +
         1;
}

/* Random bytes in the shape of @like, often with gaps, and often all at one end of the range. */
static ClikaImage
new_bytes (ClikaImage like, bool is_planar)
{
  ClikaImage image = like;
  int gap = test_random_int (0, 1) * test_random_int (1, 20),
      least = test_random_int (0, 5) ? 0 : 250;
  Place at = {0};

  image.pixel_stride = is_planar ? test_random_int (1, 2) : image.channels + gap;
  image.row_stride = image.width * image.pixel_stride + gap;
  image.channel_stride = is_planar ? image.height * image.row_stride : 1;
  image.batch_stride = image.height * image.row_stride * (is_planar ? image.channels : 1) + gap;
  image.data = memset (test_alloc (measure (&image)), CANARY, measure (&image));
  do
    *byte_at (&image, at) = test_random_int (least, 255);
  while (advance (&at, &image));
  return image;
}

static ClikaImage
new_floats (ClikaImage like)
{
  return test_image_new (like.batch, like.height, like.width, like.channels);
}

/* Overwrites the image. */
static void
check_gaps (const ClikaImage *image)
{
  Place at = {0};

  do
    *byte_at (image, at) = CANARY;
  while (advance (&at, image));
  for (ptrdiff_t i = 0; i < measure (image); i++)
    TEST_CHECK (((uint8_t *) image->data)[i] == CANARY);
}

static ClikaImage
random_shape (int channels)
{
  int width = test_random_int (1, test_random_int (0, 9) ? 14 : 90);

  return (ClikaImage){NULL,     test_random_int (1, 2), test_random_int (1, 9), width,
                      channels, .channel_stride = 1};
}

static ClikaQuantisation
random_quantisation (float size)
{
  return (ClikaQuantisation){size * test_random_float (0.5f, 2), test_random_int (0, 255)};
}

static ClikaTable
random_table (void)
{
  ClikaTable table = {.is_present = test_random_int (0, 1)};

  for (int i = 0; i < 256; i++)
    table.bytes[i] = table.is_present ? test_random_int (0, 255) : i;
  return table;
}

static ClikaBlend
random_blend (float product)
{
  return (ClikaBlend){product, test_random_float (-1, 1), test_random_float (-1, 1),
                      test_random_float (0, 200), random_table ()};
}

static int
round_to_byte (double x)
{
  return (int) fmin (fmax (rint (x), 0), 255);
}

static bool
is_blend_of (int actual, const ClikaBlend *blend, double a, double b)
{
  double x = blend->product * a * b + blend->first * a + blend->second * b + blend->constant;

  return actual == blend->table.bytes[round_to_byte (x - TIE)] ||
         actual == blend->table.bytes[round_to_byte (x + TIE)];
}

/* Layers. */

static ptrdiff_t
random_axis (ClikaConvAxis *axis, ptrdiff_t size, int kernel)
{
  *axis = (ClikaConvAxis){kernel, test_random_int (0, 2) ? 1 : test_random_int (2, 3),
                          test_random_int (0, 5) ? 1 : 2, test_random_int (0, kernel / 2 + 1)};

  ptrdiff_t room =
      size + axis->pad + test_random_int (0, kernel / 2) - (kernel - 1) * axis->dilation;
  return room > 0 ? (room - 1) / axis->stride + 1 : 1;
}

static ClikaConv
random_conv (void)
{
  static const int usual[] = {8, 16, 24, 32, 48, 64, 80, 96};
  int kind = test_random_int (0, 4), kernel = test_random_int (0, 2) ? 3 : test_random_int (1, 5);
  int inputs = test_random_int (0, 1) ? usual[test_random_int (0, 3)] : test_random_int (1, 20);
  int outputs = test_random_int (0, 1) ? usual[test_random_int (0, 7)] : test_random_int (1, 150);
  ClikaConv conv = {.groups = kind < 2 ? outputs : test_random_int (0, 4) ? 1 : 3};

  if (kind < 2)
    inputs = outputs = 1;
  conv.input = random_shape ((int) conv.groups * inputs);
  if (test_random_int (0, 30) == 0) {
    conv.input.height = test_random_int (1, 2);
    conv.input.width = test_random_int (2000, 2500) / (conv.input.height == 1 ? 1 : 3);
  }
  conv.input = new_bytes (conv.input, conv.input.channels <= CLIKA_CONV_STRIDED_CHANNELS &&
                                          test_random_int (0, 1));
  conv.output = conv.input;
  conv.output.channels = conv.groups * outputs;
  if (kind == 4) {
    conv.y = conv.x = (ClikaConvAxis){1, 1, 1, 0};
    return conv;
  }
  conv.output.height = random_axis (&conv.y, conv.input.height, kernel);
  conv.output.width = random_axis (&conv.x, conv.input.width, test_random_int (0, 4) ? kernel : 2);
  return conv;
}

static ClikaInt8Weights
random_weights (const ClikaConv *conv)
{
  ptrdiff_t taps = conv->y.kernel * conv->x.kernel, channels = conv->output.channels;
  ptrdiff_t depth = taps * conv->input.channels / conv->groups;
  bool is_signed = test_random_int (0, 1), is_symmetric = test_random_int (0, 1);
  bool has_columns_last = taps == 1 && test_random_int (0, 1);
  uint8_t *data = test_alloc (channels * depth);
  int32_t *zeros = test_alloc (channels * sizeof *zeros);
  float *scales = test_random_floats (channels);

  for (ptrdiff_t i = 0; i < channels * depth; i++)
    data[i] = test_random_int (0, 255);
  for (ptrdiff_t c = 0; c < channels; c++) {
    zeros[c] = (is_symmetric ? 128 : test_random_int (0, 255)) - 128 * is_signed;
    scales[c] = (2 + scales[c]) / 128 / sqrtf ((float) depth);
  }
  return (ClikaInt8Weights){data,
                            is_signed,
                            has_columns_last ? 1 : depth,
                            has_columns_last ? channels : taps,
                            zeros,
                            scales,
                            test_random_int (0, 3) ? test_random_floats (channels) : NULL};
}

static int32_t
sum_window (const ClikaInt8Layer *layer, const ClikaInt8Weights *weights, Place at)
{
  const ClikaConv *conv = &layer->conv;
  ptrdiff_t inputs = conv->input.channels / conv->groups;
  ptrdiff_t first = at.c / (conv->output.channels / conv->groups) * inputs;
  int32_t sum = 0;

  for (ptrdiff_t tap = 0; tap < conv->y.kernel * conv->x.kernel; tap++) {
    ptrdiff_t y = at.y * conv->y.stride + tap / conv->x.kernel * conv->y.dilation - conv->y.pad;
    ptrdiff_t x = at.x * conv->x.stride + tap % conv->x.kernel * conv->x.dilation - conv->x.pad;

    for (ptrdiff_t c = 0;
         y >= 0 && y < conv->input.height && x >= 0 && x < conv->input.width && c < inputs; c++) {
      uint8_t weight =
          ((const uint8_t *)
               weights->data)[at.c * weights->output_stride + c * weights->input_stride + tap];

      sum += (*byte_at (&conv->input, (Place){at.n, y, x, first + c}) - layer->input.zero) *
             ((weights->is_signed ? (int8_t) weight : weight) - weights->zeros[at.c]);
    }
  }
  return sum;
}

static double
finish_sum (const ClikaInt8Layer *layer, const ClikaInt8Weights *weights, Place at, int32_t sum)
{
  const ClikaConv *conv = &layer->conv;
  double x = (double) sum * layer->input.scale * weights->scales[at.c] +
             (weights->biases ? weights->biases[at.c] : 0);
  double residual = !conv->residual.data ? 0
                    : layer->residual.scale == 0
                        ? *float_at (&conv->residual, at)
                        : (*byte_at (&conv->residual, at) - layer->residual.zero) *
                              (double) layer->residual.scale;

  return conv->epilogue.residual_first ? test_activate (x + residual, conv->epilogue.activation)
                                       : test_activate (x, conv->epilogue.activation) + residual;
}

static bool
is_layer_byte (const ClikaInt8Layer *layer, Place at, double unrounded)
{
  int actual = *byte_at (&layer->conv.output, at),
      byte = layer->table->bytes[round_to_byte (unrounded)];

  if (!layer->other.data)
    return actual == byte;

  int other = *byte_at (&layer->other, at);
  return layer->other_is_first ? is_blend_of (actual, layer->blend, other, byte)
                               : is_blend_of (actual, layer->blend, byte, other);
}

static void
check_layer (const ClikaInt8Layer *layer, const ClikaInt8Weights *weights)
{
  const ClikaImage *output = &layer->conv.output;
  Place at = {0};

  do {
    int32_t sum = sum_window (layer, weights, at);
    double x = finish_sum (layer, weights, at, sum);

    if (layer->result == CLIKA_INT8_SUMS) {
      TEST_CHECK (memcmp ((const void *) float_at (output, at), &sum, sizeof sum) == 0);
    } else if (layer->result == CLIKA_INT8_FLOATS) {
      test_check_close (*float_at (output, at), x, 2e-5 * (1 + fabs (x)));
    } else {
      x = x / layer->output.scale + layer->output.zero;
      TEST_CHECK (is_layer_byte (layer, at, x - TIE) || is_layer_byte (layer, at, x + TIE));
    }
  } while (advance (&at, output));
  if (layer->result == CLIKA_INT8_BYTES)
    check_gaps (output);
  else
    test_image_check_canaries (output);
}

static void
add_random_epilogue (ClikaInt8Layer *layer)
{
  ClikaConv *conv = &layer->conv;

  conv->epilogue =
      (ClikaEpilogue){test_random_activation (), .residual_first = test_random_int (0, 1)};
  /* Those two are too steep for the tolerance, and give NaN. */
  if (conv->epilogue.activation.kind == CLIKA_ACTIVATION_EXP ||
      conv->epilogue.activation.kind == CLIKA_ACTIVATION_SQRT)
    conv->epilogue.activation.kind = CLIKA_ACTIVATION_NONE;
  if (test_random_int (0, 1))
    layer->residual = random_quantisation (0.01f);
  if (test_random_int (0, 1))
    conv->residual =
        layer->residual.scale ? new_bytes (conv->output, false) : new_floats (conv->output);
}

static void
test_layer (const ClikaCpuKernels *set)
{
  const ClikaInt8Kernels *kernels = set->int8;
  ClikaTable table = random_table ();
  ClikaBlend blend = random_blend (0);
  ClikaInt8Layer layer = {.conv = random_conv (),
                          .input = random_quantisation (0.01f),
                          .result =
                              test_random_int (0, 1) ? CLIKA_INT8_BYTES : test_random_int (0, 2),
                          .output = random_quantisation (0.03f),
                          .table = &table,
                          .blend = &blend,
                          .other_is_first = test_random_int (0, 1)};
  ClikaConv *conv = &layer.conv;
  ClikaInt8Weights weights = random_weights (conv);
  bool gives_bytes = layer.result == CLIKA_INT8_BYTES;
  ClikaTeam *team = test_team ();

  if (layer.result != CLIKA_INT8_SUMS && test_random_int (0, 2) < 2 - gives_bytes)
    add_random_epilogue (&layer);
  else if (test_random_int (0, 20) == 0)
    layer.output.scale = 1e-12f;
  if (gives_bytes && test_random_int (0, 2) == 0)
    layer.other = new_bytes (conv->output, false);

  for (int index = 0; kernels->get_method (conv, &weights, index, &layer.method); index++) {
    void *packed = test_alloc_aligned (kernels->packed_size (&layer));

    test_describe ("%s, result %d, %tdx%tdx%td to %td in %td groups, kernel %tdx%td",
                   layer.method.name, layer.result, conv->input.width, conv->input.height,
                   conv->input.channels, conv->output.channels, conv->groups, conv->x.kernel,
                   conv->y.kernel);
    /* So that tasks are small. */
    if (test_random_int (0, 1))
      layer.method.cache_size = 4096;
    conv->output = gives_bytes ? new_bytes (conv->output, false) : new_floats (conv->output);
    conv->packed = packed;
    kernels->pack (&layer, &weights, packed);
    kernels->run (&layer, test_alloc_aligned (kernels->scratch_size (&layer, team->size)), team);
    check_layer (&layer, &weights);
  }
}

/* Element-wise kernels. */

/* In any order of the axes, so that the last is not always contiguous. */
static ClikaLoops
make_loops (const ClikaImage *images, int n_images)
{
  ClikaLoops loops = {.rank = 4, .n_operands = n_images};
  int turn = test_random_int (0, 2) ? 0 : test_random_int (1, 3);

  for (int i = 0; i < n_images; i++) {
    const ClikaImage *image = &images[i];
    ptrdiff_t shape[] = {image->batch, image->height, image->width, image->channels};
    ptrdiff_t strides[] = {image->batch_stride, image->row_stride, image->pixel_stride,
                           image->channel_stride};

    loops.operands[i].data = image->data;
    for (int axis = 0; axis < 4; axis++) {
      loops.shape[(axis + turn) % 4] = shape[axis];
      loops.operands[i].strides[(axis + turn) % 4] = strides[axis];
    }
  }
  return loops;
}

static void
test_conversions (const ClikaCpuKernels *set)
{
  ClikaImage floats = new_floats (random_shape (test_random_int (1, 150)));
  ClikaImage bytes = new_bytes (floats, test_random_int (0, 3) == 0), back = new_floats (floats);
  ClikaQuantisation quantisation = random_quantisation (0.005f);
  int shift = 128 * test_random_int (0, 1);
  ClikaRange ranges[64] = {0}, found = {0}, expected = {0};
  ClikaTeam *team = test_team ();
  Place at = {0};

  quantisation.zero -= shift;
  *float_at (&floats, at) =
      test_random_int (0, 3) ? 2.5f * quantisation.scale : test_random_float (-1e20f, 1e20f);
  ClikaLoops loops[] = {make_loops ((ClikaImage[]){bytes, floats}, 2),
                        make_loops ((ClikaImage[]){back, bytes}, 2), make_loops (&floats, 1)};
  set->int8->quantise (&loops[0], quantisation, shift, team);
  set->int8->dequantise (&loops[1], quantisation, shift, team);
  set->int8->find_range (&loops[2], ranges, team);
  do {
    float x = *float_at (&floats, at);
    int byte =
        round_to_byte ((double) rintf (x / quantisation.scale) + quantisation.zero + shift) - shift;

    TEST_CHECK (*byte_at (&bytes, at) == (uint8_t) byte);
    TEST_CHECK (*float_at (&back, at) == (float) (byte - quantisation.zero) * quantisation.scale);
    expected = (ClikaRange){fminf (expected.least, x), fmaxf (expected.greatest, x)};
  } while (advance (&at, &floats));
  for (int i = 0; i < team->size; i++)
    found = (ClikaRange){fminf (found.least, ranges[i].least),
                         fmaxf (found.greatest, ranges[i].greatest)};
  TEST_CHECK (found.least == expected.least && found.greatest == expected.greatest);
  check_gaps (&bytes);
  test_image_check_canaries (&back);
}

static void
test_tables_and_blends (const ClikaCpuKernels *set)
{
  ClikaImage a = new_bytes (random_shape (test_random_int (1, 150)), test_random_int (0, 3) == 0);
  bool with_floats = test_random_int (0, 1);
  ClikaImage b = with_floats ? new_floats (a) : new_bytes (a, false);
  ClikaImage blended = new_bytes (a, false), looked_up = new_bytes (a, false);
  ClikaBlend blend = random_blend (test_random_float (-0.01f, 0.01f));
  Place at = {0};

  if (test_random_int (0, 1))
    b.row_stride = b.pixel_stride = 0;
  ClikaLoops loops[] = {make_loops ((ClikaImage[]){blended, a, b}, 3),
                        make_loops ((ClikaImage[]){looked_up, a}, 2)};
  set->int8->blend (&loops[0], &blend, with_floats, test_team ());
  set->int8->look_up (&loops[1], &blend.table, test_team ());
  do {
    TEST_CHECK (is_blend_of (*byte_at (&blended, at), &blend, *byte_at (&a, at),
                             with_floats ? *float_at (&b, at) : (float) *byte_at (&b, at)));
    TEST_CHECK (*byte_at (&looked_up, at) == blend.table.bytes[*byte_at (&a, at)]);
  } while (advance (&at, &a));
  check_gaps (&blended);
  check_gaps (&looked_up);
}

/* Images. */

static ptrdiff_t
random_pool_axis (ClikaPoolAxis *axis, ptrdiff_t size)
{
  ClikaConvAxis window;
  ptrdiff_t outputs = random_axis (&window, size, test_random_int (1, 7));

  *axis = (ClikaPoolAxis){window.kernel, window.stride, window.dilation, window.pad, 0};
  return outputs;
}

static void
test_max_pool (const ClikaCpuKernels *set)
{
  ClikaPool pool = {.input = new_bytes (random_shape (test_random_int (1, 100)), false)};
  Place at = {0};

  pool.output = pool.input;
  pool.output.height = random_pool_axis (&pool.y, pool.input.height);
  pool.output.width = random_pool_axis (&pool.x, pool.input.width);
  pool.output = new_bytes (pool.output, false);
  set->int8->max_pool (&pool, test_team ());
  do {
    int greatest = 0;

    for (ptrdiff_t tap = 0; tap < pool.y.size * pool.x.size; tap++) {
      Place from = {
          at.n, at.y * pool.y.stride + tap / pool.x.size * pool.y.dilation - pool.y.pad_begin,
          at.x * pool.x.stride + tap % pool.x.size * pool.x.dilation - pool.x.pad_begin, at.c};
      if (from.y >= 0 && from.y < pool.input.height && from.x >= 0 &&
          from.x<pool.input.width && * byte_at (&pool.input, from)> greatest)
        greatest = *byte_at (&pool.input, from);
    }
    TEST_CHECK (*byte_at (&pool.output, at) == greatest);
  } while (advance (&at, &pool.output));
  check_gaps (&pool.output);
}

static void
test_resize (const ClikaCpuKernels *set)
{
  ClikaResizeTaps rows[100], columns[100];
  ClikaImage input = new_bytes (random_shape (test_random_int (1, 100)), false);
  ClikaImage output = random_shape ((int) input.channels);
  Place at = {0};

  output.batch = input.batch;
  output = new_bytes (output, false);
  for (int i = 0; i < 100; i++) {
    rows[i].first = test_random_int (0, (int) input.height - 1);
    columns[i].first = test_random_int (0, (int) input.width - 1);
  }
  set->int8->resize_nearest (&(ClikaResizing){false, rows, columns, input, output}, test_team ());
  do
    TEST_CHECK (*byte_at (&output, at) ==
                *byte_at (&input, (Place){at.n, rows[at.y].first, columns[at.x].first, at.c}));
  while (advance (&at, &output));
  check_gaps (&output);
}

static void
test_average (const ClikaCpuKernels *set)
{
  ClikaImage input = new_bytes (random_shape (test_random_int (1, 150)), false);
  ClikaImage output = test_image_new (input.batch, 1, 1, input.channels);
  ClikaQuantisation from = random_quantisation (0.01f);
  ptrdiff_t area = input.height * input.width;
  Place at = {0};

  set->int8->average (&input, from, &output, test_team ());
  do {
    double sum = 0;

    for (ptrdiff_t i = 0; i < area; i++) {
      const Place place = {at.n, i / input.width, i % input.width, at.c};
      sum += *byte_at (&input, place) - from.zero;
    }
    test_check_close (*float_at (&output, at), sum * from.scale / (double) area, 1e-6);
  } while (advance (&at, &output));
  test_image_check_canaries (&output);
}

int
main (void)
{
  test_run ("layer", test_layer, 500);
  test_run ("conversions", test_conversions, 60);
  test_run ("tables and blends", test_tables_and_blends, 60);
  test_run ("max pool", test_max_pool, 60);
  test_run ("resize", test_resize, 20);
  test_run ("average", test_average, 20);
  return 0;
}
