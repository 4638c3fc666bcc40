/* Sizes as expressions over symbols.
 *
 * A scope owns its symbols and expressions, and one thread at a time may use it. Each symbol has a
 * value, so every question has an answer. Asking with a guard records the answer and the place;
 * once the symbols have other values, clika_scope_check() says whether all answers still hold.
 *
 * A function that is given NULL, or expressions of two scopes, returns NULL, so that calls nest. */
#pragma once

#include <clika/request.h>

G_BEGIN_DECLS

typedef struct ClikaScope ClikaScope;
typedef struct ClikaExpr ClikaExpr;

CLIKA_API ClikaScope *clika_scope_new (void);
/* The shapes of a model, with a symbol for each open dimension, named as in the file or else
 * "input.shape[axis]". Their values are those of the inputs that @request has been given, and the
 * scope starts with the guards that the shape rules took, each with its node as its place. */
CLIKA_API ClikaScope *clika_scope_new_for_request (ClikaRequest *request, GError **error);
CLIKA_API void clika_scope_free (ClikaScope *scope);

/* The sizes of a model's input or output, followed by NULL. They belong to the scope. Fails for one
 * that only a run reveals: after a loop, or a size that depends on data. */
CLIKA_API const ClikaExpr *const *clika_scope_get_shape (const ClikaScope *scope, const char *name,
                                                         GError **error);

/* The symbol of that name, which is made if there is none, and given @value. NULL if it is of the
 * other kind. */
CLIKA_API const ClikaExpr *clika_scope_set_int (ClikaScope *scope, const char *name, gint64 value);
CLIKA_API const ClikaExpr *clika_scope_set_float (ClikaScope *scope, const char *name,
                                                  double value);
CLIKA_API const ClikaExpr *clika_expr_int (ClikaScope *scope, gint64 constant);
CLIKA_API const ClikaExpr *clika_expr_float (ClikaScope *scope, double constant);

/* Booleans are the integers 0 and 1. Arithmetic with a float gives a float. An integer that
 * overflows, or is divided by zero, becomes G_MININT64. */
typedef enum {
  CLIKA_EXPR_ADD,
  CLIKA_EXPR_SUBTRACT,
  CLIKA_EXPR_MULTIPLY,
  CLIKA_EXPR_FLOOR_DIVIDE,
  CLIKA_EXPR_MIN,
  CLIKA_EXPR_MAX,
  CLIKA_EXPR_EQUAL,
  CLIKA_EXPR_LESS,
  CLIKA_EXPR_LESS_OR_EQUAL,
  CLIKA_EXPR_NOT_EQUAL,
  CLIKA_EXPR_AND,
  CLIKA_EXPR_OR,
  CLIKA_EXPR_DIVIDE, /* always gives a float */
} ClikaExprOperation;

CLIKA_API const ClikaExpr *clika_expr_combine (const ClikaExpr *a, ClikaExprOperation operation,
                                               const ClikaExpr *b);
/* Whether it has no symbol in it. */
CLIKA_API gboolean clika_expr_is_constant (const ClikaExpr *expr);
/* "(batch * 3)", cut short after 4096 characters. Free with g_free(). */
CLIKA_API char *clika_expr_to_string (const ClikaExpr *expr);

/* Its value now, or 0 for NULL. With a @place, such as G_STRLOC, which is copied, that is a guard;
 * with NULL it is only a look. A float is read as an integer towards zero. */
CLIKA_API gint64 clika_expr_guard_int (const ClikaExpr *expr, const char *place);
CLIKA_API gboolean clika_expr_guard_bool (const ClikaExpr *expr, const char *place);
CLIKA_API double clika_expr_guard_float (const ClikaExpr *expr, const char *place);
/* Records that @condition is to be true whenever the scope is checked, whatever it is now. */
CLIKA_API gboolean clika_expr_expect (const ClikaExpr *condition, const char *place,
                                      GError **error);

typedef struct {
  const ClikaExpr *condition; /* that has to stay true */
  const char *place;
  gboolean is_expectation;
} ClikaGuard;

/* In the order in which they were taken, and NULL past the last. It belongs to the scope. */
CLIKA_API const ClikaGuard *clika_scope_get_guard (const ClikaScope *scope, guint index);
/* Fails with CLIKA_STATUS_GUARD_FAILED, and names the first that does not hold and its place. */
CLIKA_API gboolean clika_scope_check (ClikaScope *scope, GError **error);

typedef enum {
  CLIKA_STRIDES_CONTIGUOUS,
  CLIKA_STRIDES_CHANNELS_LAST_2D,          /* sizes in the order NCHW, memory in the order NHWC */
  CLIKA_STRIDES_CHANNELS_LAST_3D,          /* NCDHW and NDHWC */
  CLIKA_STRIDES_NON_OVERLAPPING_AND_DENSE, /* contiguous in some order of the axes */
} ClikaStridesTest;

/* The test as a boolean expression, with no guard taken. The stride of an axis of size 1 does not
 * count, nor any of an empty tensor. */
CLIKA_API const ClikaExpr *clika_scope_test_strides (ClikaScope *scope, ClikaStridesTest test,
                                                     guint rank, const ClikaExpr *const *sizes,
                                                     const ClikaExpr *const *strides);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaScope, clika_scope_free)

G_END_DECLS
