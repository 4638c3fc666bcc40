/* Symbolic dimensions and layouts, against plain arithmetic. */
#include "engine/graph/layout.h"

static gint64
floor_divide (gint64 a, gint64 b)
{
  return (a - (a % b + b) % b) / b;
}

/* The same seed gives the same expression, over symbols in @dim and over numbers in @number. */
static void
grow (GRand *random, int depth, const ClikaDim *symbols, const gint64 *numbers, ClikaDim *dim,
      gint64 *number)
{
  int choice = g_rand_int_range (random, 0, depth > 0 ? 10 : 3);
  ClikaDim a, b;
  gint64 x, y, divisor = g_rand_int_range (random, 1, 7);

  if (choice < 3) {
    *number = choice < 2 ? numbers[choice] : g_rand_int_range (random, -4, 9);
    *dim = choice < 2 ? symbols[choice] : clika_dim (*number);
    return;
  }
  grow (random, depth - 1, symbols, numbers, &a, &x);
  grow (random, depth - 1, symbols, numbers, &b, &y);

  ClikaDim by = clika_dim (divisor);
  ClikaDim dims[] = {clika_dim_add (a, b),      clika_dim_sub (a, b), clika_dim_mul (a, b),
                     clika_dim_min (a, b),      clika_dim_max (a, b), clika_dim_floor_div (a, by),
                     clika_dim_ceil_div (a, by)};
  gint64 results[] = {x + y,
                      x - y,
                      x * y,
                      MIN (x, y),
                      MAX (x, y),
                      floor_divide (x, divisor),
                      floor_divide (x + divisor - 1, divisor)};
  *dim = dims[choice - 3];
  *number = results[choice - 3];
}

static void
test_expressions_and_guards (void)
{
  for (guint32 seed = 0; seed < 3000; seed++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (seed);
    ClikaSymbols *table = clika_symbols_new ();
    gint64 others[] = {seed % 11, seed % 13}, expected;
    guint indices[2];
    ClikaDim symbols[] = {clika_symbols_add (table, 5, &indices[0]),
                          clika_symbols_add (table, 8, &indices[1])};
    ClikaDim dim;

    grow (random, 3, symbols, others, &dim, &expected);
    gboolean was_less = clika_dim_less (dim, clika_dim (6));

    g_autofree gint64 *values = g_new (gint64, clika_symbols_count_values (table));
    values[indices[0]] = others[0];
    values[indices[1]] = others[1];
    g_assert_cmpint (clika_symbols_evaluate (table, values), ==, (expected < 6) == was_less);
    g_assert_cmpint (clika_dim_evaluate (dim, values), ==, expected);
    clika_symbols_free (table);
  }
}

static void
test_overflow_sticks (void)
{
  ClikaDim huge = clika_dim_mul (clika_dim (G_MAXINT64 / 2), clika_dim (3));

  g_assert_cmpint (huge.hint, ==, CLIKA_DIM_INVALID);
  g_assert_cmpint (clika_dim_max (huge, clika_dim (1)).hint, ==, CLIKA_DIM_INVALID);
  g_assert_cmpint (clika_dim_floor_div (clika_dim (1), clika_dim (0)).hint, ==, CLIKA_DIM_INVALID);
}

static ClikaShape
factor (GRand *random)
{
  static const gint64 primes[] = {2, 2, 2, 3, 3};
  ClikaShape shape = {.rank = g_rand_int_range (random, 1, 6)};

  for (guint axis = 0; axis < shape.rank; axis++)
    shape.dims[axis] = clika_dim (1);
  for (gsize i = 0; i < G_N_ELEMENTS (primes); i++)
    shape.dims[g_rand_int_range (random, 0, (int) shape.rank)].hint *= primes[i];
  return shape;
}

static gint64
find_offset (const ClikaShape *shape, const ClikaLayout *layout, gint64 position)
{
  gint64 offset = layout->offset.hint;
  for (guint axis = shape->rank; axis-- > 0; position /= shape->dims[axis].hint)
    offset += position % shape->dims[axis].hint * layout->strides[axis].hint;
  return offset;
}

/* Whether any strides would do: those are fixed by where one step along each axis leads. */
static gboolean
can_be_viewed (const ClikaShape *from, const ClikaLayout *layout, const ClikaShape *to)
{
  ClikaLayout only = {0};

  for (guint axis = 0; axis < to->rank; axis++)
    only.strides[axis].hint =
        find_offset (from, layout, clika_shape_product (to, axis + 1, to->rank).hint);
  for (gint64 i = 0; i < 72; i++)
    if (find_offset (to, &only, i) != find_offset (from, layout, i))
      return FALSE;
  return TRUE;
}

static void
test_reshape_is_a_view_whenever_it_can_be (void)
{
  for (guint32 seed = 0; seed < 5000; seed++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (seed);
    ClikaShape from = factor (random), to = factor (random);
    guint order[CLIKA_MAX_RANK] = {0};
    ClikaLayout before;

    for (guint axis = 0; axis < from.rank; axis++) {
      guint at = g_rand_int_range (random, 0, (int) axis + 1);
      order[axis] = order[at];
      order[at] = axis;
    }
    clika_layout_make_compact (&before, &from, order);

    ClikaLayout after = before;
    gboolean viewed = clika_layout_reshape (&after, &from, &to);
    g_assert_cmpint (viewed, ==, can_be_viewed (&from, &before, &to));
    for (gint64 i = 0; viewed && i < 72; i++)
      g_assert_cmpint (find_offset (&to, &after, i), ==, find_offset (&from, &before, i));
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/symbols/expressions-and-guards", test_expressions_and_guards);
  g_test_add_func ("/symbols/overflow-sticks", test_overflow_sticks);
  g_test_add_func ("/layout/reshape", test_reshape_is_a_view_whenever_it_can_be);
  return g_test_run ();
}
