#pragma once

#include <stddef.h>

/* Where an output row or column lies in the input. */
typedef struct {
  ptrdiff_t first, second; /* the same, or one and the next */
  float weight;            /* of the second */
} ClikaResizeTaps;

/* A run of floats, this far from the start of an image, and its share in a blend. */
typedef struct {
  ptrdiff_t offset;
  float weight;
} ClikaBlendShare;
