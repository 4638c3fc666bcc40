/* The functions of float32, and the way to every other term. */
#include "kernels/cpu/term.h"

#include "kernels/cpu/doubles.h"
#include "kernels/cpu/vector-functions.h"
#include "kernels/cpu/vector-wide.h"

VEC_INLINE Vec
apply_function (ClikaTermKind kind, Vec x, float alpha)
{
  switch (kind) {
  case CLIKA_TERM_RECIPROCAL:
    return 1.0f / x;
  case CLIKA_TERM_SIGN:
    return vec_select (vec_abs (x) > 0.0f, vec_with_sign (vec_splat (1), x), x);
  case CLIKA_TERM_FLOOR:
    return vec_floor (x);
  case CLIKA_TERM_CEIL:
    return -vec_floor (-x);
  case CLIKA_TERM_ROUND:
    return vec_round (x);
  case CLIKA_TERM_LOG:
    return vec_log (x);
  case CLIKA_TERM_SIN:
  case CLIKA_TERM_COS:
    return vec_sine (x, kind == CLIKA_TERM_COS);
  case CLIKA_TERM_ATAN:
    return vec_atan (x);
  case CLIKA_TERM_SOFTPLUS:
    return vec_softplus (x);
  case CLIKA_TERM_SOFTSIGN:
    return x / (1.0f + vec_abs (x));
  case CLIKA_TERM_CELU:
    return vec_select (x < 0.0f, alpha * vec_expm1 (x / alpha), x);
  case CLIKA_TERM_SWISH:
    return x * vec_sigmoid (alpha * x);
  case CLIKA_TERM_TANH_GELU:
    return x *
           vec_sigmoid (x * vec_fma (x * x, vec_splat (0.0713548163f), vec_splat (1.59576912f)));
  default:
    return vec_select (x > alpha, x, vec_zero ());
  }
}

static void
apply_to_floats (const ClikaTerm *term, float *result, const float *input, ptrdiff_t count)
{
  float alpha = term->activation.alpha;

#define FUNCTION(name)                                                                   \
  case CLIKA_TERM_##name:                                                                \
    for (ptrdiff_t i = 0; i < count; i += VEC_LANES) {                                   \
      int bytes = vec_count (count - i) * (int) sizeof *input;                           \
      Vec x = vec_load_swept (input + i, bytes);                                         \
      vec_store_swept (result + i, apply_function (CLIKA_TERM_##name, x, alpha), bytes); \
    }                                                                                    \
    break

  switch (term->kind) {
    FUNCTION (RECIPROCAL);
    FUNCTION (SIGN);
    FUNCTION (FLOOR);
    FUNCTION (CEIL);
    FUNCTION (ROUND);
    FUNCTION (LOG);
    FUNCTION (SIN);
    FUNCTION (COS);
    FUNCTION (ATAN);
    FUNCTION (SOFTPLUS);
    FUNCTION (SOFTSIGN);
    FUNCTION (CELU);
    FUNCTION (SWISH);
    FUNCTION (TANH_GELU);
    FUNCTION (THRESHOLD);
  default:
    break;
  }
}

bool
clika_term_apply (const ClikaTerm *term, void *result, const void *const *operands, ptrdiff_t count)
{
  bool is_float32 = term->type == CLIKA_NUMBER_FLOAT32;
  ClikaTile row;

  if (term->kind != CLIKA_TERM_ACTIVATION && term->kind < CLIKA_TERM_RECIPROCAL &&
      !(term->kind == CLIKA_TERM_BINARY && is_float32))
    return clika_term_apply_to_any (term, result, operands, count);

  row.rows = 1;
  row.columns = count;
  row.blocks[0] = (ClikaBlock){result, 0, 1};
  row.blocks[1] = (ClikaBlock){(void *) operands[0], 0, 1};
  row.blocks[2] = (ClikaBlock){(void *) operands[1], 0, 1};
  if (!is_float32)
    clika_doubles_apply (term, result, operands[0], count);
  else if (term->kind == CLIKA_TERM_BINARY)
    clika_tile_combine (&row, term->binary, term->whole_exponent);
  else if (term->kind == CLIKA_TERM_ACTIVATION)
    clika_tile_activate (&row, term->activation);
  else
    apply_to_floats (term, result, operands[0], count);
  return true;
}
