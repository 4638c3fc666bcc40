/* The register tile for so few output channels that they would leave most lanes idle. The lanes run
 * along the terms instead, and a square of such sums is added up into one vector of rows. */
#include "kernels/cpu/convolution/tile.h"
#include "kernels/cpu/convolution/zip.h"

/* As many as there are integer registers for. */
#define ROWS_AT_ONCE (VEC_LANES < 8 ? VEC_LANES : 8)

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
finish_channel (const PanelProduct *product, Vec sums, ptrdiff_t first_row, int n_rows,
                ptrdiff_t channel)
{
  const Destination *to = &product->to;
  Vec residual = vec_zero ();

  if (product->bias)
    sums += product->bias[channel];
  for (int r = 0; to->residual && r < n_rows; r++)
    residual[r] = to->residual[to->residual_pixels[first_row + r] + channel];
  if (to->epilogue->residual_first)
    sums = vec_activate (sums + residual, to->epilogue->activation);
  else
    sums = vec_activate (sums, to->epilogue->activation) + residual;

  float values[VEC_LANES];
  vec_store (values, sums);
  for (int r = 0; r < n_rows; r++)
    to->output[to->output_pixels[first_row + r] + channel] = values[r];
}

void
clika_narrow_multiply (const PanelProduct *product)
{
  for (ptrdiff_t row = 0; row < product->n_rows; row += VEC_LANES) {
    int n_rows = vec_count (product->n_rows - row);
    const ptrdiff_t *rows = product->rows + row;
    ptrdiff_t last_rows[VEC_LANES];

    if (n_rows < VEC_LANES) {
      for (int r = 0; r < VEC_LANES; r++)
        last_rows[r] = rows[r < n_rows ? r : 0];
      rows = last_rows;
    }
    for (ptrdiff_t c = 0; c < product->channels; c++)
      finish_channel (product, multiply_rows (product, rows, product->weights + c * product->depth),
                      row, n_rows, c);
  }
}
