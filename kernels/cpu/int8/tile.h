/* The register tile of quantised layers. */
#pragma once

#include "kernels/cpu/int8/finish.h"

/* The sums, a row of weights, an input and a product fill the registers. More than eight rows
 * would run out of the integer registers that point to them. */
#define INT8_TILE_ROWS(vectors) ((VEC_REGISTERS - 2 - (vectors)) / (vectors) >= 8 ? 8 : 6)

/* Output (r, c) is the sum over k of the lane at input + rows[r] + terms[k], times weights[k][c].
 * The lists for the rows repeat their last entry until a tile is full. */
typedef struct {
  const uint8_t *input;
  const ptrdiff_t *rows, *terms;
  ptrdiff_t n_rows, depth;
  const PackedColumns *panel;  /* one for each vector, and then the weights */
  const uint32_t *window_sums; /* for each row, or NULL */
  Columns columns;
  Places places;
  const void *next_panel; /* to fetch meanwhile, or NULL */
} Int8Product;

#define clika_int8_multiply CLIKA_PER_SET (clika_int8_multiply)
void clika_int8_multiply (const Int8Product *product);
