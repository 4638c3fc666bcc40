/* Layers that turn each input pixel into a few values: a 1x1 convolution with few outputs, or a
 * transposed one whose windows neither overlap nor leave gaps. Squares of pixels by channels are
 * transposed once, so that the lanes run across pixels and every value is a full vector. */
#include <math.h>

#include "kernels/cpu/convolution/epilogue.h"
#include "kernels/cpu/convolution/split.h"
#include "kernels/cpu/convolution/zip.h"

/* The values that share one transposition. */
#define GROUP 4
#define MAX_VALUES 16
/* Each stage passes over this many pixels, so that none waits for the one before. */
#define BATCH 64
#define BATCH_VECTORS (BATCH / VEC_LANES)

/* The positions along an axis of the input whose windows meet the output. Some may lie outside the
 * input. The window of position i starts at output i * stride - @shift. */
typedef struct {
  ptrdiff_t first, count, shift;
} Span;

typedef struct {
  const ClikaConv *conv;
  Span rows, columns;
  ptrdiff_t n_values, batches_per_row;
  ClikaSplit split; /* its rows are the batches */
  struct {
    ptrdiff_t y, x, channel;
  } places[MAX_VALUES]; /* of each value, in its pixel's window */
  float biases[MAX_VALUES];
} Across;

/* Neighbouring positions, which are all in the input or all outside it. */
typedef struct {
  ptrdiff_t n, y, x, count;
} Pixels;

typedef union {
  Vec vectors[BATCH_VECTORS];
  float values[BATCH];
} Results;

static Span
find_span (const ClikaConvAxis *axis, bool transposed, ptrdiff_t output_size)
{
  ptrdiff_t shift = transposed ? axis->pad : -axis->pad;
  ptrdiff_t cut = (shift % axis->stride + axis->stride) % axis->stride;

  return (Span){(shift - cut) / axis->stride, clika_ceil_div (output_size + cut, axis->stride),
                shift};
}

static ptrdiff_t
count_values (const ClikaConv *conv)
{
  return conv->y.kernel * conv->x.kernel * conv->output.channels;
}

static bool
tiles_exactly (const ClikaConvAxis *axis, bool transposed)
{
  return axis->kernel == axis->stride && (axis->kernel == 1 || (transposed && axis->dilation == 1));
}

static size_t
packed_size (const ClikaConv *conv)
{
  return round_up (count_values (conv), GROUP) * conv->input.channels * sizeof (float);
}

static double
estimate (const ClikaConv *conv)
{
  if (conv->groups > 1 || count_values (conv) > MAX_VALUES ||
      conv->input.channels % VEC_LANES != 0 ||
      conv->input.channels <= CLIKA_CONV_STRIDED_CHANNELS ||
      !tiles_exactly (&conv->y, conv->transposed) || !tiles_exactly (&conv->x, conv->transposed))
    return INFINITY;

  double n_vectors = (double) (conv->input.batch * conv->input.height *
                               clika_ceil_div (conv->input.width, VEC_LANES));
  return n_vectors * (1.25 * (double) packed_size (conv) / sizeof (float) +
                      (double) (count_values (conv) * VEC_LANES) + 20);
}

/* Group by group, the weights of its values for each input channel. */
static void
pack (const ClikaConv *conv, const ClikaConvWeights *weights, float *packed)
{
  ptrdiff_t inputs = conv->input.channels;

  memset (packed, 0, packed_size (conv));
  for (ptrdiff_t value = 0; value < count_values (conv); value++) {
    ptrdiff_t tap = value / conv->output.channels;
    const float *from = weights->data + value % conv->output.channels * weights->output_stride +
                        tap / conv->x.kernel * weights->y_stride +
                        tap % conv->x.kernel * weights->x_stride;

    for (ptrdiff_t c = 0; c < inputs; c++)
      packed[(value / GROUP * inputs + c) * GROUP + value % GROUP] =
          from[c * weights->input_stride];
  }
}

static size_t
scratch_size (const ClikaConv *conv, int team_size)
{
  (void) conv;
  (void) team_size;
  return 0;
}

/* Adds the products of @n_pixels pixels, up to a vector of them, to a group of sums. */
VEC_INLINE void
multiply_pixels (const ClikaImage *image, const float *input, int n_pixels, const float *weights,
                 Vec *sums)
{
  for (ptrdiff_t c = 0; c < image->channels; c += VEC_LANES) {
    const float *pixel = input + c;
    Vec square[VEC_LANES];

    VEC_UNROLL
    for (int i = 0; i < VEC_LANES; i++) {
      KEEP_IN_REGISTER (pixel);
      square[i] = vec_load (pixel);
      pixel += i + 1 < n_pixels ? image->pixel_stride : 0;
    }
    transpose (square);
    VEC_UNROLL
    for (int i = 0; i < VEC_LANES; i++) {
      VEC_UNROLL
      for (int v = 0; v < GROUP; v++)
        sums[v] = vec_fma (square[i], vec_splat (*weights++), sums[v]);
    }
  }
}

/* Adds @n_pixels of the residual, @step apart. */
static void
add_residuals (const ClikaEpilogue *epilogue, float *values, const float *residual, ptrdiff_t step,
               ptrdiff_t n_pixels)
{
  for (ptrdiff_t i = 0; i < n_pixels; i++)
    values[i] = meet_residual (epilogue, values[i], residual[i * step]);
}

