/* A stem in int16. A window has too few terms to repay a scale of its own, so all the rows in the
 * ring share one. Scales and equalisers are powers of two: a row is then seldom rounded twice, and
 * pixels that are whole numbers stay exact.
 *
 * The packed weights are a vector of equalisers for each input channel, in the order of a slot, a
 * row of scales, and a row for each pair of terms. */
#include <math.h>

#include "kernels/cpu/convolution/int16.h"
#include "kernels/cpu/convolution/stem.h"
#include "kernels/cpu/vector-reduce.h"

/* A sum is at most the largest input times the sum of the weights' magnitudes, which rounding may
 * raise by one each. */
#define INPUT_BITS 14
#define WEIGHTS_TOTAL 130000.0f
#define MAX_WEIGHT 32000.0f
/* Times the mean magnitude. A larger input would leave its neighbours too few bits. */
#define MAX_PEAK_RATIO 64
#define LEAST_PEAK 1e-20f

#define STEM_TILE_ROWS (VEC_REGISTERS == 32 ? 8 : 6)
#define MAX_PAIRS (MAX_STEM_KERNEL * (MAX_STEM_KERNEL * CLIKA_CONV_STRIDED_CHANNELS + 1) / 2)

typedef int16_t HalfVec __attribute__ ((vector_size (sizeof (Vec) / 2)));

static ptrdiff_t
count_columns (const ClikaConv *conv)
{
  return round_up (conv->output.channels, VEC_LANES);
}

size_t
clika_stem_int16_size (const ClikaConv *conv)
{
  return (conv->input.channels * VEC_LANES + (1 + count_stem_pairs (conv)) * count_columns (conv)) *
         sizeof (float);
}

static float
get_weight (const ClikaConv *conv, const ClikaConvWeights *weights, ptrdiff_t output,
            ptrdiff_t input, ptrdiff_t tap)
{
  return weights
      ->data[output * weights->output_stride + input * weights->input_stride +
             tap / conv->x.kernel * weights->y_stride + tap % conv->x.kernel * weights->x_stride];
}

/* Each weight takes over the error of the one before, so that a channel's sum is right. A picture
 * is mostly flat, and its brightness would otherwise leak into the filters that look for edges.
 * Returns the scale. */
static float
pack_column (const ClikaConv *conv, const ClikaConvWeights *weights, const float *equalisers,
             ptrdiff_t output, float *pairs)
{
  ptrdiff_t inputs = conv->input.channels, n_taps = conv->y.kernel * conv->x.kernel;
  float total = LEAST_PEAK, largest = 0;

  for (ptrdiff_t i = 0; i < inputs * n_taps; i++) {
    float size =
        fabsf (get_weight (conv, weights, output, i / n_taps, i % n_taps)) / equalisers[i / n_taps];

    total += size;
    largest = size > largest ? size : largest;
  }

  float scale = isfinite (total) ? fmaxf (total / WEIGHTS_TOTAL, largest / MAX_WEIGHT) : NAN;
  for (ptrdiff_t input = 0; input < inputs && !isnan (scale); input++) {
    float owed = 0;

    for (ptrdiff_t tap = 0; tap < n_taps; tap++) {
      ptrdiff_t term = tap / conv->x.kernel * round_up (conv->x.kernel * inputs, 2) +
                       tap % conv->x.kernel * inputs + input;

      owed += get_weight (conv, weights, output, input, tap) / equalisers[input] / scale;
      int16_t whole = (int16_t) lrintf (owed);
      owed -= whole;
      memcpy ((int16_t *) (pairs + term / 2 * count_columns (conv)) + term % 2, &whole,
              sizeof whole);
    }
  }
  return scale;
}

void
clika_stem_int16_pack (const ClikaConv *conv, const ClikaConvWeights *weights, float *packed)
{
  ptrdiff_t inputs = conv->input.channels, n_taps = conv->y.kernel * conv->x.kernel;
  float *scales = packed + inputs * VEC_LANES;

  memset (packed, 0, clika_stem_int16_size (conv));
  for (ptrdiff_t input = 0; input < inputs; input++) {
    float total = LEAST_PEAK;

    for (ptrdiff_t i = 0; i < conv->output.channels * n_taps; i++)
      total += fabsf (get_weight (conv, weights, i / n_taps, input, i % n_taps));
    for (ptrdiff_t i = input; i < inputs * VEC_LANES; i += inputs)
      packed[i] = exp2f (logbf (total));
  }
  for (ptrdiff_t output = 0; output < conv->output.channels; output++)
    scales[output] =
        pack_column (conv, weights, packed, output, scales + count_columns (conv) + output);
}

/* Loads the vector at @index of a slot, and steps @equaliser on. */
VEC_INLINE Vec
load_equalised (const StemRing *ring, const float *slot, ptrdiff_t index, ptrdiff_t *equaliser)
{
  Vec x = vec_load (slot + index) * vec_load (ring->packed + *equaliser * VEC_LANES);

  *equaliser = *equaliser + 1 < ring->conv->input.channels ? *equaliser + 1 : 0;
  return x;
}

void
clika_stem_int16_measure (StemRing *ring, ptrdiff_t slot)
{
  float *values = ring->slots + slot * ring->slot_length;
  Vec peaks = vec_zero (), totals = vec_zero ();

  vec_store (values + ring->n_used, vec_zero ());
  for (ptrdiff_t i = 0, equaliser = 0; i < ring->n_used; i += VEC_LANES) {
    Vec sizes = vec_abs (load_equalised (ring, values, i, &equaliser));

    peaks = vec_max (peaks, sizes);
    totals += sizes;
  }
  ring->peaks[slot] = vec_largest (peaks);
  ring->totals[slot] = vec_sum (totals);
  ring->factors[slot] = 0;
}

