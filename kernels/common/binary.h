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

/* A constant exponent that is quicker, and about as exact, by multiplication; otherwise 0. */
static inline int
clika_as_whole_exponent (float exponent)
{
  return exponent >= 1 && exponent <= 8 && exponent == (float) (int) exponent ? (int) exponent : 0;
}
