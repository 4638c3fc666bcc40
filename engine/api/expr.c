/* Expressions, guards and expectations for applications. Integers follow the arithmetic of a plan's
 * dimensions. */
#include "engine/api/expr.h"

#include <math.h>

#include "engine/core/element.h"
#include "engine/core/error.h"
#include "engine/graph/dim.h"

#define MAX_TEXT_LENGTH 4096

/* A symbol if it has a name, an operation if it has operands, and otherwise a constant. */
struct ClikaExpr {
  ClikaScope *scope;
  const char *name;
  ClikaExprOperation operation;
  const ClikaExpr *a, *b;
  gboolean is_float;
  gint64 integer;
  double real; /* of an integer too */
};

static const struct {
  const char *before, *between;
  ClikaDim (*on_integers) (ClikaDim a, ClikaDim b);
} operations[] = {
    [CLIKA_EXPR_ADD] = {"(", " + ", clika_dim_add},
    [CLIKA_EXPR_SUBTRACT] = {"(", " - ", clika_dim_sub},
    [CLIKA_EXPR_MULTIPLY] = {"(", " * ", clika_dim_mul},
    [CLIKA_EXPR_FLOOR_DIVIDE] = {"(", " // ", clika_dim_floor_div},
    [CLIKA_EXPR_MIN] = {"min(", ", ", clika_dim_min},
    [CLIKA_EXPR_MAX] = {"max(", ", ", clika_dim_max},
    [CLIKA_EXPR_EQUAL] = {"(", " == ", NULL},
    [CLIKA_EXPR_LESS] = {"(", " < ", NULL},
    [CLIKA_EXPR_LESS_OR_EQUAL] = {"(", " <= ", NULL},
    [CLIKA_EXPR_NOT_EQUAL] = {"(", " != ", NULL},
    [CLIKA_EXPR_AND] = {"(", " and ", NULL},
    [CLIKA_EXPR_OR] = {"(", " or ", NULL},
    [CLIKA_EXPR_DIVIDE] = {"(", " / ", NULL},
};

ClikaScope *
clika_scope_new (void)
{
  ClikaScope scope = {
      .expressions = g_ptr_array_new_with_free_func (g_free),
      .symbols = g_hash_table_new (g_str_hash, g_str_equal),
      .shapes = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free),
      .guards = g_ptr_array_new_with_free_func (g_free),
      .strings = g_string_chunk_new (256),
  };
  return g_memdup2 (&scope, sizeof scope);
}

void
clika_scope_free (ClikaScope *scope)
{
  if (!scope)
    return;
  g_ptr_array_unref (scope->expressions);
  g_hash_table_unref (scope->symbols);
  g_hash_table_unref (scope->shapes);
  g_ptr_array_unref (scope->guards);
  g_string_chunk_free (scope->strings);
  g_free (scope);
}

static ClikaExpr
make_int (ClikaScope *scope, gint64 value)
{
  return (ClikaExpr){scope, .integer = value, .real = (double) value};
}

static ClikaExpr
make_float (ClikaScope *scope, double value)
{
  ClikaExpr expr = {scope, .is_float = TRUE, .real = value};

  clika_element_set_float (CLIKA_TYPE_INT64, &expr.integer, 0, value);
  return expr;
}

static ClikaExpr *
keep (ClikaExpr expr)
{
  ClikaExpr *kept = expr.scope ? g_memdup2 (&expr, sizeof expr) : NULL;

  if (kept)
    g_ptr_array_add (expr.scope->expressions, kept);
  return kept;
}

const ClikaExpr *
clika_expr_int (ClikaScope *scope, gint64 constant)
{
  return keep (make_int (scope, constant));
}

const ClikaExpr *
clika_expr_float (ClikaScope *scope, double constant)
{
  return keep (make_float (scope, constant));
}

