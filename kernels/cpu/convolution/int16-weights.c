/* Which layers suit scaled int16, and packing their weights for it. */
#include <math.h>

#include "kernels/cpu/convolution/int16.h"
#include "kernels/cpu/convolution/zip.h"

/* With fewer inputs, too little averages out. Layers with fewer outputs gain nothing, and are often
 * those that decode boxes. */
#define MIN_INPUTS 8
#define MIN_OUTPUTS 17
/* In pairs. With fewer, finding a row's excess takes longer than it saves. */
#define MIN_WEIGHTS_FOR_TRIPLES 1280

bool
clika_int16_suits (const ClikaConv *conv)
{
  ptrdiff_t inputs = conv->input.channels / conv->groups;

  return conv->allows_int16 && cpu_is_faster_in_int16 () && inputs >= MIN_INPUTS &&
         conv->output.channels / conv->groups >= MIN_OUTPUTS &&
         conv->y.kernel * conv->x.kernel * inputs <= INT16_MAX_DEPTH;
}

/* AMD's cores have four vector pipes, of which two multiply. Intel's have only those two. */
static bool
cpu_has_spare_adders (void)
{
#if defined(CLIKA_SET_AVX512)
  return __builtin_cpu_is ("amd");
#else
  return false;
#endif
}

Int16Form
clika_int16_make_form (ptrdiff_t depth, bool wanted)
{
  return (Int16Form){depth, wanted && cpu_has_spare_adders () ? depth / 3 : 0};
}

Int16Form
clika_int16_get_form (const ClikaConv *conv, ptrdiff_t n_taps)
{
  ptrdiff_t depth = n_taps * clika_ceil_div (conv->input.channels / conv->groups, 2);

  return clika_int16_make_form (depth, depth * conv->output.channels / conv->groups >=
                                           MIN_WEIGHTS_FOR_TRIPLES);
}

void
clika_int16_equalise (const PanelSource *source, ptrdiff_t n_taps, float *equalisers)
{
  ptrdiff_t tap = 0;
  double squares = 0;

  for (ptrdiff_t term = 0; term < source->n_terms; term += VEC_LANES) {
    Vec by_channel[VEC_LANES] = {0}, terms[VEC_LANES];

    for (ptrdiff_t channel = 0; channel < source->n_channels; channel += VEC_LANES) {
      clika_panel_load_square (source, term, channel, terms);
      for (int t = 0; t < VEC_LANES; t++)
        by_channel[t] = vec_fma (terms[t], terms[t], by_channel[t]);
    }

    Vec sums = sum_each (by_channel, VEC_LANES);
    for (int t = 0; t < vec_count (source->n_terms - term); t++) {
      squares += sums[t];
      if (++tap == n_taps) {
        /* Any finite, positive equaliser gives the right result. */
        *equalisers++ = (float) sqrt (fmin (squares, 1e38) + 1e-30);
        squares = 0;
        tap = 0;
      }
    }
  }
}

void
clika_int16_finish_panel (const Int16Columns *columns, Int16Form form, float *panel,
                          ptrdiff_t width)
{
  Vec excess = vec_zero ();

  for (ptrdiff_t row = 1; row < 3 * form.n_triples; row += 3)
    excess = add_int16_products (vec_load (panel + row * width),
                                 vec_load (panel + (row + 1) * width), excess);
  vec_store (panel, (Vec) (-(VecBits) excess));
  vec_store (panel + (form.depth + 1) * width, columns->scale);
}

void
clika_int16_pack_panel (const PanelSource *source, ptrdiff_t n_taps, const float *equalisers,
                        Int16Form form, float *panel)
{
  ptrdiff_t width = round_up (source->n_channels, VEC_LANES);
  ptrdiff_t n_pairs = clika_ceil_div (source->n_terms / n_taps, 2);

  for (ptrdiff_t channel = 0; channel < source->n_channels; channel += VEC_LANES) {
    Int16Columns columns = {0};

    for (int storing = 0; storing < 2; storing++) {
      ptrdiff_t input = 0, tap = 0;

      if (storing)
        columns_choose_scales (&columns, form);
      for (ptrdiff_t term = 0; term < source->n_terms; term += VEC_LANES) {
        Vec terms[VEC_LANES];

        clika_panel_load_square (source, term, channel, terms);
        for (int t = 0; t < vec_count (source->n_terms - term); t++) {
          Vec weights = terms[t] * (1 / equalisers[input]);

          if (storing)
            columns_store (&columns, weights, input,
                           panel + find_panel_row (form, tap * n_pairs + input / 2) * width +
                               channel);
          else
            columns_measure (&columns, weights);
          if (++tap == n_taps) {
            tap = 0;
            input++;
          }
        }
      }
    }
    clika_int16_finish_panel (&columns, form, panel + channel, width);
  }
}
