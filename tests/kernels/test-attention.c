#include <float.h>
#include <math.h>

#include "tests/kernels/harness.h"

#define MAX_KEYS 420

static bool
is_rare (void)
{
  return test_random_int (0, 3) == 0;
}

/* Dense, or with a token's heads side by side and canaries after them. */
static ClikaHeads
random_heads (ptrdiff_t batch, ptrdiff_t n_heads, ptrdiff_t n_rows, ptrdiff_t depth, float size)
{
  ptrdiff_t width = n_heads * depth + test_random_int (0, 3);
  ClikaHeads heads = {test_alloc ((batch * n_rows * width + 1) * sizeof (float)), n_rows * width,
                      depth, width};

  if (is_rare ())
    heads = (ClikaHeads){heads.data, n_heads * n_rows * depth, n_rows * depth, depth};
  for (ptrdiff_t i = 0; size > 0 && i < batch * n_heads * n_rows * depth; i++)
    heads.data[i / depth / n_rows / n_heads * heads.batch_stride +
               i / depth / n_rows % n_heads * heads.head_stride +
               i / depth % n_rows * heads.row_stride + i % depth] = test_random_float (-size, size);
  return heads;
}

static float *
find_row (const ClikaHeads *heads, ptrdiff_t item, ptrdiff_t head, ptrdiff_t row)
{
  return heads->data + item * heads->batch_stride + head * heads->head_stride +
         row * heads->row_stride;
}

/* It may be the same for all heads, all queries or all keys. */
static void
add_random_mask (ClikaAttention *a)
{
  const float hiding[] = {-INFINITY, -FLT_MAX};
  ptrdiff_t count = a->n_heads * a->n_queries * a->n_keys + 1;
  float fill = hiding[test_random_int (0, 1)];

  a->mask = (ClikaHeads){test_random_floats (count), 0, is_rare () ? 0 : a->n_queries * a->n_keys,
                         is_rare () ? 0 : a->n_keys};
  a->mask_key_stride = !is_rare ();
  for (ptrdiff_t i = 0; i < count; i++)
    a->mask.data[i] = is_rare () ? fill : is_rare () ? 0 : a->mask.data[i];
}

static ClikaAttention
random_attention (float query_size)
{
  ClikaAttention a = {
      .batch = test_random_int (1, 2),
      .n_key_heads = test_random_int (1, 2),
      .n_queries = test_random_int (1, is_rare () ? 5 : 90),
      .n_keys = test_random_int (0, is_rare () ? MAX_KEYS : 40),
      .depth = test_random_int (1, 70),
      .value_depth = test_random_int (1, is_rare () ? 200 : 40),
      .cap = is_rare () ? 2 : 0,
      .position = test_random_int (-3, 200) * is_rare (),
      .before = is_rare () ? test_random_int (0, 50) : -1,
      .after = is_rare () ? test_random_int (0, 3) : -1,
      .zero_when_blind = !is_rare (),
      .allows_int16 = test_random_int (0, 1),
  };

  a.n_heads = a.n_key_heads * (is_rare () ? 2 : 1);
  a.scale = 1 / sqrtf ((float) a.depth);
  a.queries = random_heads (a.batch, a.n_heads, a.n_queries, a.depth, query_size);
  a.keys = random_heads (a.batch, a.n_key_heads, a.n_keys, a.depth, 1);
  a.values = random_heads (a.batch, a.n_key_heads, a.n_keys, a.value_depth, 1);
  a.output = random_heads (a.batch, a.n_heads, a.n_queries, a.value_depth, 0);
  if (test_random_int (0, 1))
    add_random_mask (&a);
  test_describe ("%td queries and %td keys of %td, values of %td, int16 %d", a.n_queries, a.n_keys,
                 a.depth, a.value_depth, a.allows_int16);
  return a;
}

static double
get_score (const ClikaAttention *a, ptrdiff_t item, ptrdiff_t head, ptrdiff_t query, ptrdiff_t key)
{
  const float *q = find_row (&a->queries, item, head, query);
  const float *k = find_row (&a->keys, item, head * a->n_key_heads / a->n_heads, key);
  ptrdiff_t distance = key - query - a->position;
  double score = 0;

  if ((a->before >= 0 && -distance > a->before) || (a->after >= 0 && distance > a->after))
    return -INFINITY;
  for (ptrdiff_t i = 0; i < a->depth; i++)
    score += (double) q[i] * k[i] * a->scale;
  if (a->cap > 0)
    score = a->cap * tanh (score / a->cap);
  return score +
         (a->mask.data ? find_row (&a->mask, item, head, query)[key * a->mask_key_stride] : 0);
}

static void
check_query (const ClikaAttention *a, ptrdiff_t item, ptrdiff_t head, ptrdiff_t query,
             double tolerance)
{
  double weights[MAX_KEYS], peak = -DBL_MAX, total = 0;

  for (ptrdiff_t key = 0; key < a->n_keys; key++)
    peak = fmax (peak, weights[key] = get_score (a, item, head, query, key));
  for (ptrdiff_t key = 0; key < a->n_keys; key++)
    total += weights[key] = exp (weights[key] - peak);
  for (ptrdiff_t i = 0; i < a->value_depth; i++) {
    double sum = 0;

    for (ptrdiff_t key = 0; key < a->n_keys; key++)
      sum += weights[key] * find_row (&a->values, item, head * a->n_key_heads / a->n_heads, key)[i];
    test_check_close (find_row (&a->output, item, head, query)[i],
                      total == 0 && a->zero_when_blind ? 0 : sum / total, tolerance);
  }
}

static void
run_and_check (const ClikaCpuKernels *kernels, const ClikaAttention *a, double tolerance)
{
  ClikaTeam *team = test_team ();

  kernels->attention->run (a, test_alloc_aligned (kernels->attention->scratch_size (a, team->size)),
                           team);
  for (ptrdiff_t row = 0; row < a->batch * a->n_heads * a->n_queries; row++)
    check_query (a, row / a->n_queries / a->n_heads, row / a->n_queries % a->n_heads,
                 row % a->n_queries, tolerance);
}

static void
test_random (const ClikaCpuKernels *kernels)
{
  ClikaAttention a = random_attention (6);

  run_and_check (kernels, &a, a.allows_int16 ? 1e-3 : 1e-5);
}

/* Rounding these to int16 would move the weights by several percent. */
static void
test_large_scores (const ClikaCpuKernels *kernels)
{
  ClikaAttention a = random_attention (3000);

  run_and_check (kernels, &a, 2e-3);
}

static void
test_not_a_number (const ClikaCpuKernels *kernels)
{
  ClikaAttention a = random_attention (6);
  const ClikaHeads *operands[] = {&a.queries, &a.keys, &a.values};

  a.before = a.after = -1;
  a.mask.data = NULL;
  if (a.n_keys > 0)
    operands[test_random_int (0, 2)]->data[0] = NAN;
  run_and_check (kernels, &a, 1e-3);
}

int
main (void)
{
  test_run ("random", test_random, 200);
  test_run ("large scores", test_large_scores, 30);
  test_run ("not a number", test_not_a_number, 30);
  return 0;
}
