/* The register tile for so few output channels that they would leave most lanes idle. The lanes run
 * along the terms instead, and a square of such sums is added up into one vector of rows. */
#include "kernels/cpu/convolution/tile.h"
#include "kernels/cpu/convolution/zip.h"

/* These share each load of an input. */
#define CHANNELS_AT_ONCE 3
/* As many as there are registers for, integer ones too. */
#define MAX_ROWS_AT_ONCE (VEC_LANES == 4 ? 4 : 8)
#define ROWS_AT_ONCE(channels) ((channels) == 1 || VEC_REGISTERS == 32 ? MAX_ROWS_AT_ONCE : 4)
#define BATCH_ROWS 80

/* One channel of a batch of rows. */
typedef union {
  Vec vectors[BATCH_ROWS / VEC_LANES];
  float values[BATCH_ROWS];
} Sums;

/* The dot products of a few of @rows, from @first on, with the weights of @n_channels. */
VEC_INLINE void
multiply_tile (const PanelProduct *product, const ptrdiff_t *rows, ptrdiff_t first,
               const float *weights, int n_channels, Sums *to)
{
  const int n_rows = ROWS_AT_ONCE (n_channels);
  Vec sums[CHANNELS_AT_ONCE][VEC_LANES] = {0};
  ptrdiff_t k = 0;

  do {
    const float *input = product->input + product->terms[k];
    Vec taps[CHANNELS_AT_ONCE];

    VEC_UNROLL
    for (int c = 0; c < n_channels; c++)
      taps[c] = vec_load (weights + c * product->depth + k);
    VEC_UNROLL
    for (int r = 0; r < n_rows; r++) {
      Vec x = vec_load (input + rows[first + r]);

      if (n_channels > 1)
        x = pin (x);
      VEC_UNROLL
      for (int c = 0; c < n_channels; c++)
        sums[c][r] = vec_fma (x, taps[c], sums[c][r]);
    }
  } while ((k += VEC_LANES) < product->depth);

  VEC_UNROLL
  for (int c = 0; c < n_channels; c++) {
    Vec totals = sum_each (sums[c], n_rows);

    memcpy (to[c].values + first, &totals, n_rows * sizeof (float));
  }
}

VEC_INLINE void
multiply_batch (const PanelProduct *product, const ptrdiff_t *rows, ptrdiff_t n_rows,
                ptrdiff_t channel, int n_channels, Sums *to)
{
  for (ptrdiff_t row = 0; row < n_rows; row += ROWS_AT_ONCE (n_channels)) {
    fetcher_step (product->fetcher);
    multiply_tile (product, rows, row, product->weights + channel * product->depth, n_channels, to);
  }
}

VEC_INLINE void
add_residuals (const Destination *to, ptrdiff_t first_row, ptrdiff_t n_rows, ptrdiff_t channel,
               float *sums)
{
  for (ptrdiff_t r = 0; r < n_rows; r++)
    sums[r] = meet_residual (to->epilogue, sums[r],
                             to->residual[to->residual_pixels[first_row + r] + channel]);
}

/* Each stage passes over all the rows, so that none waits for the one before. */
static void
finish_channel (const PanelProduct *product, ptrdiff_t first_row, ptrdiff_t n_rows,
                ptrdiff_t channel, Sums *sums)
{
  const Destination *to = &product->to;
  int n_vectors = (int) clika_ceil_div (n_rows, VEC_LANES);

  for (int i = 0; product->bias && i < n_vectors; i++)
    sums->vectors[i] += product->bias[channel];
  if (to->residual && to->epilogue->residual_first)
    add_residuals (to, first_row, n_rows, channel, sums->values);
  clika_activate_vectors (sums->vectors, n_vectors, &to->epilogue->activation);
  if (to->residual && !to->epilogue->residual_first)
    add_residuals (to, first_row, n_rows, channel, sums->values);
  for (ptrdiff_t r = 0; r < n_rows; r++)
    to->output[to->output_pixels[first_row + r] + channel] = sums->values[r];
}

void
clika_narrow_multiply (const PanelProduct *product)
{
  Sums sums[CHANNELS_AT_ONCE] = {0};

  for (ptrdiff_t row = 0; row < product->n_rows; row += BATCH_ROWS) {
    ptrdiff_t n_rows = clika_min (BATCH_ROWS, product->n_rows - row), last_rows[BATCH_ROWS];
    const ptrdiff_t *rows = product->rows + row;

    if (n_rows % MAX_ROWS_AT_ONCE != 0) {
      for (ptrdiff_t r = 0; r < BATCH_ROWS; r++)
        last_rows[r] = rows[r < n_rows ? r : 0];
      rows = last_rows;
    }
    for (ptrdiff_t first = 0; first < product->channels; first += CHANNELS_AT_ONCE) {
      ptrdiff_t count = clika_min (product->channels - first, CHANNELS_AT_ONCE);

      if (count == 1)
        multiply_batch (product, rows, n_rows, first, 1, sums);
      else if (count == 2)
        multiply_batch (product, rows, n_rows, first, 2, sums);
      else
        multiply_batch (product, rows, n_rows, first, CHANNELS_AT_ONCE, sums);
      for (ptrdiff_t c = 0; c < count; c++)
        finish_channel (product, row, n_rows, first + c, &sums[c]);
    }
  }
}
