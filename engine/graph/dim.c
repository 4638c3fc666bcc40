#include "engine/graph/dim.h"

struct ClikaExpression {
  ClikaDimOperation operation;
  ClikaDim a, b;
  ClikaSymbols *symbols;
  guint index;
  gint64 hint;  /* for CLIKA_DIM_EQUAL and CLIKA_DIM_LESS, which are the guards: the answer that was
                   given */
  gint64 probe; /* its value if all symbols were much larger */
};

struct ClikaSymbols {
  GPtrArray *expressions; /* operands come before what uses them */
  GHashTable *interned;   /* so that equal expressions are one pointer */
};

gboolean
clika_dim_same (ClikaDim a, ClikaDim b)
{
  return a.expression == b.expression && a.hint == b.hint;
}

static guint
expression_hash (gconstpointer data)
{
  const ClikaExpression *e = data;
  guint hash = e->operation;
  hash = hash * 1000003 + g_direct_hash (e->a.expression) + g_int64_hash (&e->a.hint);
  return hash * 1000003 + g_direct_hash (e->b.expression) + g_int64_hash (&e->b.hint);
}

static gboolean
expression_equal (gconstpointer first, gconstpointer second)
{
  const ClikaExpression *x = first, *y = second;
  return x->operation == y->operation && clika_dim_same (x->a, y->a) && clika_dim_same (x->b, y->b);
}

static gint64
compute (ClikaDimOperation operation, gint64 a, gint64 b)
{
  gint64 result;

  if (operation == CLIKA_DIM_EQUAL || operation == CLIKA_DIM_LESS)
    return operation == CLIKA_DIM_EQUAL ? a == b : a < b;
  if (a == CLIKA_DIM_INVALID || b == CLIKA_DIM_INVALID)
    return CLIKA_DIM_INVALID;
  switch (operation) {
  case CLIKA_DIM_ADD:
    return __builtin_add_overflow (a, b, &result) ? CLIKA_DIM_INVALID : result;
  case CLIKA_DIM_SUB:
    return __builtin_sub_overflow (a, b, &result) ? CLIKA_DIM_INVALID : result;
  case CLIKA_DIM_MUL:
    return __builtin_mul_overflow (a, b, &result) ? CLIKA_DIM_INVALID : result;
  case CLIKA_DIM_FLOOR_DIV:
    return b == 0 ? CLIKA_DIM_INVALID : a / b - (a % b != 0 && (a < 0) != (b < 0));
  case CLIKA_DIM_MIN:
    return MIN (a, b);
  default:
    return MAX (a, b);
  }
}

static ClikaExpression *
append (ClikaSymbols *symbols, ClikaExpression expression)
{
  expression.symbols = symbols;
  expression.index = symbols->expressions->len;
  ClikaExpression *kept = g_memdup2 (&expression, sizeof expression);
  g_ptr_array_add (symbols->expressions, kept);
  return kept;
}

static gint64
get_probe (ClikaDim dim)
{
  return dim.expression ? dim.expression->probe : dim.hint;
}

gboolean
clika_dim_seems_constant (ClikaDim dim)
{
  return get_probe (dim) == dim.hint;
}

static ClikaDim
combine (ClikaDimOperation operation, ClikaDim a, ClikaDim b)
{
  ClikaExpression wanted = {operation, a, b, .hint = compute (operation, a.hint, b.hint)};
  if (!a.expression && !b.expression)
    return clika_dim (wanted.hint);

  ClikaSymbols *symbols = (a.expression ? a.expression : b.expression)->symbols;
  ClikaExpression *expression = g_hash_table_lookup (symbols->interned, &wanted);
  if (!expression) {
    wanted.probe = compute (operation, get_probe (a), get_probe (b));
    expression = append (symbols, wanted);
    g_hash_table_add (symbols->interned, expression);
  }
  return (ClikaDim){expression->hint, expression};
}

/* Whether @dim is "something, @operation, a constant". */
static gboolean
ends_in_constant (ClikaDim dim, ClikaDimOperation operation)
{
  return dim.expression && dim.expression->operation == operation && !dim.expression->b.expression;
}

/* For CLIKA_DIM_ADD and CLIKA_DIM_MUL: gathers the constants on the right, where @neutral vanishes.
 */
static ClikaDim
accumulate (ClikaDimOperation operation, ClikaDim a, ClikaDim b, gint64 neutral)
{
  ClikaDim left = a.expression ? a : b, right = a.expression ? b : a;

  if (!right.expression && ends_in_constant (left, operation)) {
    right.hint = compute (operation, left.expression->b.hint, right.hint);
    left = left.expression->a;
  }
  return clika_dim_is (right, neutral) ? left : combine (operation, left, right);
}

ClikaDim
clika_dim_add (ClikaDim a, ClikaDim b)
{
  return accumulate (CLIKA_DIM_ADD, a, b, 0);
}

ClikaDim
clika_dim_sub (ClikaDim a, ClikaDim b)
{
  return b.expression ? combine (CLIKA_DIM_SUB, a, b)
                      : clika_dim_add (a, combine (CLIKA_DIM_SUB, clika_dim (0), b));
}