static const ClikaExpr *
set_symbol (const char *name, ClikaExpr value)
{
  ClikaScope *scope = value.scope;

  if (!scope || !name)
    return NULL;

  ClikaExpr *symbol = g_hash_table_lookup (scope->symbols, name);
  value.name = g_string_chunk_insert_const (scope->strings, name);
  if (!symbol) {
    g_hash_table_insert (scope->symbols, (gpointer) value.name, symbol = keep (value));
  } else if (symbol->is_float == value.is_float) {
    *symbol = value;
    scope->n_current = 0;
  }
  return symbol && symbol->is_float == value.is_float ? symbol : NULL;
}

const ClikaExpr *
clika_scope_set_int (ClikaScope *scope, const char *name, gint64 value)
{
  return set_symbol (name, make_int (scope, value));
}

const ClikaExpr *
clika_scope_set_float (ClikaScope *scope, const char *name, double value)
{
  return set_symbol (name, make_float (scope, value));
}

static ClikaExpr
compute (const ClikaExpr *a, ClikaExprOperation operation, const ClikaExpr *b)
{
  ClikaScope *scope = a->scope;
  gboolean exact = !a->is_float && !b->is_float;
  double x = a->real, y = b->real;
  gboolean equal = exact ? a->integer == b->integer : x == y;
  gboolean less = exact ? a->integer < b->integer : x < y;

  if (exact && operations[operation].on_integers)
    return make_int (
        scope,
        operations[operation].on_integers (clika_dim (a->integer), clika_dim (b->integer)).hint);
  switch (operation) {
  case CLIKA_EXPR_ADD:
    return make_float (scope, x + y);
  case CLIKA_EXPR_SUBTRACT:
    return make_float (scope, x - y);
  case CLIKA_EXPR_MULTIPLY:
    return make_float (scope, x * y);
  case CLIKA_EXPR_FLOOR_DIVIDE:
    return make_float (scope, floor (x / y));
  case CLIKA_EXPR_MIN:
    return make_float (scope, fmin (x, y));
  case CLIKA_EXPR_MAX:
    return make_float (scope, fmax (x, y));
  case CLIKA_EXPR_EQUAL:
    return make_int (scope, equal);
  case CLIKA_EXPR_LESS:
    return make_int (scope, less);
  case CLIKA_EXPR_LESS_OR_EQUAL:
    return make_int (scope, less || equal);
  case CLIKA_EXPR_NOT_EQUAL:
    return make_int (scope, !equal);
  case CLIKA_EXPR_AND:
    return make_int (scope, x != 0 && y != 0);
  case CLIKA_EXPR_OR:
    return make_int (scope, x != 0 || y != 0);
  default:
    return make_float (scope, x / y);
  }
}

static void
refresh (ClikaScope *scope)
{
  for (; scope->n_current < scope->expressions->len; scope->n_current++) {
    ClikaExpr *expr = scope->expressions->pdata[scope->n_current];

    if (expr->a) {
      ClikaExpr value = compute (expr->a, expr->operation, expr->b);

      expr->integer = value.integer;
      expr->real = value.real;
    }
  }
}

gboolean
clika_expr_is_constant (const ClikaExpr *expr)
{
  return expr && !expr->name && !expr->a;
}

const ClikaExpr *
clika_expr_combine (const ClikaExpr *a, ClikaExprOperation operation, const ClikaExpr *b)
{
  if (!a || !b || a->scope != b->scope || (guint) operation >= G_N_ELEMENTS (operations))
    return NULL;

  ClikaExpr expr = compute (a, operation, b);
  if (!clika_expr_is_constant (a) || !clika_expr_is_constant (b)) {
    expr.operation = operation;
    expr.a = a;
    expr.b = b;
  }
  return keep (expr);
}