static void
finish_value (const Across *across, const Pixels *pixels, ptrdiff_t value, Results *results)
{
  const ClikaConv *conv = across->conv;
  ptrdiff_t stride = conv->x.stride, channel = across->places[value].channel;
  ptrdiff_t y = pixels->y * conv->y.stride - across->rows.shift + across->places[value].y;
  ptrdiff_t x = pixels->x * stride - across->columns.shift + across->places[value].x;
  /* Only the first and the last window of a row can be cut. */
  ptrdiff_t first = x < 0;
  ptrdiff_t count =
      pixels->count - first - (x + (pixels->count - 1) * stride >= conv->output.width);

  if (!is_within (y, conv->output.height) || count <= 0)
    return;
  x += first * stride;

  float *values = results->values + first;
  float *output =
      (float *) conv->output.data + pixel_offset (&conv->output, pixels->n, y, x) + channel;
  const float *residual = conv->residual.data;
  ptrdiff_t step = stride * conv->output.pixel_stride;

  if (residual)
    residual += pixel_offset (&conv->residual, pixels->n, y, x) + channel;
  if (residual && conv->epilogue.residual_first)
    add_residuals (&conv->epilogue, values, residual, stride * conv->residual.pixel_stride, count);
  clika_activate_vectors (results->vectors, (int) clika_ceil_div (pixels->count, VEC_LANES),
                          &conv->epilogue.activation);
  if (residual && !conv->epilogue.residual_first)
    add_residuals (&conv->epilogue, values, residual, stride * conv->residual.pixel_stride, count);
#pragma GCC unroll 8
  for (ptrdiff_t i = 0; i < count; i++)
    output[i * step] = values[i];
}

static void
compute_group (const Across *across, const Pixels *pixels, ptrdiff_t first_value, Results *results)
{
  const ClikaImage *image = &across->conv->input;
  const float *weights = across->conv->packed + first_value * image->channels;
  bool exist = is_within (pixels->y, image->height) && is_within (pixels->x, image->width);

  for (ptrdiff_t i = 0; i < pixels->count; i += VEC_LANES) {
    Vec sums[GROUP];

    VEC_UNROLL
    for (int v = 0; v < GROUP; v++)
      sums[v] = vec_splat (across->biases[first_value + v]);
    if (exist) {
      const float *input =
          (const float *) image->data + pixel_offset (image, pixels->n, pixels->y, pixels->x + i);

      if (pixels->count - i >= VEC_LANES)
        multiply_pixels (image, input, VEC_LANES, weights, sums);
      else
        multiply_pixels (image, input, (int) (pixels->count - i), weights, sums);
    }
    VEC_UNROLL
    for (int v = 0; v < GROUP; v++)
      results[v].vectors[i / VEC_LANES] = sums[v];
  }
  for (ptrdiff_t v = 0; v < clika_min (GROUP, across->n_values - first_value); v++)
    finish_value (across, pixels, first_value + v, &results[v]);
}

static void
run_task (const void *args, ptrdiff_t task, int member)
{
  const Across *across = args;
  const Span *rows = &across->rows, *columns = &across->columns;
  ClikaShare share = clika_split_get_share (&across->split, task);
  Results results[GROUP] = {0};

  (void) member;
  for (ptrdiff_t i = share.first_row; i < share.first_row + share.n_rows; i++) {
    ptrdiff_t row = i / across->batches_per_row;
    ptrdiff_t x = columns->first + i % across->batches_per_row * BATCH;
    ptrdiff_t end = clika_min (x + BATCH, columns->first + columns->count);
    ptrdiff_t cuts[] = {x, clamp (0, x, end), clamp (across->conv->input.width, x, end), end};

    for (int part = 0; part < 3; part++) {
      Pixels pixels = {row / rows->count, rows->first + row % rows->count, cuts[part],
                       cuts[part + 1] - cuts[part]};

      for (ptrdiff_t value = 0; pixels.count > 0 && value < across->n_values; value += GROUP)
        compute_group (across, &pixels, value, results);
    }
  }
}

static void
run (const ClikaConv *conv, void *scratch, ClikaTeam *team)
{
  Across across = {.conv = conv,
                   .n_values = count_values (conv),
                   .rows = find_span (&conv->y, conv->transposed, conv->output.height),
                   .columns = find_span (&conv->x, conv->transposed, conv->output.width)};

  across.batches_per_row = clika_ceil_div (across.columns.count, BATCH);
  ptrdiff_t n_batches = conv->output.batch * across.rows.count * across.batches_per_row;

  (void) scratch;
  for (ptrdiff_t value = 0; value < across.n_values; value++) {
    ptrdiff_t tap = value / conv->output.channels, channel = value % conv->output.channels;

    across.places[value].y = tap / conv->x.kernel;
    across.places[value].x = tap % conv->x.kernel;
    across.places[value].channel = channel;
    across.biases[value] = conv->bias ? conv->bias[channel] : 0;
  }
  across.split = (ClikaSplit){.n_rows = n_batches,
                              .n_panels = 1,
                              .max_rows = n_batches,
                              .granule = 1,
                              .cycles = estimate (conv)};
  clika_split_run (&across.split, team, run_task, &across);
}

const ClikaConvAlgorithm clika_conv_across = {"across",     estimate, packed_size, pack,
                                              scratch_size, run,      NULL,        NULL};
