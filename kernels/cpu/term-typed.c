/* The terms that take any type, as plain loops, which compilers vectorise. */
#include <math.h>

#include "kernels/common/saturate.h"
#include "kernels/cpu/term.h"

/* A result is an operand itself or lies apart from it, which saves the compiler its checks. */
#if defined(__clang__)
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma ("GCC ivdep")
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-signed-char-misuse,misc-redundant-expression):
 * the arguments are types, and int8 is a number. */
#define EACH(Result, expression)                      \
  do {                                                \
    INDEPENDENT                                       \
    for (ptrdiff_t i = 0; i < count; i++)             \
      ((Result *) result)[i] = (Result) (expression); \
    return true;                                      \
  } while (0)

/* Conversions within the range of @Near are vectors. Any other number makes it start again. */
#define FLOAT_TO_WHOLE(Result, Near, Type, Bits)                         \
  do {                                                                   \
    const Type limit = sizeof (Near) == 8 ? 0x1p63 : 0x1p31;             \
    Bits limit_bits, all_near = -1;                                      \
    memcpy (&limit_bits, &limit, sizeof limit);                          \
    INDEPENDENT                                                          \
    for (ptrdiff_t i = 0; i < count; i++) {                              \
      union {                                                            \
        Type number;                                                     \
        Bits bits;                                                       \
      } x = {a[i]};                                                      \
      Bits is_near = -(Bits) ((x.bits & ((Bits) -1 >> 1)) < limit_bits); \
      x.bits &= is_near;                                                 \
      all_near &= is_near;                                               \
      ((Result *) result)[i] = (Result) (Near) x.number;                 \
    }                                                                    \
    for (ptrdiff_t i = 0; !all_near && i < count; i++)                   \
      ((Result *) result)[i] = (Result) clika_saturate (a[i]);           \
    return true;                                                         \
  } while (0)
#define WHOLE_TO_WHOLE(Result, Near, Type, Bits) EACH (Result, a[i])

#define FLOAT_DIVIDE(Type, Wrapping, Exact) EACH (Type, a[i] / b[i])
/* A quotient in @Exact, which has more digits than the type, never rounds to the next integer. Nor
 * does a product with a reciprocal that is a little too large, which serves a divisor that repeats.
 * The divisors 0 and -1 become 1, since a cast of what they give is undefined. */
#define WHOLE_DIVIDE(Type, Wrapping, Exact)                                                        \
  do {                                                                                             \
    const bool is_signed = (Type) -1 < 1;                                                          \
    Type any_zero = 0;                                                                             \
    uint64_t digits = 0;                                                                           \
    if (sizeof (Type) < 8 && b[0] > 1 && memcmp (b, b + 1, (count - 1) * sizeof *b) == 0) {        \
      const Exact reciprocal = (Exact) ((sizeof (Exact) == 4 ? 1 + 0x1p-20 : 1 + 0x1p-45) / b[0]); \
      const uint16_t scaled = (uint16_t) (0x10000 / b[0] + 1);                                     \
      if (sizeof (Type) == 1 && !is_signed)                                                        \
        EACH (Type, (uint16_t) ((uint32_t) (uint16_t) a[i] * scaled >> 16));                       \
      EACH (Type, a[i] * reciprocal);                                                              \
    }                                                                                              \
    for (ptrdiff_t i = 0; sizeof (Type) == 8 && i < count; i++)                                    \
      digits |= (uint64_t) a[i] + ((uint64_t) 1 << 51);                                            \
    if (digits >> 52)                                                                              \
      return divide_large (result, (const void *) a, (const void *) b, count);                     \
    INDEPENDENT                                                                                    \
    for (ptrdiff_t i = 0; i < count; i++) {                                                        \
      Type negates = is_signed && b[i] == (Type) -1 ? -1 : 0, is_zero = b[i] == 0;                 \
      Type divisor = (Type) (b[i] + is_zero - 2 * negates);                                        \
      Wrapping quotient = (Type) ((Exact) a[i] / (Exact) divisor);                                 \
      any_zero |= is_zero;                                                                         \
      ((Type *) result)[i] = (Type) ((quotient ^ negates) - negates);                              \
    }                                                                                              \
    return !any_zero;                                                                              \
  } while (0)

static bool
divide_large (int64_t *result, const int64_t *a, const int64_t *b, ptrdiff_t count)
{
  for (ptrdiff_t i = 0; i < count; i++) {
    if (b[i] == 0)
      return false;
    result[i] = b[i] == -1 ? (int64_t) (0 - (uint64_t) a[i]) : a[i] / b[i];
  }
  return true;
}

/* Arithmetic is done in @Wrapping, where overflow is defined. @KIND is FLOAT or WHOLE, and @Helper
 * the type that its macros need: the bits of a float, or a float that holds the integer. */