/* The limit also bounds the depth, and the time for an expression that shares its parts. */
static void
append (GString *text, const ClikaExpr *expr)
{
  char digits[G_ASCII_DTOSTR_BUF_SIZE];

  if (text->len > MAX_TEXT_LENGTH)
    return;
  if (expr->name) {
    g_string_append (text, expr->name);
  } else if (expr->a) {
    g_string_append (text, operations[expr->operation].before);
    append (text, expr->a);
    g_string_append (text, operations[expr->operation].between);
    append (text, expr->b);
    g_string_append_c (text, ')');
  } else if (expr->is_float) {
    g_string_append (text, g_ascii_formatd (digits, sizeof digits, "%g", expr->real));
  } else {
    g_string_append_printf (text, "%" G_GINT64_FORMAT, expr->integer);
  }
}

char *
clika_expr_to_string (const ClikaExpr *expr)
{
  if (!expr)
    return NULL;

  g_autoptr (GString) text = g_string_new (NULL);
  append (text, expr);
  if (text->len > MAX_TEXT_LENGTH)
    g_string_append (g_string_truncate (text, MAX_TEXT_LENGTH), "...");
  return g_utf8_make_valid (text->str, -1);
}

static void
record (const ClikaExpr *condition, const char *place, gboolean is_expectation)
{
  ClikaScope *scope = condition->scope;
  ClikaGuard guard = {condition, g_string_chunk_insert_const (scope->strings, place),
                      is_expectation};

  g_ptr_array_add (scope->guards, g_memdup2 (&guard, sizeof guard));
}

/* Brings @expr up to date, and says whether looking at it takes a guard. */
static gboolean
needs_guard (const ClikaExpr *expr, const char *place)
{
  if (expr)
    refresh (expr->scope);
  return expr && place && !clika_expr_is_constant (expr);
}

static void
pin (const ClikaExpr *expr, const char *place)
{
  if (!needs_guard (expr, place))
    return;

  const ClikaExpr *now = expr->is_float ? clika_expr_float (expr->scope, expr->real)
                                        : clika_expr_int (expr->scope, expr->integer);
  record (isnan (expr->real) ? clika_expr_combine (expr, CLIKA_EXPR_NOT_EQUAL, expr)
                             : clika_expr_combine (expr, CLIKA_EXPR_EQUAL, now),
          place, FALSE);
}

gint64
clika_expr_guard_int (const ClikaExpr *expr, const char *place)
{
  pin (expr, place);
  return expr ? expr->integer : 0;
}

double
clika_expr_guard_float (const ClikaExpr *expr, const char *place)
{
  pin (expr, place);
  return expr ? expr->real : 0;
}

gboolean
clika_expr_guard_bool (const ClikaExpr *expr, const char *place)
{
  if (needs_guard (expr, place))
    record (expr->real != 0
                ? expr
                : clika_expr_combine (expr, CLIKA_EXPR_EQUAL, clika_expr_int (expr->scope, 0)),
            place, FALSE);
  return expr && expr->real != 0;
}

gboolean
clika_expr_expect (const ClikaExpr *condition, const char *place, GError **error)
{
  if (!CLIKA_GIVEN (condition, error) || !CLIKA_GIVEN (place, error))
    return FALSE;
  record (condition, place, TRUE);
  return TRUE;
}

const ClikaGuard *
clika_scope_get_guard (const ClikaScope *scope, guint index)
{
  return scope && index < scope->guards->len ? scope->guards->pdata[index] : NULL;
}

gboolean
clika_scope_check (ClikaScope *scope, GError **error)
{
  if (!CLIKA_GIVEN (scope, error))
    return FALSE;
  refresh (scope);
  for (guint i = 0; i < scope->guards->len; i++) {
    const ClikaGuard *guard = scope->guards->pdata[i];

    if (guard->condition->real == 0) {
      g_autofree char *text = clika_expr_to_string (guard->condition);

      return CLIKA_FAIL (error, GUARD_FAILED, "the %s %s from %s does not hold",
                         guard->is_expectation ? "expectation" : "guard", text, guard->place);
    }
  }
  return TRUE;
}
