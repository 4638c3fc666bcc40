#pragma once

#include <clika/eager.h>
#include <clika/operator.h>

/* The operator that computes @function, on one input and with no attributes. */
const ClikaOperator *clika_unary_get_operator (ClikaUnary function, GError **error);
