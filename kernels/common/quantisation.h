/* What kernels and operators know of quantised values. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The integer q means (q - zero) * scale. */
typedef struct {
  float scale;
  int zero;
} ClikaQuantisation;

typedef struct {
  float least, greatest;
} ClikaRange;

/* Any function of one byte. */
typedef struct {
  bool is_present;
  uint8_t bytes[256];
} ClikaTable;

/* The sum, difference or product of two quantised values a and b, as a byte:
 * product * a * b + first * a + second * b + constant, rounded, saturated and looked up. */
typedef struct {
  float product, first, second, constant;
  ClikaTable table;
} ClikaBlend;

/* The most bytes that an int32 can add up. */
#define CLIKA_INT8_MAX_AVERAGED (INT32_MAX / UINT8_MAX)
