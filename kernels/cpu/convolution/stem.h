/* What the stem's float32 and int16 forms share. */
#pragma once

#include "kernels/cpu/convolution/tile.h"

#define MAX_STEM_KERNEL 11

/* A ring of input rows, each interleaved into a slot, and the same rounded to int16. */
typedef struct {
  const ClikaConv *conv;
  const float *packed; /* by clika_stem_int16_pack() */
  float *slots;
  int16_t *rounded;
  ptrdiff_t slot_length, n_used; /* in elements */
  /* Of each slot: its largest magnitude, their sum, and what it was rounded with, or 0. */
  float peaks[MAX_STEM_KERNEL], totals[MAX_STEM_KERNEL], factors[MAX_STEM_KERNEL];
} StemRing;

#define clika_stem_int16_size CLIKA_PER_SET (clika_stem_int16_size)
#define clika_stem_int16_pack CLIKA_PER_SET (clika_stem_int16_pack)
#define clika_stem_int16_measure CLIKA_PER_SET (clika_stem_int16_measure)
#define clika_stem_int16_multiply CLIKA_PER_SET (clika_stem_int16_multiply)

/* The pairs of terms in a window. */
static inline ptrdiff_t
count_stem_pairs (const ClikaConv *conv)
{
  return conv->y.kernel * clika_ceil_div (conv->x.kernel * conv->input.channels, 2);
}

/* The part of @whole for up to @count channels from @first on, but for its weights. */
static inline PanelProduct
take_stem_channels (const PanelProduct *whole, ptrdiff_t first, ptrdiff_t count)
{
  PanelProduct part = *whole;

  part.channels = clika_min (count, whole->channels - first);
  part.bias = whole->bias ? whole->bias + first : NULL;
  part.to.output += first;
  part.to.residual = whole->to.residual ? whole->to.residual + first : NULL;
  return part;
}

size_t clika_stem_int16_size (const ClikaConv *conv);
void clika_stem_int16_pack (const ClikaConv *conv, const ClikaConvWeights *weights, float *packed);

/* For a slot that has just been filled. */
void clika_stem_int16_measure (StemRing *ring, ptrdiff_t slot);

/* Computes the float32 @product, whose windows start in @top_slot. Declines if it is too short, or
 * one scale does not suit all of the ring. */
bool clika_stem_int16_multiply (StemRing *ring, ptrdiff_t top_slot, const PanelProduct *product);
