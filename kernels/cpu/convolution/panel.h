/* Weights are packed in panels: a few vectors of output channels, for every term of the sum. */
#pragma once

#include "kernels/cpu/convolution/tile.h"

#define clika_panel_choose_vectors CLIKA_PER_SET (clika_panel_choose_vectors)
#define clika_panel_load_square CLIKA_PER_SET (clika_panel_load_square)
#define clika_panel_pair_terms CLIKA_PER_SET (clika_panel_pair_terms)
#define clika_panel_pack CLIKA_PER_SET (clika_panel_pack)

typedef struct {
  ptrdiff_t height, width, y_stride, x_stride;
} PanelTaps;

/* Weights for @n_channels output channels and @n_terms terms, wherever they lie. */
typedef struct {
  const float *data;
  ptrdiff_t n_channels, n_terms, channel_stride, term_stride;
  /* Optional: the terms come in runs of these taps, and @term_stride steps from run to run. */
  const PanelTaps *taps;
} PanelSource;

/* How many vectors wide the panels of a product should be. The last may be narrower. */
int clika_panel_choose_vectors (ptrdiff_t channels, ptrdiff_t depth, ptrdiff_t cache_size);

/* Fills @terms with a vector for each of VEC_LANES terms, from the given term and channel on. What
 * lies beyond the source is zero. */
void clika_panel_load_square (const PanelSource *source, ptrdiff_t term, ptrdiff_t channel,
                              Vec *terms);

/* Packs all of @source as one panel. Its terms come in runs of @n_taps, as a channel's taps do in
 * a model, and are regrouped so that all the first taps come first. */
void clika_panel_pack (const PanelSource *source, ptrdiff_t n_taps, float *panel);

/* A panel of one vector needs a load for each multiplication, unless the tile loads two
 * neighbouring terms at once.  */
static inline bool
has_paired_terms (const ClikaConv *conv)
{
  return CAN_PAIR_TERMS && conv->output.channels / conv->groups <= VEC_LANES &&
         conv->input.channels > CLIKA_CONV_STRIDED_CHANNELS &&
         conv->input.channels / conv->groups % 2 == 0;
}

/* Rearranges @size bytes of one-vector panels for that. Even lanes then meet the first term of a
 * pair and odd lanes the second: for their own channel in one vector, and their neighbour's in the
 * next. */
void clika_panel_pair_terms (float *panels, size_t size);
