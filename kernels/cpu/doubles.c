#include "kernels/cpu/doubles.h"

#include <math.h>

#include "kernels/cpu/fold.h"
#include "kernels/cpu/share.h"
#include "kernels/cpu/vector-shuffle.h"
#include "kernels/cpu/vector-wide.h"

/* Adding this to a number of under 51 bits leaves the nearest integer in its low bits. */
#define ROUNDER 0x1.8p52
/* ln 2 in two parts, of which the first multiplies exactly. */
#define LN2_HIGH 0x1.62e42feep-1
#define LN2_LOW 0x1.a39ef35793c76p-33
#define CHAINS 8
/* A sum starts afresh after this many elements, which bounds its rounding error. */
#define RUN_ELEMENTS 4096

VEC_INLINE Wide
clip (Wide x, double low, double high)
{
  return wide_min (wide_splat (high), wide_max (wide_splat (low), x));
}

/* 2^n, for a whole @n that gives a normal number. */
VEC_INLINE Wide
power_of_two (Wide n)
{
  return (Wide) ((WideBits) (n + (ROUNDER + 1023)) << 52);
}

/* Writes e^x as 2^@n (1 + q), and returns q. */
VEC_INLINE Wide
split_exp (Wide x, Wide *n)
{
  *n = wide_fma (x, wide_splat (M_LOG2E), wide_splat (ROUNDER)) - ROUNDER;

  Wide r = wide_fma (*n, wide_splat (-LN2_LOW), wide_fma (*n, wide_splat (-LN2_HIGH), x));
  Wide square = r * r, even = {0}, odd = {0};
  double factorial = 6227020800; /* of 13 */

  /* Two chains, so that neither waits for the other. */
  VEC_UNROLL
  for (int i = 13; i > 1; i -= 2) {
    odd = i == 13 ? wide_splat (1 / factorial) : wide_fma (odd, square, wide_splat (1 / factorial));
    factorial /= i;
    even =
        i == 13 ? wide_splat (1 / factorial) : wide_fma (even, square, wide_splat (1 / factorial));
    factorial /= i - 1;
  }
  return wide_fma (wide_fma (odd, r, even), square, r);
}

VEC_INLINE Wide
wide_exp (Wide x)
{
  Wide n, q = split_exp (clip (x, -746, 710), &n);

#if defined(CLIKA_SET_AVX512)
  return _mm512_scalef_pd (q + 1.0, n);
#else
  /* In two steps, since 2^n itself may be out of range. */
  Wide half = (n * 0.5 + ROUNDER) - ROUNDER;
  return (q + 1.0) * power_of_two (half) * power_of_two (n - half);
#endif
}

VEC_INLINE Wide
wide_tanh (Wide x)
{
  Wide n, q = split_exp (clip (x + x, -40, 40), &n), power = power_of_two (n);

  return wide_fma (power, q, power - 1.0) / wide_fma (power, q, power + 1.0);
}

/* Of 2^@n @m, for an @m from 0.7 to 1.5. */
VEC_INLINE Wide
log_of_parts (Wide n, Wide m)
{
  Wide s = (m - 1.0) / (m + 1.0), square = s * s, p = wide_splat (2.0 / 21);

  VEC_UNROLL
  for (int i = 19; i > 0; i -= 2)
    p = wide_fma (p, square, wide_splat (2.0 / i));
  return wide_fma (n, wide_splat (M_LN2), p * s);
}

VEC_INLINE Wide
wide_log (Wide x)
{
#if defined(CLIKA_SET_AVX512)
  Wide m = _mm512_getmant_pd (x, _MM_MANT_NORM_p75_1p5, _MM_MANT_SIGN_nan);

  return log_of_parts (_mm512_getexp_pd (x) - _mm512_getexp_pd (m), m);
#else
  const uint64_t one = (uint64_t) 1023 << 52, root_of_half = 0x3fe6a09e667f3bcd;
  WideInt is_tiny = x < 0x1p-1022;
  WideBits bits = (WideBits) wide_select (is_tiny, x * 0x1p52, x);
  WideBits exponent = (bits + (one - root_of_half)) >> 52;
  Wide n = (Wide) (exponent + (WideBits) wide_splat (ROUNDER)) -
           wide_select (is_tiny, wide_splat (ROUNDER + 1075), wide_splat (ROUNDER + 1023));
  Wide rare =
      wide_select (x == 0.0, wide_splat (-INFINITY), wide_select (x < 0.0, wide_splat (NAN), x));

  return wide_select ((x > 0.0) & (x < (double) INFINITY),
                      log_of_parts (n, (Wide) (bits + one - (exponent << 52))), rare);
#endif
}

/* No activation stands for the logarithm. */
VEC_INLINE Wide
apply (ClikaActivationKind kind, Wide x, double alpha, double beta)
{
  switch (kind) {
  case CLIKA_ACTIVATION_LEAKY_RELU:
    return wide_select (x < 0.0, x * alpha, x);
  case CLIKA_ACTIVATION_SIGMOID:
    return 1.0 / (1.0 + wide_exp (-x));
  case CLIKA_ACTIVATION_SILU:
    return x / (1.0 + wide_exp (-x));
  case CLIKA_ACTIVATION_HARD_SWISH:
    return x * clip (x * alpha + beta, 0, 1);
  case CLIKA_ACTIVATION_TANH:
    return wide_tanh (x);
  case CLIKA_ACTIVATION_EXP:
    return wide_exp (x);
  default:
    return wide_log (x);
  }
}

