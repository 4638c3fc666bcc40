/* RNN, GRU and LSTM layers in float32, with tanh for their activations. Nothing here allocates:
 * packed weights and scratch come from the caller, aligned to 64 bytes. */
#pragma once

#include <stdint.h>

#include "kernels/common/activation.h"
#include "kernels/common/team.h"

typedef enum {
  CLIKA_CELL_PLAIN,
  CLIKA_CELL_GRU,             /* gates z, r, h; the reset applies to the recurrent product */
  CLIKA_CELL_GRU_RESET_FIRST, /* the reset applies to the state that goes into that product */
  CLIKA_CELL_LSTM,            /* gates i, o, f, c */
} ClikaCell;

/* A vector for each time, direction and item of the batch. The stride of an index that it does not
 * have is 0, and its data is NULL when it is absent. */
typedef struct {
  float *data;
  ptrdiff_t time_stride, direction_stride, item_stride;
} ClikaVectors;

/* Only @steps and @inputs may be zero. */
typedef struct {
  ClikaCell cell;
  ClikaActivation gate; /* a sigmoid or a hard sigmoid */
  ptrdiff_t steps, directions, batch, inputs, hidden;
  bool starts_backwards;  /* a second direction always runs backwards */
  const int32_t *lengths; /* for each item, from 0 to @steps; or NULL */
  ClikaVectors input;
  ptrdiff_t input_stride; /* within a vector; that of all others is 1 */
  ClikaVectors first_hidden, first_cell;
  ClikaVectors sequence, last_hidden, last_cell;
  const float *packed;
} ClikaRecurrent;

/* Sizes are in bytes. @pack takes the weights as ONNX has them, and @bias may be NULL. */
typedef struct {
  size_t (*packed_size) (const ClikaRecurrent *layer);
  void (*pack) (const ClikaRecurrent *layer, const float *weights, const float *recurrence,
                const float *bias, float *packed);
  size_t (*scratch_size) (const ClikaRecurrent *layer);
  void (*run) (const ClikaRecurrent *layer, float *scratch, ClikaTeam *team);
} ClikaRecurrentKernels;