#define DEFINE_TERMS(name, Type, Wrapping, KIND, Helper)                                      \
  static bool combine_##name (ClikaBinary binary, void *result, const Type *a, const Type *b, \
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
      KIND##_DIVIDE (Type, Wrapping, Helper);                                                 \
    case CLIKA_BINARY_MAX:                                                                    \
      EACH (Type, (a[i] > b[i]) | (a[i] != a[i]) ? a[i] : b[i]);                              \
    default:                                                                                  \
      EACH (Type, (a[i] < b[i]) | (a[i] != a[i]) ? a[i] : b[i]);                              \
    }                                                                                         \
  }                                                                                           \
                                                                                              \
  static bool cast_##name (ClikaNumber to, void *result, const Type *a, ptrdiff_t count)      \
  {                                                                                           \
    if (to == CLIKA_NUMBER_FLOAT32)                                                           \
      EACH (float, a[i]);                                                                     \
    if (to == CLIKA_NUMBER_FLOAT64)                                                           \
      EACH (double, a[i]);                                                                    \
    if (to == CLIKA_NUMBER_BOOL)                                                              \
      EACH (uint8_t, a[i] != 0);                                                              \
    switch (clika_number_size (to)) {                                                         \
    case 1:                                                                                   \
      KIND##_TO_WHOLE (uint8_t, int32_t, Type, Helper);                                       \
    case 2:                                                                                   \
      KIND##_TO_WHOLE (uint16_t, int32_t, Type, Helper);                                      \
    case 4:                                                                                   \
      KIND##_TO_WHOLE (uint32_t, int32_t, Type, Helper);                                      \
    default:                                                                                  \
      KIND##_TO_WHOLE (uint64_t, int64_t, Type, Helper);                                      \
    }                                                                                         \
  }                                                                                           \
                                                                                              \
  static bool apply_##name (const ClikaTerm *term, void *result, const void *const *operands, \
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
      EACH (Type, KIND##_ABS (Wrapping, a[i]));                                               \
    case CLIKA_TERM_RELU:                                                                     \
      EACH (Type, a[i] <= 0 ? 0 : a[i]);                                                      \
    case CLIKA_TERM_CAST:                                                                     \
      return cast_##name (term->result_type, result, a, count);                               \
    case CLIKA_TERM_BINARY:                                                                   \
      return combine_##name (term->binary, result, a, b, count);                              \
    default:                                                                                  \
      INDEPENDENT                                                                             \
      for (ptrdiff_t i = 0; i < count; i++) {                                                 \
        Type first = a[i], second = b[i];                                                     \
        ((Type *) result)[i] = condition[i] ? first : second;                                 \
      }                                                                                       \
      return true;                                                                            \
    }                                                                                         \
  }

#define FLOAT_ABS(Wrapping, x) _Generic((x), float : fabsf, default : fabs) (x)
#define WHOLE_ABS(Wrapping, x) ((x) > 0 ? (Wrapping) (x) : 0 - (Wrapping) (x))

DEFINE_TERMS (float32, float, float, FLOAT, uint32_t)
DEFINE_TERMS (float64, double, double, FLOAT, uint64_t)
DEFINE_TERMS (int8, int8_t, unsigned, WHOLE, float)
DEFINE_TERMS (int16, int16_t, unsigned, WHOLE, float)
DEFINE_TERMS (int32, int32_t, uint32_t, WHOLE, double)
DEFINE_TERMS (int64, int64_t, uint64_t, WHOLE, double)
DEFINE_TERMS (uint8, uint8_t, unsigned, WHOLE, float)
DEFINE_TERMS (uint16, uint16_t, unsigned, WHOLE, float)
DEFINE_TERMS (uint32, uint32_t, uint32_t, WHOLE, double)
/* NOLINTEND(bugprone-macro-parentheses,bugprone-signed-char-misuse,misc-redundant-expression) */

static bool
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

bool
clika_term_apply_to_any (const ClikaTerm *term, void *result, const void *const *operands,
                         ptrdiff_t count)
{
  static bool (*const by_type[]) (const ClikaTerm *, void *, const void *const *, ptrdiff_t) = {
      [CLIKA_NUMBER_FLOAT32] = apply_float32, [CLIKA_NUMBER_FLOAT64] = apply_float64,
      [CLIKA_NUMBER_INT8] = apply_int8,       [CLIKA_NUMBER_INT16] = apply_int16,
      [CLIKA_NUMBER_INT32] = apply_int32,     [CLIKA_NUMBER_INT64] = apply_int64,
      [CLIKA_NUMBER_UINT8] = apply_uint8,     [CLIKA_NUMBER_UINT16] = apply_uint16,
      [CLIKA_NUMBER_UINT32] = apply_uint32,   [CLIKA_NUMBER_BOOL] = apply_uint8,
  };

  if (term->kind >= CLIKA_TERM_AND && term->kind <= CLIKA_TERM_NOT)
    return apply_logic (term->kind, result, operands[0], operands[1], count);
  return by_type[term->type](term, result, operands, count);
}
