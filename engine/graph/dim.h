/* Symbolic dimensions.
 *
 * A dimension is a constant or an expression over the symbols of the model's inputs. It always
 * carries the value that it has for the inputs being compiled, so every question about it has an
 * answer. Asking records a guard, and a plan serves any inputs for which its guards hold. Compute
 * with the arithmetic below and ask as little as possible: each guard narrows the plan. */
#pragma once

#include <clika/tensor.h>

typedef struct ClikaExpression ClikaExpression;

/* The symbols, expressions and guards of one plan. */
typedef struct ClikaSymbols ClikaSymbols;

typedef struct {
  gint64 hint;                       /* for messages and speed choices; never for correctness */
  const ClikaExpression *expression; /* NULL for a constant */
} ClikaDim;

typedef struct {
  guint rank;
  ClikaDim dims[CLIKA_MAX_RANK];
} ClikaShape;

/* The result of an overflow or a division by zero, and of any arithmetic on such a result. Being
 * negative, it is refused as a size. */
#define CLIKA_DIM_INVALID G_MININT64

static inline ClikaDim
clika_dim (gint64 constant)
{
  return (ClikaDim){constant, NULL};
}

/* Whether @dim is @constant for every input. Records no guard. */
static inline gboolean
clika_dim_is (ClikaDim dim, gint64 constant)
{
  return !dim.expression && dim.hint == constant;
}

ClikaDim clika_dim_add (ClikaDim a, ClikaDim b);
ClikaDim clika_dim_sub (ClikaDim a, ClikaDim b);
ClikaDim clika_dim_mul (ClikaDim a, ClikaDim b);
ClikaDim clika_dim_floor_div (ClikaDim a, ClikaDim b);
ClikaDim clika_dim_ceil_div (ClikaDim a, ClikaDim b);
ClikaDim clika_dim_min (ClikaDim a, ClikaDim b);
ClikaDim clika_dim_max (ClikaDim a, ClikaDim b);

/* Whether they are equal for all inputs, as far as their form shows. It records no guard. */
gboolean clika_dim_same (ClikaDim a, ClikaDim b);

/* Whether the symbols seem to cancel out of @dim, so that fixing it would cost nothing. */
gboolean clika_dim_seems_constant (ClikaDim dim);

/* These three record a guard that keeps their answer true. */
gboolean clika_dim_equal (ClikaDim a, ClikaDim b);
gboolean clika_dim_less (ClikaDim a, ClikaDim b);
gint64 clika_dim_fix (ClikaDim dim);

/* The product of the sizes of axes @from to @to - 1. */
ClikaDim clika_shape_product (const ClikaShape *shape, guint from, guint to);
gboolean clika_shape_equal (const ClikaShape *a, const ClikaShape *b);
/* "[1,3,640,640]", from the hints. Free with g_free(). */
char *clika_shape_format (const ClikaShape *shape);

ClikaSymbols *clika_symbols_new (void);
void clika_symbols_free (ClikaSymbols *symbols);

/* A new symbol, which stands for values[*index] in clika_symbols_evaluate(). */
ClikaDim clika_symbols_add (ClikaSymbols *symbols, gint64 hint, guint *index);

/* The length of the array that clika_symbols_evaluate() works on. */
guint clika_symbols_count_values (const ClikaSymbols *symbols);

/* Given the symbols' entries of @values, fills in those of all expressions, and says whether the
 * guards hold. */
gboolean clika_symbols_evaluate (const ClikaSymbols *symbols, gint64 *values);

/* For reading a plan's expressions out. Operands come before what uses them. */
typedef enum {
  CLIKA_DIM_SYMBOL,
  CLIKA_DIM_ADD,
  CLIKA_DIM_SUB,
  CLIKA_DIM_MUL,
  CLIKA_DIM_FLOOR_DIV,
  CLIKA_DIM_MIN,
  CLIKA_DIM_MAX,
  CLIKA_DIM_EQUAL, /* these two are the guards */
  CLIKA_DIM_LESS,
} ClikaDimOperation;

ClikaDimOperation clika_symbols_get (const ClikaSymbols *symbols, guint index, ClikaDim *a,
                                     ClikaDim *b);
/* The index of a dimension that is not a constant. */
guint clika_dim_get_index (ClikaDim dim);

/* The value of @dim among evaluated @values. With NULL for them, its hint. */
gint64 clika_dim_evaluate (ClikaDim dim, const gint64 *values);
