/* A network's first layer, with a few input channels in any layout. The rows that it reads are
 * interleaved into a small ring, with their padding. Each row of a window is then one run of
 * neighbouring terms, which a panel of one vector can take in pairs. */
#include "kernels/cpu/convolution/stem.h"

#include <math.h>

#include "kernels/cpu/convolution/panel.h"
#include "kernels/cpu/convolution/split.h"
#include "kernels/cpu/vector-shuffle.h"

/* Longer rows of outputs are cut, so that the ring stays in the nearest cache. */
#define MAX_SEGMENT 160
/* Every row of outputs passes over all the weights. */
#define MAX_OUTPUTS 128
#define MAX_DEPTH (MAX_STEM_KERNEL * MAX_STEM_KERNEL * CLIKA_CONV_STRIDED_CHANNELS)

typedef struct {
  const ClikaConv *conv;
  bool paired;
  ptrdiff_t run;     /* the terms in a row of a window; if paired, maybe with one weight of zero */
  ptrdiff_t segment; /* the outputs in one */
  ptrdiff_t slot_floats, panel_channels;
  ClikaSplit split; /* its rows are the output's, and its panels the segments */
  float *rings;
  ptrdiff_t windows[MAX_SEGMENT], output_pixels[MAX_SEGMENT], residual_pixels[MAX_SEGMENT];
} Stem;

static bool
is_paired (const ClikaConv *conv)
{
  return CAN_PAIR_TERMS && conv->output.channels <= VEC_LANES;
}

static ptrdiff_t
count_run (const ClikaConv *conv)
{
  return round_up (conv->x.kernel * conv->input.channels, is_paired (conv) ? 2 : 1);
}

/* The pixels that @n_outputs read, and one more for the weight of zero. */
static ptrdiff_t
count_columns (const ClikaConv *conv, ptrdiff_t n_outputs)
{
  return (n_outputs - 1) * conv->x.stride + conv->x.kernel + 1;
}

/* There is room for a vector after any pixel. */
static ptrdiff_t
count_slot_floats (const ClikaConv *conv)
{
  return round_up (count_columns (conv, MAX_SEGMENT) * conv->input.channels, VEC_LANES) + VEC_LANES;
}

static ptrdiff_t
count_panel_channels (const ClikaConv *conv)
{
  ptrdiff_t n_vectors = clika_ceil_div (conv->output.channels, VEC_LANES);

  return clika_ceil_div (n_vectors, clika_ceil_div (n_vectors, MAX_PANEL_VECTORS)) * VEC_LANES;
}

static size_t
panels_size (const ClikaConv *conv)
{
  return conv->y.kernel * count_run (conv) * round_up (conv->output.channels, VEC_LANES) *
         sizeof (float);
}

/* Int16 keeps the float32 panels, for the rows that it declines. */
static size_t
packed_size (const ClikaConv *conv)
{
  return panels_size (conv) + (conv->method.is_int16 ? clika_stem_int16_size (conv) : 0);
}

/* Spectra and signals must keep small values beside large ones, as a picture need not. */
static bool
may_read_picture (const ClikaConv *conv)
{
  return conv->input.channels >= 3 && conv->y.kernel > 1 && conv->x.kernel > 1;
}

static double
estimate (const ClikaConv *conv)
{
  if (conv->transposed || conv->groups > 1 || conv->input.channels > CLIKA_CONV_STRIDED_CHANNELS ||
      conv->output.channels > MAX_OUTPUTS || conv->y.dilation > 1 || conv->x.dilation > 1 ||
      conv->y.kernel > MAX_STEM_KERNEL || conv->x.kernel > MAX_STEM_KERNEL ||
      conv->x.stride > conv->x.kernel || (conv->method.is_int16 && !may_read_picture (conv)))
    return INFINITY;

  double n_pixels = (double) count_pixels (&conv->output);
  double n_vectors = (double) clika_ceil_div (conv->output.channels, VEC_LANES);
  double multiplies = (double) panels_size (conv) / sizeof (Vec);
  double pixel_cycles = 1.5 * n_vectors + 16 / (double) conv->output.width;

  if (conv->method.is_int16) {
    /* A tile of one vector has more loads than multiplications. */
    multiplies = (n_vectors == 1 ? 1.4 : n_vectors) * (double) count_stem_pairs (conv);
    pixel_cycles +=
        n_vectors + 100 / (double) conv->output.width +
        5.0 * (double) (conv->y.stride * conv->x.stride * conv->input.channels) / VEC_LANES;
  }
  return estimate_product (n_pixels * multiplies, panels_size (conv)) + n_pixels * pixel_cycles;
}

