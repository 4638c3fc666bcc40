/* Picking the rows of a detector's table in which a score passes, where the table is. */
#pragma once

#include "kernels/common/frame-sampling.h"

/* For one picture. Each row that is written is its number, as an int32_t, and then its values. They
 * come in any order. NaN passes. */
typedef struct {
  ClikaScoreRange scores; /* with a count of 0, nothing passes */
  float threshold;
  float *rows;
  int32_t capacity;
  int32_t count; /* from 0 to the rows that pass, also those that there was no room for */
} ClikaSieve;

#define CLIKA_MOST_PASSED_ROWS 1024
#define CLIKA_SIEVE_WORDS 65536

/* What a caller reads in place of a picture's table. */
struct ClikaPassedRows {
  /* Optional: an output with maps, of which it reads only the rows under the boxes. Each passed row
   * then starts with its box's centre and size. */
  struct {
    const char *output;
    int32_t row_axis;
    float height; /* of the maps, in the boxes' units */
  } maps;

  int32_t count;                           /* negative if the table is there as usual */
  int32_t numbers[CLIKA_MOST_PASSED_ROWS]; /* rising */
  float values[CLIKA_SIEVE_WORDS];         /* row after row */
};
