/* A formula is a short list of element-wise operations that one pass over memory carries out. */
#pragma once

#include <stdbool.h>

#include "kernels/common/activation.h"
#include "kernels/common/binary.h"
#include "kernels/common/number.h"

#define CLIKA_FORMULA_MAX_INPUTS 7
#define CLIKA_FORMULA_MAX_TERMS 24

typedef enum {
  /* Of any type. Integers wrap, and are divided towards zero. */
  CLIKA_TERM_BINARY, /* a power or a PRelu only of float32 */
  CLIKA_TERM_EQUAL,
  CLIKA_TERM_LESS,
  CLIKA_TERM_LESS_OR_EQUAL,
  CLIKA_TERM_CHOOSE, /* the first operand or the second, by the third */
  CLIKA_TERM_CAST,
  CLIKA_TERM_NEGATE,
  CLIKA_TERM_ABS,
  CLIKA_TERM_RELU,
  /* Of bools. */
  CLIKA_TERM_AND,
  CLIKA_TERM_OR,
  CLIKA_TERM_XOR,
  CLIKA_TERM_NOT,
  /* Of one float32, with the activation's coefficients. The logarithm also takes a float64, and so
   * do the activations for which clika_activation_takes_float64(). */
  CLIKA_TERM_ACTIVATION,
  CLIKA_TERM_IS_NAN,
  CLIKA_TERM_RECIPROCAL,
  CLIKA_TERM_SIGN,
  CLIKA_TERM_FLOOR,
  CLIKA_TERM_CEIL,
  CLIKA_TERM_ROUND,
  CLIKA_TERM_LOG,
  CLIKA_TERM_SIN,
  CLIKA_TERM_COS,
  CLIKA_TERM_ATAN,
  CLIKA_TERM_SOFTPLUS,
  CLIKA_TERM_SOFTSIGN,
  CLIKA_TERM_CELU,
  CLIKA_TERM_SWISH,
  CLIKA_TERM_TANH_GELU,
  CLIKA_TERM_THRESHOLD,
} ClikaTermKind;

/* An operand numbers an input, or from CLIKA_FORMULA_MAX_INPUTS on an earlier term. */
typedef struct {
  ClikaTermKind kind;
  ClikaNumber type, result_type; /* of the first operand, and of the term */
  int n_operands, operands[3];
  ClikaBinary binary;
  int whole_exponent; /* of a power; 0 when it is not known to be one */
  ClikaActivation activation;
} ClikaTerm;

/* The last term is the result. */
typedef struct {
  int n_terms;
  ClikaTerm terms[CLIKA_FORMULA_MAX_TERMS];
} ClikaFormula;

static inline bool
clika_activation_takes_float64 (ClikaActivationKind kind)
{
  return kind == CLIKA_ACTIVATION_LEAKY_RELU || kind == CLIKA_ACTIVATION_SIGMOID ||
         kind == CLIKA_ACTIVATION_SILU || kind == CLIKA_ACTIVATION_HARD_SWISH ||
         kind == CLIKA_ACTIVATION_TANH || kind == CLIKA_ACTIVATION_EXP ||
         kind == CLIKA_ACTIVATION_SQRT;
}
