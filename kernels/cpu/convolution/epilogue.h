/* From sums in registers to pixels in memory: residual, activation and store. */
#pragma once

#include "kernels/cpu/convolution/algorithm.h"
#include "kernels/cpu/vector-math.h"

/* Pixel i is at @output + @output_pixels[i], and likewise in the residual. */
typedef struct {
  float *output;
  const ptrdiff_t *output_pixels;
  ptrdiff_t output_step; /* from one of a pixel's vectors to the next */
  const float *residual; /* or NULL */
  const ptrdiff_t *residual_pixels;
  const ClikaEpilogue *epilogue;
} Destination;

/* @n_pixels times @n_vectors sums, pixel by pixel; both are constants. Only the pixels with a
 * bit in @present exist, and only @last_lanes of each one's last vector. */
typedef struct {
  int n_pixels, n_vectors;
  unsigned present;
  int last_lanes;
} SumsShape;

#define MAX_SUMS 32
#define ALL_PRESENT (~0U)

/* A bit for each of @count positions, @step apart from @first, that is within @size. */
VEC_INLINE unsigned
find_present (ptrdiff_t first, ptrdiff_t step, int count, ptrdiff_t size)
{
  unsigned present = 0;

  VEC_UNROLL
  for (int i = 0; i < count; i++)
    present |= (unsigned) is_within (first + i * step, size) << i;
  return present;
}

/* For kernels that finish their sums one by one. */
static inline float
meet_residual (const ClikaEpilogue *epilogue, float sum, float residual)
{
  return !epilogue->has_slopes ? sum + residual : sum < 0 ? sum * residual : sum;
}

#define clika_activate_vectors CLIKA_PER_SET (clika_activate_vectors)
void clika_activate_vectors (Vec *values, int count, const ClikaActivation *activation);

VEC_INLINE void
activate_as (ClikaActivationKind kind, Vec *sums, int count, const ClikaActivation *activation)
{
  VEC_UNROLL
  for (int i = 0; i < count; i++)
    sums[i] = vec_activate (sums[i], (ClikaActivation){kind, activation->alpha, activation->beta});
}

VEC_INLINE void
activate_sums (Vec *sums, int count, const ClikaActivation *activation)
{
  if (activation->kind == CLIKA_ACTIVATION_NONE)
    return;
  if (activation->kind == CLIKA_ACTIVATION_CLIP) {
    activate_as (CLIKA_ACTIVATION_CLIP, sums, count, activation);
  } else if (__builtin_expect (activation->kind == CLIKA_ACTIVATION_SILU, 1)) {
    activate_as (CLIKA_ACTIVATION_SILU, sums, count, activation);
  } else if (activation->kind == CLIKA_ACTIVATION_HARD_SWISH) {
    activate_as (CLIKA_ACTIVATION_HARD_SWISH, sums, count, activation);
  } else if (activation->kind == CLIKA_ACTIVATION_LEAKY_RELU) {
    activate_as (CLIKA_ACTIVATION_LEAKY_RELU, sums, count, activation);
  } else {
    /* The rarer kinds share one copy of their code. Passing it @sums would pin them in memory. */
    Vec copy[MAX_SUMS];
    VEC_UNROLL
    for (int i = 0; i < count; i++)
      copy[i] = sums[i];
    clika_activate_vectors (copy, count, activation);
    VEC_UNROLL
    for (int i = 0; i < count; i++)
      sums[i] = copy[i];
  }
}

VEC_INLINE void
apply_residual (Vec *sums, SumsShape shape, const Destination *to, bool as_slopes)
{
  const float *residual = to->residual;

  KEEP_IN_REGISTER (residual);
  VEC_UNROLL
  for (int p = 0; p < shape.n_pixels; p++) {
    if (!(shape.present >> p & 1))
      continue;
    const float *pixel = as_slopes ? residual : residual + to->residual_pixels[p];
    VEC_UNROLL
    for (ptrdiff_t v = 0; v < shape.n_vectors; v++) {
      Vec *sum = &sums[p * (ptrdiff_t) shape.n_vectors + v];
      Vec x = v + 1 < shape.n_vectors ? vec_load (pixel + v * VEC_LANES)
                                      : vec_load_part (pixel + v * VEC_LANES, shape.last_lanes);

      *sum = as_slopes ? vec_select (*sum < 0.0f, *sum * x, *sum) : *sum + x;
    }
  }
}

VEC_INLINE void
finish_sums (Vec *sums, SumsShape shape, const Destination *to)
{
  if (to->residual && to->epilogue->residual_first)
    apply_residual (sums, shape, to, false);
  activate_sums (sums, shape.n_pixels * shape.n_vectors, &to->epilogue->activation);
  if (to->residual && !to->epilogue->residual_first) {
    if (to->epilogue->has_slopes)
      apply_residual (sums, shape, to, true);
    else
      apply_residual (sums, shape, to, false);
  }

  float *output = to->output;
  KEEP_IN_REGISTER (output);
  VEC_UNROLL
  for (int p = 0; p < shape.n_pixels; p++) {
    if (!(shape.present >> p & 1))
      continue;
    float *pixel = output + to->output_pixels[p];
    VEC_UNROLL
    for (int v = 0; v < shape.n_vectors; v++) {
      if (v + 1 < shape.n_vectors)
        vec_store (pixel + v * to->output_step, sums[p * shape.n_vectors + v]);
      else
        vec_store_part (pixel + v * to->output_step, sums[p * shape.n_vectors + v],
                        shape.last_lanes);
    }
  }
}