static void
pack (const ClikaConv *conv, const ClikaConvWeights *weights, float *packed)
{
  ptrdiff_t inputs = conv->input.channels, run = count_run (conv),
            step = count_panel_channels (conv);

  memset (packed, 0, panels_size (conv));
  for (ptrdiff_t first = 0; first < conv->output.channels; first += step) {
    ptrdiff_t channels = clika_min (step, conv->output.channels - first);
    const float *from = weights->data + first * weights->output_stride;
    float *panel = packed + first * conv->y.kernel * run;

    for (ptrdiff_t ky = 0; ky < conv->y.kernel; ky++)
      for (ptrdiff_t kx = 0; kx < conv->x.kernel; kx++)
        clika_panel_pack (&(PanelSource){from + ky * weights->y_stride + kx * weights->x_stride,
                                         channels, inputs, weights->output_stride,
                                         weights->input_stride, NULL},
                          1, panel + (ky * run + kx * inputs) * round_up (channels, VEC_LANES));
  }
  if (is_paired (conv))
    clika_panel_pair_terms (packed, panels_size (conv));
  if (conv->method.is_int16)
    clika_stem_int16_pack (conv, weights, packed + panels_size (conv) / sizeof (float));
}

static ptrdiff_t
ring_size (const ClikaConv *conv)
{
  return round_up (conv->y.kernel * count_slot_floats (conv) *
                       (ptrdiff_t) (sizeof (float) + sizeof (int16_t)),
                   CACHE_LINE);
}

static size_t
scratch_size (const ClikaConv *conv, int team_size)
{
  return clika_scratch_for_team (ring_size (conv), team_size);
}

static void
interleave (const ClikaImage *image, const float *from, ptrdiff_t n_pixels, float *to)
{
  ptrdiff_t channels = image->channels, x = 0;

  if (image->pixel_stride == channels && (image->channel_stride == 1 || channels == 1)) {
    for (ptrdiff_t i = 0; i < n_pixels * channels; i += VEC_LANES) {
      int count = vec_count (n_pixels * channels - i);
      vec_store_part (to + i, vec_load_part (from + i, count), count);
    }
    return;
  }
  for (; channels == 3 && image->pixel_stride == 1 && x + VEC_LANES <= n_pixels; x += VEC_LANES) {
    Vec planes[3];

    VEC_UNROLL
    for (int c = 0; c < 3; c++)
      planes[c] = vec_load (from + c * image->channel_stride + x);
    vec_interleave_three (planes);
    VEC_UNROLL
    for (ptrdiff_t c = 0; c < 3; c++)
      vec_store (to + 3 * x + c * VEC_LANES, planes[c]);
  }
  for (; x < n_pixels; x++)
    for (ptrdiff_t c = 0; c < channels; c++)
      to[x * channels + c] = from[x * image->pixel_stride + c * image->channel_stride];
}

/* Fills @slot with columns @left to @right of input row @y, all of which may lie in the padding. */
static void
fill_slot (const ClikaConv *conv, ptrdiff_t n, ptrdiff_t y, ptrdiff_t left, ptrdiff_t right,
           float *slot)
{
  const ClikaImage *input = &conv->input;
  ptrdiff_t first = is_within (y, input->height) ? clamp (0, left, right) : right;
  ptrdiff_t end = clamp (input->width, first, right);
  size_t pixel_size = input->channels * sizeof (float);

  if (first > left)
    memset (slot, 0, (first - left) * pixel_size);
  if (end > first)
    interleave (input, (const float *) input->data + pixel_offset (input, n, y, first), end - first,
                slot + (first - left) * input->channels);
  if (right > end)
    memset (slot + (end - left) * input->channels, 0, (right - end) * pixel_size);
}

static void
multiply_panels (const Stem *stem, const PanelProduct *whole)
{
  for (ptrdiff_t first = 0; first < whole->channels; first += stem->panel_channels) {
    PanelProduct part = take_stem_channels (whole, first, stem->panel_channels);

    part.weights += first * part.depth;
    clika_panel_multiply (&part);
  }
}

