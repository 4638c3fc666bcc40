/* Float32 functions are written on vectors. The rest are plain loops, which compilers vectorise. */
#include "kernels/cpu/term.h"

#include "kernels/cpu/vector-functions.h"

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

#define FUNCTION(name)                                                                  \
  case CLIKA_TERM_##name:                                                               \
    for (ptrdiff_t i = 0; i < count; i += VEC_LANES) {                                  \
      int lanes = vec_count (count - i);                                                \
      Vec x = vec_load_part (input + i, lanes);                                         \
      vec_store_part (result + i, apply_function (CLIKA_TERM_##name, x, alpha), lanes); \
    }                                                                                   \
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

/* As a cast from a float does elsewhere in the engine. */
static inline int64_t
saturate (double x)
{
  return isnan (x) ? 0 : x >= 0x1p63 ? INT64_MAX : x <= -0x1p63 ? INT64_MIN : (int64_t) x;
}

/* NOLINTBEGIN(bugprone-macro-parentheses,misc-redundant-expression): the arguments are types. */
#define EACH(Result, expression)                      \
  do {                                                \
    for (ptrdiff_t i = 0; i < count; i++)             \
      ((Result *) result)[i] = (Result) (expression); \
    return;                                           \
  } while (0)

/* Arithmetic is done in @Wrapping, where overflow is defined. @whole makes an integer of it. */
#define DEFINE_TERMS(name, Type, Wrapping, whole)                                             \
  static void combine_##name (ClikaBinary binary, void *result, const Type *a, const Type *b, \
                              ptrdiff_t count)                                                \
  {                                                                                           \
    switch (binary) {                                                                         \
    case CLIKA_BINARY_ADD:                                                                    \
      EACH (Type, (Wrapping) a[i] + (Wrapping) b[i]);                                         \
    case CLIKA_BINARY_SUBTRACT:                                                               \
      EACH (Type, (Wrapping) a[i] - (Wrapping) b[i]);                                         \
    case CLIKA_BINARY_MULTIPLY:                                                               \
      EACH (Type, (Wrapping) a[i] * (Wrapping) b[i]);                                         \
    case CLIKA_BINARY_DIVIDE:                                                                 \
      EACH (Type, a[i] / b[i]);                                                               \
    case CLIKA_BINARY_MAX:                                                                    \
      EACH (Type, (a[i] > b[i]) | (a[i] != a[i]) ? a[i] : b[i]);                              \
    default:                                                                                  \
      EACH (Type, (a[i] < b[i]) | (a[i] != a[i]) ? a[i] : b[i]);                              \
    }                                                                                         \
  }                                                                                           \
                                                                                              \
  static void cast_##name (ClikaNumber to, void *result, const Type *a, ptrdiff_t count)      \
  {                                                                                           \
    switch (to) {                                                                             \
    case CLIKA_NUMBER_FLOAT32:                                                                \
      EACH (float, a[i]);                                                                     \
    case CLIKA_NUMBER_FLOAT64:                                                                \
      EACH (double, a[i]);                                                                    \
    case CLIKA_NUMBER_INT32:                                                                  \
      EACH (int32_t, whole (a[i]));                                                           \
    case CLIKA_NUMBER_INT64:                                                                  \
      EACH (int64_t, whole (a[i]));                                                           \
    case CLIKA_NUMBER_UINT8:                                                                  \
      EACH (uint8_t, whole (a[i]));                                                           \
    default:                                                                                  \
      EACH (uint8_t, a[i] != 0);                                                              \
    }                                                                                         \
  }                                                                                           \
                                                                                              \
  static void apply_##name (const ClikaTerm *term, void *result, const void *const *operands, \
                            ptrdiff_t count)                                                  \
  {                                                                                           \
    const Type *a = operands[0], *b = operands[1];                                            \
    const uint8_t *condition = operands[2];                                                   \
                                                                                              \
    switch (term->kind) {                                                                     \
    case CLIKA_TERM_EQUAL:                                                                    \
      EACH (uint8_t, a[i] == b[i]);                                                           \
    case CLIKA_TERM_LESS:                                                                     \
      EACH (uint8_t, a[i] < b[i]);                                                            \
    case CLIKA_TERM_LESS_OR_EQUAL:                                                            \
      EACH (uint8_t, a[i] <= b[i]);                                                           \
    case CLIKA_TERM_IS_NAN:                                                                   \
      EACH (uint8_t, a[i] != a[i]);                                                           \
    case CLIKA_TERM_NEGATE:                                                                   \
      EACH (Type, -(Wrapping) a[i]);                                                          \
    case CLIKA_TERM_ABS:                                                                      \
      EACH (Type, a[i] > 0 ? (Wrapping) a[i] : 0 - (Wrapping) a[i]);                          \
    case CLIKA_TERM_CAST:                                                                     \
      cast_##name (term->result_type, result, a, count);                                      \
      break;                                                                                  \
    case CLIKA_TERM_BINARY:                                                                   \
      combine_##name (term->binary, result, a, b, count);                                     \
      break;                                                                                  \
    default:                                                                                  \
      for (ptrdiff_t i = 0; i < count; i++) {                                                 \
        Type first = a[i], second = b[i];                                                     \
        ((Type *) result)[i] = condition[i] ? first : second;                                 \
      }                                                                                       \
    }                                                                                         \
  }

DEFINE_TERMS (float32, float, float, saturate)
DEFINE_TERMS (float64, double, double, saturate)
DEFINE_TERMS (int32, int32_t, uint32_t, +)
DEFINE_TERMS (int64, int64_t, uint64_t, +)
DEFINE_TERMS (uint8, uint8_t, unsigned, +)
/* NOLINTEND(bugprone-macro-parentheses,misc-redundant-expression) */

static void
apply_logic (ClikaTermKind kind, void *result, const uint8_t *a, const uint8_t *b, ptrdiff_t count)
{
  switch (kind) {
  case CLIKA_TERM_AND:
    EACH (uint8_t, (a[i] != 0) & (b[i] != 0));
  case CLIKA_TERM_OR:
    EACH (uint8_t, (a[i] | b[i]) != 0);
  case CLIKA_TERM_XOR:
    EACH (uint8_t, (a[i] != 0) ^ (b[i] != 0));
  default:
    EACH (uint8_t, a[i] == 0);
  }
}

void
clika_term_apply (const ClikaTerm *term, void *result, const void *const *operands, ptrdiff_t count)
{
  static void (*const by_type[]) (const ClikaTerm *, void *, const void *const *, ptrdiff_t) = {
      apply_float32, apply_float64, apply_int32, apply_int64, apply_uint8, apply_uint8};
  ClikaTile row;

  row.rows = 1;
  row.columns = count;
  row.blocks[0] = (ClikaBlock){result, 0, 1};
  row.blocks[1] = (ClikaBlock){(void *) operands[0], 0, 1};
  row.blocks[2] = (ClikaBlock){(void *) operands[1], 0, 1};
  if (term->kind == CLIKA_TERM_BINARY && term->type == CLIKA_NUMBER_FLOAT32)
    clika_tile_combine (&row, term->binary, term->whole_exponent);
  else if (term->kind == CLIKA_TERM_ACTIVATION)
    clika_tile_activate (&row, term->activation);
  else if (term->kind >= CLIKA_TERM_RECIPROCAL)
    apply_to_floats (term, result, operands[0], count);
  else if (term->kind >= CLIKA_TERM_AND && term->kind <= CLIKA_TERM_NOT)
    apply_logic (term->kind, result, operands[0], operands[1], count);
  else
    by_type[term->type](term, result, operands, count);
}
