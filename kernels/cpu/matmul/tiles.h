/* The register tiles of a product, which read their operands where they lie. */
#pragma once

#include "kernels/common/number.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/vector.h"

/* The widest tile. Integers have narrower ones, which is enough and compiles sooner. */
#define PANEL_VECTORS(type) ((type) <= CLIKA_NUMBER_FLOAT64 && VEC_REGISTERS == 32 ? 4 : 2)
/* A multiple of every tile's rows. */
#define ROW_GRANULE 24

/* c = a b, or c += a b. Strides count bytes. */
typedef struct {
  ClikaBlock a, b, c;
  ptrdiff_t rows, depth, columns;
  bool adds;
  ClikaNumber type;
} Piece;

/* The lanes run along the rows of b and c, which are contiguous. They are narrower than a panel, or
 * a whole number of panels wide. */
#define clika_piece_multiply CLIKA_PER_SET (clika_piece_multiply)
void clika_piece_multiply (const Piece *piece);

/* The lanes run along the depth: the rows of a are contiguous, and so are the few columns of b.
 * Floats only. */
#define clika_piece_take_dots CLIKA_PER_SET (clika_piece_take_dots)
void clika_piece_take_dots (const Piece *piece);
