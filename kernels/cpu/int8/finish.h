/* From a quantised layer's sums to its output. */
#pragma once

#include "kernels/cpu/int8/layer.h"

#define MAX_INT8_SUMS 32

/* What up to four vectors of output channels need in this run. */
typedef struct {
  const ClikaInt8Layer *layer;
  ptrdiff_t first, count; /* channels */
  /* The scales and biases lead to bytes less their zero point, which are made in registers.
   * Otherwise they lead to real numbers, for clika_int8_finish(). */
  bool is_plain;
  VecSums starts[4];
  Vec scales[4], biases[4];
} Columns;

/* Where some pixels lie in the layer's output, residual and other operand, in elements. */
typedef struct {
  const ptrdiff_t *output, *residual, *other;
} Places;

#define clika_int8_prepare_columns CLIKA_PER_SET (clika_int8_prepare_columns)
/* Fills in the members from @is_plain on. */
void clika_int8_prepare_columns (Columns *columns, const PackedColumns *packed, int n_vectors);

#define clika_int8_finish CLIKA_PER_SET (clika_int8_finish)
/* Any epilogue, for @values that are @n_vectors for each of the pixels from @first on. */
void clika_int8_finish (const Columns *columns, Vec *values, int n_vectors, const Places *places,
                        ptrdiff_t first, int n_pixels);

VEC_INLINE Vec
scale_sums (const Columns *columns, int vector, VecSums sums)
{
  return vec_fma (vec_from_int ((VecInt) sums), columns->scales[vector], columns->biases[vector]);
}

/* What clika_int8_finish() takes. */
VEC_INLINE Vec
get_values (const Columns *columns, int vector, VecSums sums)
{
  return columns->layer->result == CLIKA_INT8_SUMS ? (Vec) sums
                                                   : scale_sums (columns, vector, sums);
}

/* How bytes leave. As a local copy, it is not read again after each store of bytes. */
typedef struct {
  uint8_t *output;
  const uint8_t *table, *other;
  const ClikaBlend *blend;
  bool other_is_first;
  int16_t zero;
  int count;
} Outlet;

VEC_INLINE Outlet
get_outlet (const Columns *columns)
{
  const ClikaInt8Layer *layer = columns->layer;

  return (Outlet){(uint8_t *) layer->conv.output.data + columns->first,
                  get_entries (layer->table),
                  layer->other.data ? (const uint8_t *) layer->other.data + columns->first : NULL,
                  layer->blend,
                  layer->other_is_first,
                  (int16_t) layer->output.zero,
                  (int) columns->count};
}

/* Looks up, blends and stores the rounded bytes of @n_pixels, a constant, each of which has an
 * equal part of @bytes. */
VEC_INLINE void
store_bytes (const Outlet *outlet, VecBytes bytes, const Places *places, ptrdiff_t first,
             int n_pixels)
{
  bytes = bytes_look_up (bytes, outlet->table);
  if (outlet->other) {
    VecBytes other = {0};

    VEC_UNROLL
    for (int p = 0; p < n_pixels; p++)
      other = bytes_insert (other, p, n_pixels, outlet->other + places->other[first + p],
                            outlet->count);
    bytes = bytes_blend (outlet->other_is_first ? other : bytes,
                         outlet->other_is_first ? bytes : other, outlet->blend, false);
  }
  VEC_UNROLL
  for (int p = 0; p < n_pixels; p++)
    bytes_extract (outlet->output + places->output[first + p], bytes, p, n_pixels, outlet->count);
}
