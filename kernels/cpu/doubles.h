/* Functions and folds of contiguous float64, within a few units of the last place. For files that
 * are compiled once for each instruction set. */
#pragma once

#include "kernels/common/formula.h"
#include "kernels/cpu/reduction.h"
#include "kernels/cpu/vector.h"

/* A logarithm, or an activation. */
#define clika_doubles_apply CLIKA_PER_SET (clika_doubles_apply)
void clika_doubles_apply (const ClikaTerm *term, double *result, const double *input,
                          ptrdiff_t count);

/* A sum, a sum of squares, a product, a maximum or a minimum, of one element or more. */
#define clika_doubles_fold CLIKA_PER_SET (clika_doubles_fold)
double clika_doubles_fold (ClikaFoldKind kind, const double *input, ptrdiff_t count);

#define clika_doubles_softmax CLIKA_PER_SET (clika_doubles_softmax)
void clika_doubles_softmax (double *result, const double *input, ptrdiff_t count);
