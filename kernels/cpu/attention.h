/* Attention in one step, without the matrix of scores ever existing as a whole. */
#pragma once

#include <stdbool.h>

#include "kernels/common/team.h"

/* A float32 matrix for each head of each item of a batch. */
typedef struct {
  float *data;
  ptrdiff_t batch_stride, head_stride, row_stride;
} ClikaHeads;

/* output = softmax (scale * queries keys' + mask) values. Only @n_keys may be zero. */
typedef struct {
  ptrdiff_t batch, n_heads, n_key_heads; /* a head of keys and values serves a run of the others */
  ptrdiff_t n_queries, n_keys, depth, value_depth;
  ClikaHeads queries, keys, values, output; /* a row's elements lie side by side */
  ClikaHeads mask;                          /* a row for each query; its data may be NULL */
  ptrdiff_t mask_key_stride;
  float scale;
  float cap; /* if positive, a scaled score s becomes cap * tanh (s / cap) */
  /* Query i stands at key @position + i, and sees so many keys on either side; negative for all. */
  ptrdiff_t position, before, after;
  bool zero_when_blind; /* a query that sees no key gives zeros, and not NaN */
  bool allows_int16;
} ClikaAttention;

typedef struct {
  /* In bytes. It is enough for fewer keys too. */
  size_t (*scratch_size) (const ClikaAttention *attention, int team_size);
  void (*run) (const ClikaAttention *attention, void *scratch, ClikaTeam *team);
} ClikaAttentionKernels;