void
clika_doubles_apply (const ClikaTerm *term, double *result, const double *input, ptrdiff_t count)
{
  double alpha = term->activation.alpha, beta = term->activation.beta;

#define FUNCTION(name)                                                                 \
  case CLIKA_ACTIVATION_##name:                                                        \
    for (ptrdiff_t i = 0; i < count; i += WIDE_LANES) {                                \
      int lanes = wide_count (count - i);                                              \
      Wide x = wide_load (input + i, lanes);                                           \
      wide_store (result + i, apply (CLIKA_ACTIVATION_##name, x, alpha, beta), lanes); \
    }                                                                                  \
    break

  switch (term->kind == CLIKA_TERM_LOG ? CLIKA_ACTIVATION_NONE : term->activation.kind) {
    FUNCTION (NONE);
    FUNCTION (LEAKY_RELU);
    FUNCTION (SIGMOID);
    FUNCTION (SILU);
    FUNCTION (HARD_SWISH);
    FUNCTION (TANH);
    FUNCTION (EXP);
  default:
    for (ptrdiff_t i = 0; i < count; i++)
      result[i] = sqrt (input[i]);
  }
}

VEC_INLINE Wide
join (ClikaFoldKind kind, Wide a, Wide b)
{
  if (kind != CLIKA_FOLD_MAX && kind != CLIKA_FOLD_MIN)
    return kind == CLIKA_FOLD_PRODUCT ? a * b : a + b;
  /* NOLINTNEXTLINE(misc-redundant-expression) */
  return wide_select (a == a, kind == CLIKA_FOLD_MAX ? wide_max (a, b) : wide_min (a, b), a);
}

VEC_INLINE Wide
take_in (ClikaFoldKind kind, Wide total, Wide x)
{
  return kind == CLIKA_FOLD_SUM_OF_SQUARES ? wide_fma (x, x, total) : join (kind, total, x);
}

VEC_INLINE Wide
load_padded (const double *from, ptrdiff_t count, Wide padding)
{
  return wide_select (wide_lane_numbers () < count, wide_load (from, wide_count (count)), padding);
}

VEC_INLINE double
fold_as (ClikaFoldKind kind, const double *input, ptrdiff_t count)
{
  const ptrdiff_t step = (ptrdiff_t) CHAINS * WIDE_LANES;
  const Wide neutral = wide_splat (clika_fold_get_neutral (kind));
  ptrdiff_t i = count_unaligned (input, count, sizeof *input);
  Wide total = i == 0 ? neutral : take_in (kind, neutral, load_padded (input, i, neutral));

  while (i + step <= count) {
    Wide chains[CHAINS];

    VEC_UNROLL
    for (int c = 0; c < CHAINS; c++)
      chains[c] = neutral;
    for (ptrdiff_t end = clika_min (i + RUN_ELEMENTS, count); i + step <= end; i += step) {
      VEC_UNROLL
      for (ptrdiff_t c = 0; c < CHAINS; c++)
        chains[c] = take_in (kind, chains[c], wide_load (input + i + c * WIDE_LANES, WIDE_LANES));
    }
    VEC_UNROLL
    for (int c = CHAINS - 1; c > 0; c--)
      chains[(c - 1) / 2] = join (kind, chains[(c - 1) / 2], chains[c]);
    total = join (kind, total, chains[0]);
  }
  for (; i < count; i += WIDE_LANES)
    total = take_in (kind, total, load_padded (input + i, count - i, neutral));

  VEC_UNROLL
  for (int distance = VEC_LANES / 2; distance > 1; distance /= 2)
    total = join (kind, total, (Wide) vec_permute ((Vec) total, vec_lane_numbers () ^ distance));
  return total[0];
}

double
clika_doubles_fold (ClikaFoldKind kind, const double *input, ptrdiff_t count)
{
  switch (kind) {
  case CLIKA_FOLD_SUM_OF_SQUARES:
    return fold_as (CLIKA_FOLD_SUM_OF_SQUARES, input, count);
  case CLIKA_FOLD_PRODUCT:
    return fold_as (CLIKA_FOLD_PRODUCT, input, count);
  case CLIKA_FOLD_MAX:
    return fold_as (CLIKA_FOLD_MAX, input, count);
  case CLIKA_FOLD_MIN:
    return fold_as (CLIKA_FOLD_MIN, input, count);
  default:
    return fold_as (CLIKA_FOLD_SUM, input, count);
  }
}

void
clika_doubles_softmax (double *result, const double *input, ptrdiff_t count)
{
  double peak = clika_doubles_fold (CLIKA_FOLD_MAX, input, count);

  for (ptrdiff_t i = 0; i < count; i += WIDE_LANES) {
    int lanes = wide_count (count - i);

    wide_store (result + i, wide_exp (wide_load (input + i, lanes) - peak), lanes);
  }

  double scale = 1 / clika_doubles_fold (CLIKA_FOLD_SUM, result, count);
  for (ptrdiff_t i = 0; i < count; i += WIDE_LANES) {
    int lanes = wide_count (count - i);

    wide_store (result + i, wide_load (result + i, lanes) * scale, lanes);
  }
}