/* Computes the outputs from column @x on in @share's rows. */
static void
compute_segment (const Stem *stem, const ClikaShare *share, ptrdiff_t x, float *slots)
{
  const ClikaConv *conv = stem->conv;
  ptrdiff_t kernel = conv->y.kernel, left = x * conv->x.stride - conv->x.pad;
  ptrdiff_t n = share->first_row / conv->output.height, y = share->first_row % conv->output.height;
  ptrdiff_t terms[MAX_DEPTH], n_kept = 0, top_slot = 0;
  Fetcher fetcher;
  PanelProduct product = {
      .fetcher = &fetcher,
      .input = slots,
      .rows = stem->windows,
      .terms = terms,
      .n_rows = clika_min (stem->segment, conv->output.width - x),
      .depth = kernel * stem->run,
      .weights = conv->packed,
      .channels = conv->output.channels,
      .paired = stem->paired,
      .bias = conv->bias,
      .to = {NULL, stem->output_pixels, VEC_LANES, NULL, stem->residual_pixels, &conv->epilogue},
  };
  ptrdiff_t n_columns = count_columns (conv, product.n_rows);
  StemRing ring = {.conv = conv,
                   .packed = conv->packed + panels_size (conv) / sizeof (float),
                   .slots = slots,
                   .rounded = (int16_t *) (slots + kernel * stem->slot_floats),
                   .slot_length = stem->slot_floats,
                   .n_used = n_columns * conv->input.channels};

  for (ptrdiff_t i = 0; i < share->n_rows; i++) {
    ptrdiff_t top = y * conv->y.stride - conv->y.pad;

    for (ptrdiff_t ky = 0; ky < kernel; ky++) {
      ptrdiff_t slot = (top_slot + ky) % kernel;

      fill_sequence (terms + ky * stem->run, stem->run, slot * stem->slot_floats, 1);
      if (ky < n_kept)
        continue;
      fill_slot (conv, n, top + ky, left, left + n_columns, slots + slot * stem->slot_floats);
      if (conv->method.is_int16)
        clika_stem_int16_measure (&ring, slot);
    }
    product.to.output = (float *) conv->output.data + pixel_offset (&conv->output, n, y, x);
    if (conv->residual.data)
      product.to.residual = (float *) conv->residual.data + pixel_offset (&conv->residual, n, y, x);
    clika_fetcher_init_rows (&fetcher, &conv->input,
                             pixel_offset (&conv->input, n, top + kernel, left), conv->y.stride,
                             n_columns, product.n_rows / TILE_ROWS (1));
    if (!conv->method.is_int16 || !clika_stem_int16_multiply (&ring, top_slot, &product))
      multiply_panels (stem, &product);

    top_slot = (top_slot + conv->y.stride) % kernel;
    n_kept = kernel - conv->y.stride;
    if (++y == conv->output.height) {
      n++;
      y = n_kept = 0;
    }
  }
}

static void
run_task (const void *args, ptrdiff_t task, int member)
{
  const Stem *stem = args;
  ClikaShare share = clika_split_get_share (&stem->split, task);

  for (ptrdiff_t segment = share.first_panel; segment < share.end_panel; segment++)
    compute_segment (stem, &share, segment * stem->segment,
                     clika_scratch_of_member (stem->rings, ring_size (stem->conv), member));
}

static void
run (const ClikaConv *conv, void *scratch, ClikaTeam *team)
{
  ptrdiff_t width = conv->output.width, n_rows = conv->output.batch * conv->output.height;
  Stem stem = {
      .conv = conv,
      .paired = is_paired (conv),
      .run = count_run (conv),
      .segment = clika_min (width, MAX_SEGMENT),
      .slot_floats = count_slot_floats (conv),
      .panel_channels = count_panel_channels (conv),
      .split = {.n_rows = n_rows,
                .n_panels = clika_ceil_div (width, MAX_SEGMENT),
                .max_rows = n_rows,
                .granule = 1,
                .cycles = estimate (conv)},
      .rings = scratch,
  };

  fill_sequence (stem.windows, stem.segment, 0, conv->x.stride * conv->input.channels);
  fill_sequence (stem.output_pixels, stem.segment, 0, conv->output.pixel_stride);
  fill_sequence (stem.residual_pixels, stem.segment, 0, conv->residual.pixel_stride);
  clika_split_run (&stem.split, team, run_task, &stem);
}

const ClikaConvAlgorithm clika_conv_stem = {"stem",       estimate, packed_size, pack,
                                            scratch_size, run,      NULL,        "stem-int16"};
