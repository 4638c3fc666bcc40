/* One row times many panels, as when a decoder adds a token. It waits for memory, which gives a
 * core more when it is read in several places at once. */
#include "kernels/cpu/convolution/int16.h"

#define N_SUMS (INT16_ROW_PANELS * INT16_PANEL_VECTORS)

VEC_INLINE void
add_term (const float *term, const float *const *panels, ptrdiff_t row, Vec *sums)
{
  int32_t bits;

  memcpy (&bits, term, sizeof bits);
  VEC_UNROLL
  for (int i = 0; i < N_SUMS; i++) {
    const float *weights = panels[i / INT16_PANEL_VECTORS] +
                           (row * INT16_PANEL_VECTORS + i % INT16_PANEL_VECTORS) * VEC_LANES;

    sums[i] = add_int16_products ((Vec) (bits + (VecInt){0}), vec_load (weights), sums[i]);
  }
}

void
clika_int16_multiply_row (const PanelProduct *products, const Int16Rows *from)
{
  const Int16Form form = from->form;
  const float *panels[INT16_ROW_PANELS];
  Vec sums[N_SUMS] = {0};
  ptrdiff_t row = 1;

  for (int p = 0; p < INT16_ROW_PANELS; p++)
    panels[p] = products[p].weights;
  for (ptrdiff_t triple = 0; triple < form.n_triples; triple++)
    for (ptrdiff_t third = 0; third < 3; third++)
      add_term (from->terms + third * form.n_triples + triple, panels, row++, sums);
  for (; row <= form.depth; row++)
    add_term (from->terms + row - 1, panels, row, sums);

  VEC_UNROLL
  for (int p = 0; p < INT16_ROW_PANELS; p++) {
    Vec outputs[MAX_SUMS];

    VEC_UNROLL
    for (int v = 0; v < INT16_PANEL_VECTORS; v++) {
      Vec scales =
          vec_load (panels[p] + (row * INT16_PANEL_VECTORS + v) * VEC_LANES) * from->scales[0];

      outputs[v] = vec_fma (vec_from_int ((VecInt) sums[p * INT16_PANEL_VECTORS + v]), scales,
                            load_bias (&products[p], v, INT16_PANEL_VECTORS));
    }
    finish_tile (&products[p], 0, 1, INT16_PANEL_VECTORS, outputs);
  }
}
