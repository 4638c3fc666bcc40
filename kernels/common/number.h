/* The types of element that kernels compute in. */
#pragma once

#include <stddef.h>

typedef enum {
  CLIKA_NUMBER_FLOAT32,
  CLIKA_NUMBER_FLOAT64,
  CLIKA_NUMBER_INT32,
  CLIKA_NUMBER_INT64,
  CLIKA_NUMBER_UINT8,
  CLIKA_NUMBER_BOOL,
  CLIKA_NUMBER_INT8,
  CLIKA_NUMBER_INT16,
  CLIKA_NUMBER_UINT16,
  CLIKA_NUMBER_UINT32,
} ClikaNumber;

static inline ptrdiff_t
clika_number_size (ClikaNumber number)
{
  static const char sizes[] = {4, 8, 4, 8, 1, 1, 1, 2, 2, 4};

  return sizes[number];
}
