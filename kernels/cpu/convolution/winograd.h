/* The transforms of Winograd's algorithm for 3x3 kernels. A square tile of input and the kernel
 * are each turned into points; their products, point by point, turn into a square of outputs. */
#pragma once

#include "kernels/cpu/convolution/algorithm.h"

#define WINOGRAD_MAX_POINTS 9
#define WINOGRAD_MAX_OUTPUTS 4

/* The first output of a tile. The others follow a dilation apart. */
typedef struct {
  ptrdiff_t n, y, x;
} WinogradTile;

/* Where a tile's outputs are, row by row, from its first. */
typedef struct {
  ptrdiff_t output[WINOGRAD_MAX_OUTPUTS * WINOGRAD_MAX_OUTPUTS];
  ptrdiff_t residual[WINOGRAD_MAX_OUTPUTS * WINOGRAD_MAX_OUTPUTS];
} WinogradPixels;

/* A tile's points are vectors, one after another. @stride vectors on are the next channels'. */
typedef struct {
  int outputs, points; /* along one side */
  int stride;
  void (*transform_kernel) (const Vec *taps, Vec *points);
  void (*transform_input) (const ClikaConv *conv, const WinogradTile *tile, Vec *points,
                           ptrdiff_t stride);
  /* Finishes output channels @first to @end. */
  void (*transform_output) (const ClikaConv *conv, const WinogradTile *tile,
                            const WinogradPixels *pixels, const Vec *points, ptrdiff_t stride,
                            ptrdiff_t first, ptrdiff_t end);
} WinogradVariant;

#define clika_winograd_variants CLIKA_PER_SET (clika_winograd_variants)
extern const WinogradVariant clika_winograd_variants[N_WINOGRAD_VARIANTS];
