/* The inner loop of non-maximum suppression. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
  CLIKA_BOX_TOP,
  CLIKA_BOX_LEFT,
  CLIKA_BOX_BOTTOM,
  CLIKA_BOX_RIGHT,
  CLIKA_BOX_AREA,
  CLIKA_BOX_FIELDS,
};

/* Whether the intersection of @box with any of @count others is over @threshold of their union.
 * @others has a row for each field, @stride apart. */
typedef bool (*ClikaOverlapFunc) (const float *box, const float *others, ptrdiff_t stride,
                                  ptrdiff_t count, float threshold);
