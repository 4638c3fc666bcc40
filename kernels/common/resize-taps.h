#pragma once

#include <stddef.h>

/* Where an output row or column lies in the input. */
typedef struct {
  ptrdiff_t first, second; /* the same, or one and the next */
  float weight;            /* of the second */
} ClikaResizeTaps;