static void
round_slot (StemRing *ring, ptrdiff_t slot, float factor)
{
  const StemRing from = *ring;
  const float *values = from.slots + slot * from.slot_length;
  int16_t *to = from.rounded + slot * from.slot_length;

  for (ptrdiff_t i = 0, equaliser = 0; i < from.n_used; i += VEC_LANES)
    *(HalfVec *) (to + i) = __builtin_convertvector(
        round_to_low_half (load_equalised (&from, values, i, &equaliser), vec_splat (factor)),
        HalfVec);
  ring->factors[slot] = factor;
}

/* What the ring is to be rounded with, or 0. */
static float
choose_factor (const StemRing *ring)
{
  ptrdiff_t n_slots = ring->conv->y.kernel;
  float peak = 0, total = 0;

  for (ptrdiff_t slot = 0; slot < n_slots; slot++) {
    peak = ring->peaks[slot] > peak ? ring->peaks[slot] : peak;
    total += ring->totals[slot];
  }
  if (total == 0)
    return 1;
  if (!isfinite (total) || peak < LEAST_PEAK ||
      peak / MAX_PEAK_RATIO > total / (float) (n_slots * ring->n_used))
    return 0;
  return ldexpf (1, INPUT_BITS - 1 - ilogbf (peak));
}

/* A product whose input and tables count in int16. */
typedef struct {
  PanelProduct product;
  const int16_t *input;
  const float *scales;
  ptrdiff_t n_columns;
  float unit; /* the inverse of the ring's factor */
} StemProduct;

VEC_INLINE void
multiply_tile (const StemProduct *stem, ptrdiff_t first_row, int n_vectors)
{
  const PanelProduct *product = &stem->product;
  const int16_t *windows[STEM_TILE_ROWS];
  const float *weights = product->weights;
  Vec sums[MAX_SUMS];

  VEC_UNROLL
  for (int r = 0; r < STEM_TILE_ROWS; r++) {
    windows[r] = stem->input + product->rows[first_row + r];
    KEEP_IN_REGISTER (windows[r]);
    VEC_UNROLL
    for (int v = 0; v < n_vectors; v++)
      sums[r * n_vectors + v] = vec_zero ();
  }
  for (const ptrdiff_t *term = product->terms, *end = term + product->depth; term < end;
       term++, weights += stem->n_columns) {
    Vec w[INT16_PANEL_VECTORS];

    VEC_UNROLL
    for (ptrdiff_t v = 0; v < n_vectors; v++)
      w[v] = pin (vec_load (weights + v * VEC_LANES));
    VEC_UNROLL
    for (int r = 0; r < STEM_TILE_ROWS; r++) {
      int32_t pair;

      memcpy (&pair, windows[r] + *term, sizeof pair);
      Vec inputs = pin ((Vec) (pair + (VecInt){0}));
      VEC_UNROLL
      for (int v = 0; v < n_vectors; v++)
        sums[r * n_vectors + v] = add_int16_products (inputs, w[v], sums[r * n_vectors + v]);
    }
  }
  VEC_UNROLL
  for (int v = 0; v < n_vectors; v++) {
    Vec scales = vec_load (stem->scales + (ptrdiff_t) v * VEC_LANES) * stem->unit;
    Vec bias = load_bias (product, v, n_vectors);

    VEC_UNROLL
    for (int r = 0; r < STEM_TILE_ROWS; r++)
      sums[r * n_vectors + v] =
          vec_fma (vec_from_int ((VecInt) sums[r * n_vectors + v]), scales, bias);
  }
  finish_tile (product, first_row, STEM_TILE_ROWS, n_vectors, sums);
}

/* The last tile may overlap the one before. */
#define DEFINE_WIDTH(vectors)                                                                 \
  ONE_REGISTER_A_SUM static void multiply_##vectors (const StemProduct *stem)                 \
  {                                                                                           \
    for (ptrdiff_t row = 0; HAS_INT16 && row < stem->product.n_rows; row += STEM_TILE_ROWS) { \
      fetcher_step (stem->product.fetcher);                                                   \
      multiply_tile (stem, clika_min (row, stem->product.n_rows - STEM_TILE_ROWS), vectors);  \
    }                                                                                         \
  }
DEFINE_WIDTH (1)
DEFINE_WIDTH (2)

bool
clika_stem_int16_multiply (StemRing *ring, ptrdiff_t top_slot, const PanelProduct *product)
{
  const ClikaConv *conv = ring->conv;
  const ptrdiff_t panel_channels = (ptrdiff_t) INT16_PANEL_VECTORS * VEC_LANES;
  ptrdiff_t terms[MAX_PAIRS], run = count_stem_pairs (conv) / conv->y.kernel;
  float factor = choose_factor (ring);

  if (factor == 0 || product->n_rows < STEM_TILE_ROWS)
    return false;
  for (ptrdiff_t ky = 0, slot = top_slot; ky < conv->y.kernel; ky++) {
    if (ring->factors[slot] != factor)
      round_slot (ring, slot, factor);
    fill_sequence (terms + ky * run, run, slot * ring->slot_length, 2);
    slot = slot + 1 < conv->y.kernel ? slot + 1 : 0;
  }
  for (ptrdiff_t first = 0; first < product->channels; first += panel_channels) {
    StemProduct stem = {take_stem_channels (product, first, panel_channels), ring->rounded,
                        ring->packed + conv->input.channels * VEC_LANES + first,
                        count_columns (conv), 1 / factor};

    stem.product.terms = terms;
    stem.product.depth = count_stem_pairs (conv);
    stem.product.weights = stem.scales + stem.n_columns;
    (stem.product.channels > VEC_LANES ? multiply_2 : multiply_1) (&stem);
  }
  return true;
}
