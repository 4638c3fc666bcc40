/* Functions of two float32 elements, as kernels on every device name them. */
#pragma once

typedef enum {
  CLIKA_BINARY_ADD,
  CLIKA_BINARY_SUBTRACT,
  CLIKA_BINARY_MULTIPLY,
  CLIKA_BINARY_DIVIDE,
  CLIKA_BINARY_POWER,
  CLIKA_BINARY_MAX, /* NaN if either is */
  CLIKA_BINARY_MIN,
  CLIKA_BINARY_PRELU, /* the product where the first is negative, and the first elsewhere */
} ClikaBinary;
