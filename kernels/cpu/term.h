/* One term of a formula, on contiguous elements. For files that are compiled once for each
 * instruction set. */
#pragma once

#include "kernels/common/formula.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/vector.h"

/* There are three @operands, of which it reads the term's. The result may be one of them, unless it
 * is a cast's. False if an integer is divided by zero. */
#define clika_term_apply CLIKA_PER_SET (clika_term_apply)
bool clika_term_apply (const ClikaTerm *term, void *result, const void *const *operands,
                       ptrdiff_t count);
/* The same, for the terms that take more than floats. */
#define clika_term_apply_to_any CLIKA_PER_SET (clika_term_apply_to_any)
bool clika_term_apply_to_any (const ClikaTerm *term, void *result, const void *const *operands,
                              ptrdiff_t count);

/* The float32 arithmetic of elementwise.c, on a tile whose rows are contiguous or constant. */
#define clika_tile_combine CLIKA_PER_SET (clika_tile_combine)
void clika_tile_combine (const ClikaTile *tile, ClikaBinary binary, int whole_exponent);
#define clika_tile_activate CLIKA_PER_SET (clika_tile_activate)
void clika_tile_activate (const ClikaTile *tile, ClikaActivation activation);
