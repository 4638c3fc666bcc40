#include "support.h"

static void
test_guards (void)
{
  g_autoptr (ClikaScope) scope = clika_scope_new ();
  const ClikaExpr *n = clika_scope_set_int (scope, "n", 7), *two = clika_expr_int (scope, 2);
  const ClikaExpr *half = clika_expr_combine (n, CLIKA_EXPR_FLOOR_DIVIDE, two);
  const ClikaExpr *scaled =
      clika_expr_combine (clika_scope_set_float (scope, "s", 0.5), CLIKA_EXPR_MULTIPLY, two);
  g_autoptr (GError) failure = NULL;

  g_assert_true (clika_expr_is_constant (clika_expr_combine (two, CLIKA_EXPR_ADD, two)));
  g_assert_false (clika_expr_is_constant (half));
  g_assert_cmpint (clika_expr_guard_int (two, "constant"), ==, 2);
  g_assert_cmpint (clika_expr_guard_int (half, "here"), ==, 3);
  g_assert_false (clika_expr_guard_bool (clika_expr_combine (n, CLIKA_EXPR_LESS, two), "there"));
  g_assert_cmpfloat (clika_expr_guard_float (scaled, "elsewhere"), ==, 1);
  g_assert_cmpstr (clika_scope_get_guard (scope, 1)->place, ==, "there");
  g_assert_null (clika_scope_get_guard (scope, 3));

  clika_scope_set_int (scope, "n", 6);
  g_assert_true (clika_scope_check (scope, NULL));
  clika_scope_set_int (scope, "n", 8);
  g_assert_false (clika_scope_check (scope, &failure));
  g_assert_cmpstr (failure->message, ==, "the guard ((n // 2) == 3) from here does not hold");
  clika_scope_set_int (scope, "n", 7);
  clika_scope_set_float (scope, "s", 0.25);
  assert_fails (clika_scope_check (scope, &error), GUARD_FAILED);
  g_assert_null (clika_scope_set_float (scope, "n", 1));
}

static void
test_expectations (void)
{
  g_autoptr (ClikaScope) scope = clika_scope_new (), other = clika_scope_new ();
  const ClikaExpr *n = clika_scope_set_int (scope, "n", 0);

  g_assert_true (clika_expr_expect (
      clika_expr_combine (clika_expr_int (scope, 0), CLIKA_EXPR_LESS, n), G_STRLOC, NULL));
  assert_fails (clika_scope_check (scope, &error), GUARD_FAILED);
  clika_scope_set_int (scope, "n", 1);
  g_assert_true (clika_scope_check (scope, NULL));
  assert_fails (
      clika_expr_expect (clika_expr_combine (n, CLIKA_EXPR_ADD, clika_expr_int (other, 1)),
                         G_STRLOC, &error),
      INVALID_ARGUMENT);
}

/* Gives the symbols of @kind the values of @digits, and returns them. */
static const ClikaExpr *const *
set_all (ClikaScope *scope, char kind, const char *digits, const ClikaExpr **symbols)
{
  for (int axis = 0; digits[axis]; axis++)
    symbols[axis] =
        clika_scope_set_int (scope, (char[]){kind, (char) ('0' + axis), '\0'}, digits[axis] - '0');
  return symbols;
}

static void
test_strides (void)
{
  static const struct {
    const char *sizes, *strides, *answers; /* in the order of ClikaStridesTest */
  } cases[] = {
      {"2222", "8421", "1001"},   {"2222", "8142", "0101"}, {"2222", "1248", "0001"},
      {"2122", "4921", "1101"},   {"2222", "9421", "0000"}, {"2222", "8411", "0000"},
      {"2202", "0000", "1101"},   {"23", "01", "0000"},     {"12213", "91613", "0000"},
      {"12213", "91612", "0011"}, {"", "", "1001"},
  };
  const ClikaExpr *sizes[5], *strides[5];

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    for (int test = 0; test < 4; test++) {
      g_autoptr (ClikaScope) scope = clika_scope_new ();
      guint rank = strlen (cases[i].sizes);
      const char *other = &"55555"[5 - rank];
      const ClikaExpr *holds =
          clika_scope_test_strides (scope, test, rank, set_all (scope, 'n', other, sizes),
                                    set_all (scope, 's', other, strides));

      set_all (scope, 'n', cases[i].sizes, sizes);
      set_all (scope, 's', cases[i].strides, strides);
      g_assert_cmpint (clika_expr_guard_bool (holds, NULL), ==, cases[i].answers[test] - '0');
      g_assert_null (clika_scope_get_guard (scope, 0));
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_balanced_test ("/symbolic/guards", test_guards);
  add_balanced_test ("/symbolic/expectations", test_expectations);
  add_balanced_test ("/symbolic/strides", test_strides);
  return g_test_run ();
}
