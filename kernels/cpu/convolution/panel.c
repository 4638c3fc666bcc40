#include "kernels/cpu/convolution/panel.h"

#include "kernels/cpu/convolution/tile.h"
#include "kernels/cpu/convolution/zip.h"

int
clika_panel_choose_vectors (ptrdiff_t channels, ptrdiff_t depth, ptrdiff_t cache_size)
{
  ptrdiff_t vectors = clika_ceil_div (channels, VEC_LANES);
  /* Each tile reads the whole panel, so it should stay in the cache. */
  int widest =
      (int) clamp (cache_size * 5 / 8 / (depth * (ptrdiff_t) sizeof (Vec)), 2, MAX_PANEL_VECTORS);
  int usual = (int) clika_min (widest, MAX_PANEL_VECTORS - 1);

  if (vectors <= widest)
    return (int) vectors;
  /* A last panel of one vector is slow, and equal panels divide well among threads. */
  if (vectors % usual != 0 && vectors % 3 == 0 && widest >= 3)
    return 3;
  return vectors % usual == 1 && vectors % widest != 1 ? widest : usual;
}

static ptrdiff_t
find_term (const PanelSource *source, ptrdiff_t term)
{
  const PanelTaps *taps = source->taps;

  if (!taps)
    return term * source->term_stride;
  return term / taps->width / taps->height * source->term_stride +
         term / taps->width % taps->height * taps->y_stride + term % taps->width * taps->x_stride;
}

void
clika_panel_load_square (const PanelSource *source, ptrdiff_t term, ptrdiff_t channel, Vec *terms)
{
  const float *from = source->data + channel * source->channel_stride;
  int n_terms = vec_count (source->n_terms - term);
  int n_channels = vec_count (source->n_channels - channel);

  if (source->channel_stride == 1) {
    for (int t = 0; t < VEC_LANES; t++)
      terms[t] = t < n_terms ? vec_load_part (from + find_term (source, term + t), n_channels)
                             : vec_zero ();
  } else if (source->term_stride == 1 && !source->taps) {
    Vec square[VEC_LANES];
    VEC_UNROLL
    for (int c = 0; c < VEC_LANES; c++)
      square[c] = c < n_channels ? vec_load_part (from + c * source->channel_stride + term, n_terms)
                                 : vec_zero ();
    transpose (square);
    VEC_UNROLL
    for (int t = 0; t < VEC_LANES; t++)
      terms[t] = square[t];
  } else {
    memset (terms, 0, VEC_LANES * sizeof *terms);
    for (int t = 0; t < n_terms; t++) {
      const float *weights = from + find_term (source, term + t);
      for (int c = 0; c < n_channels; c++)
        terms[t][c] = weights[c * source->channel_stride];
    }
  }
}

void
clika_panel_pack (const PanelSource *source, ptrdiff_t n_taps, float *panel)
{
  ptrdiff_t width = round_up (source->n_channels, VEC_LANES), n_runs = source->n_terms / n_taps;

  for (ptrdiff_t term = 0; term < source->n_terms; term += VEC_LANES) {
    for (ptrdiff_t channel = 0; channel < source->n_channels; channel += VEC_LANES) {
      ptrdiff_t run = term / n_taps, tap = term % n_taps;
      Vec terms[VEC_LANES];

      clika_panel_load_square (source, term, channel, terms);
      for (int t = 0; t < vec_count (source->n_terms - term); t++) {
        vec_store (panel + (tap * n_runs + run) * width + channel, terms[t]);
        if (++tap == n_taps) {
          tap = 0;
          run++;
        }
      }
    }
  }
}

void
clika_panel_pair_terms (float *panels, size_t size)
{
  VecInt is_even = (vec_lane_numbers () & 1) == 0;

  for (float *end = panels + size / sizeof (float); panels < end; panels += 2 * VEC_LANES) {
    Vec first = vec_load (panels), second = vec_load (panels + VEC_LANES);
    vec_store (panels, vec_select (is_even, first, second));
    vec_store (panels + VEC_LANES, swap_neighbours (vec_select (is_even, second, first)));
  }
}
