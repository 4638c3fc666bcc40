/* Float64 matrix products, from OpenBLAS. It is opened on first use, since it is large, few models
 * need it, and its threaded builds start their threads as they load. */
#pragma once

#include "engine/core/view.h"

/* Whether the library is installed. */
gboolean clika_blas_open (void);

/* c = a b, for views of rank 2 whose sizes are from 1 to G_MAXINT. All are dense, and @a and @b may
 * be transposed. */
void clika_blas_multiply (const ClikaView *a, const ClikaView *b, const ClikaView *c);
