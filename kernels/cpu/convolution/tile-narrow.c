/* The register tile for so few output channels that they would leave most lanes idle. The lanes run
 * along the terms instead, and a square of such sums is added up into one vector of rows. */
#include "kernels/cpu/convolution/tile.h"
#include "kernels/cpu/convolution/zip.h"

/* As many as there are integer registers for. */
#define ROWS_AT_ONCE (VEC_LANES == 4 ? 4 : 8)
/* Their inputs stay in the nearest cache from one channel to the next. */
#define BATCH_ROWS 80

/* Lane i is the dot product of @weights with the row at @rows[i]. */
VEC_INLINE Vec
multiply_rows (const PanelProduct *product, const ptrdiff_t *rows, const float *weights)
{
  Vec sums[VEC_LANES] = {0};

  VEC_UNROLL
  for (int first = 0; first < VEC_LANES; first += ROWS_AT_ONCE) {
    ptrdiff_t k = 0;
    do {
      const float *input = product->input + product->terms[k];
      VEC_UNROLL
      for (int r = first; r < first + ROWS_AT_ONCE; r++)
        sums[r] = vec_fma (vec_load (input + rows[r]), vec_load (weights + k), sums[r]);
    } while ((k += VEC_LANES) < product->depth);
  }
  return sum_each (sums, VEC_LANES);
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
compute_channel (const PanelProduct *product, const ptrdiff_t *rows, ptrdiff_t first_row,
                 ptrdiff_t n_rows, ptrdiff_t channel)
{
  const Destination *to = &product->to;
  float bias = product->bias ? product->bias[channel] : 0;
  int n_vectors = (int) clika_ceil_div (n_rows, VEC_LANES);
  union {
    Vec vectors[BATCH_ROWS / VEC_LANES];
    float values[BATCH_ROWS];
  } sums = {0};

  for (ptrdiff_t i = 0; i < n_vectors; i++)
    sums.vectors[i] =
        multiply_rows (product, rows + i * VEC_LANES, product->weights + channel * product->depth) +
        bias;
  if (to->residual && to->epilogue->residual_first)
    add_residuals (to, first_row, n_rows, channel, sums.values);
  clika_activate_vectors (sums.vectors, n_vectors, &to->epilogue->activation);
  if (to->residual && !to->epilogue->residual_first)
    add_residuals (to, first_row, n_rows, channel, sums.values);
  for (ptrdiff_t r = 0; r < n_rows; r++)
    to->output[to->output_pixels[first_row + r] + channel] = sums.values[r];
}

void
clika_narrow_multiply (const PanelProduct *product)
{
  for (ptrdiff_t row = 0; row < product->n_rows; row += BATCH_ROWS) {
    ptrdiff_t n_rows = clika_min (BATCH_ROWS, product->n_rows - row), last_rows[BATCH_ROWS];
    const ptrdiff_t *rows = product->rows + row;

    if (n_rows % VEC_LANES != 0) {
      for (ptrdiff_t r = 0; r < BATCH_ROWS; r++)
        last_rows[r] = rows[r < n_rows ? r : 0];
      rows = last_rows;
    }
    for (ptrdiff_t c = 0; c < product->channels; c++)
      compute_channel (product, rows, row, n_rows, c);
  }
}