ClikaDim
clika_dim_mul (ClikaDim a, ClikaDim b)
{
  return accumulate (CLIKA_DIM_MUL, a, b, 1);
}

ClikaDim
clika_dim_floor_div (ClikaDim a, ClikaDim b)
{
  if (!b.expression && b.hint > 0 && ends_in_constant (a, CLIKA_DIM_MUL) &&
      a.expression->b.hint % b.hint == 0)
    return clika_dim_mul (a.expression->a, clika_dim_floor_div (a.expression->b, b));
  return clika_dim_is (b, 1) ? a : combine (CLIKA_DIM_FLOOR_DIV, a, b);
}

ClikaDim
clika_dim_ceil_div (ClikaDim a, ClikaDim b)
{
  if (clika_dim_is (b, 1))
    return a;
  return clika_dim_sub (clika_dim (0), clika_dim_floor_div (clika_dim_sub (clika_dim (0), a), b));
}

ClikaDim
clika_dim_min (ClikaDim a, ClikaDim b)
{
  return clika_dim_same (a, b) ? a : combine (CLIKA_DIM_MIN, a, b);
}

ClikaDim
clika_dim_max (ClikaDim a, ClikaDim b)
{
  return clika_dim_same (a, b) ? a : combine (CLIKA_DIM_MAX, a, b);
}

gboolean
clika_dim_equal (ClikaDim a, ClikaDim b)
{
  return clika_dim_same (a, b) || combine (CLIKA_DIM_EQUAL, a, b).hint;
}

gboolean
clika_dim_less (ClikaDim a, ClikaDim b)
{
  return !clika_dim_same (a, b) && combine (CLIKA_DIM_LESS, a, b).hint;
}

gint64
clika_dim_fix (ClikaDim dim)
{
  clika_dim_equal (dim, clika_dim (dim.hint));
  return dim.hint;
}

ClikaDim
clika_shape_product (const ClikaShape *shape, guint from, guint to)
{
  ClikaDim product = clika_dim (1);
  for (guint axis = from; axis < to; axis++)
    product = clika_dim_mul (product, shape->dims[axis]);
  return product;
}

gboolean
clika_shape_equal (const ClikaShape *a, const ClikaShape *b)
{
  if (a->rank != b->rank)
    return FALSE;
  for (guint axis = 0; axis < a->rank; axis++)
    if (!clika_dim_equal (a->dims[axis], b->dims[axis]))
      return FALSE;
  return TRUE;
}

char *
clika_shape_format (const ClikaShape *shape)
{
  gint64 sizes[CLIKA_MAX_RANK];
  for (guint axis = 0; axis < shape->rank; axis++)
    sizes[axis] = shape->dims[axis].hint;
  return clika_format_shape (shape->rank, sizes);
}

ClikaSymbols *
clika_symbols_new (void)
{
  ClikaSymbols *symbols = g_new (ClikaSymbols, 1);
  symbols->expressions = g_ptr_array_new_with_free_func (g_free);
  symbols->interned = g_hash_table_new (expression_hash, expression_equal);
  return symbols;
}

void
clika_symbols_free (ClikaSymbols *symbols)
{
  g_hash_table_unref (symbols->interned);
  g_ptr_array_unref (symbols->expressions);
  g_free (symbols);
}

ClikaDim
clika_symbols_add (ClikaSymbols *symbols, gint64 hint, guint *index)
{
  gint64 probe = compute (CLIKA_DIM_MUL, compute (CLIKA_DIM_ADD, hint, 1), 64);
  ClikaExpression *symbol =
      append (symbols, (ClikaExpression){CLIKA_DIM_SYMBOL, .hint = hint, .probe = probe});
  *index = symbol->index;
  return (ClikaDim){hint, symbol};
}

guint
clika_symbols_count_values (const ClikaSymbols *symbols)
{
  return symbols->expressions->len;
}

gboolean
clika_symbols_evaluate (const ClikaSymbols *symbols, gint64 *values)
{
  for (guint i = 0; i < symbols->expressions->len; i++) {
    const ClikaExpression *e = symbols->expressions->pdata[i];
    if (e->operation == CLIKA_DIM_SYMBOL)
      continue;
    values[i] = compute (e->operation, clika_dim_evaluate (e->a, values),
                         clika_dim_evaluate (e->b, values));
    if ((e->operation == CLIKA_DIM_EQUAL || e->operation == CLIKA_DIM_LESS) && values[i] != e->hint)
      return FALSE;
  }
  return TRUE;
}

gint64
clika_dim_evaluate (ClikaDim dim, const gint64 *values)
{
  return dim.expression && values ? values[dim.expression->index] : dim.hint;
}

ClikaDimOperation
clika_symbols_get (const ClikaSymbols *symbols, guint index, ClikaDim *a, ClikaDim *b)
{
  const ClikaExpression *e = symbols->expressions->pdata[index];

  *a = e->a;
  *b = e->b;
  return e->operation;
}

guint
clika_dim_get_index (ClikaDim dim)
{
  return dim.expression->index;
}
