/* Formulas, reductions and blends, which the engine's tests cannot run on NEON. */
#include <math.h>

#include "tests/kernels/harness.h"

static double
softplus (double x)
{
  return log1p (exp (x));
}

static double
elu (double x)
{
  return x < 0 ? expm1 (x) : x;
}

static ClikaLoops
make_row (ptrdiff_t length, int n_operands, float *const *data, const ptrdiff_t *strides)
{
  ClikaLoops loops = {1, n_operands, .shape = {length}};

  for (int i = 0; i < n_operands; i++) {
    loops.operands[i].data = data[i];
    loops.operands[i].element_size = sizeof (float);
    loops.operands[i].strides[0] = strides[i];
  }
  return loops;
}

/* A function of x * scale where that is less than x, and otherwise x. */
static void
test_formula (const ClikaCpuKernels *kernels)
{
  static const struct {
    ClikaTermKind kind;
    double (*plain) (double);
  } functions[] = {
      {CLIKA_TERM_LOG, log},    {CLIKA_TERM_SIN, sin},           {CLIKA_TERM_COS, cos},
      {CLIKA_TERM_ATAN, atan},  {CLIKA_TERM_FLOOR, floor},       {CLIKA_TERM_CEIL, ceil},
      {CLIKA_TERM_ROUND, rint}, {CLIKA_TERM_SOFTPLUS, softplus}, {CLIKA_TERM_CELU, elu},
  };
  const int first = CLIKA_FORMULA_MAX_INPUTS;
  int chosen = test_random_int (0, sizeof functions / sizeof functions[0] - 1);
  ptrdiff_t length = test_random_int (1, 3000), stride = test_random_int (1, 2);
  float *x = test_random_floats (length * stride), *y = test_alloc (length * sizeof (float));
  float scale = test_random_float (-30, 30);
  ClikaFormula formula = {
      4,
      {
          {CLIKA_TERM_BINARY, .n_operands = 2, .operands = {0, 1}, .binary = CLIKA_BINARY_MULTIPLY},
          {CLIKA_TERM_LESS, .result_type = CLIKA_NUMBER_BOOL, .n_operands = 2,
           .operands = {first, 0}},
          {functions[chosen].kind, .n_operands = 1, .operands = {first}, .activation.alpha = 1},
          {CLIKA_TERM_CHOOSE, .n_operands = 3, .operands = {first + 2, 0, first + 1}},
      }};
  ClikaLoops loops = make_row (length, 3, (float *[]){y, x, &scale}, (ptrdiff_t[]){1, stride, 0});
  ClikaTeam *team = test_team ();

  test_describe ("function %d on %td", chosen, length);
  kernels->formula->run (&formula, &loops,
                         test_alloc_aligned (kernels->formula->scratch_size (team->size)), team);
  for (ptrdiff_t i = 0; i < length; i++) {
    float scaled = x[i * stride] * scale;

    test_check_close (
        y[i], scaled < x[i * stride] ? functions[chosen].plain (scaled) : x[i * stride], 2e-6);
  }
}

static void
test_reduction (const ClikaCpuKernels *kernels)
{
  ptrdiff_t count = test_random_int (1, 40), length = test_random_int (1, 90);
  bool is_along = test_random_int (0, 1);
  ptrdiff_t step = is_along ? 1 : count, apart = is_along ? length : 1;
  float *x = test_random_floats (count * length), *y = test_alloc (count * sizeof (float));
  int64_t *winners = test_alloc (count * sizeof *winners);
  ClikaFold fold = {CLIKA_FOLD_LOG_SUM_EXP,
                    .kept = make_row (count, 2, (float *[]){x, y}, (ptrdiff_t[]){apart, 1}),
                    .reduced = make_row (length, 1, &x, &step)};

  kernels->reduction->run (&fold, test_team ());
  fold.kind = CLIKA_FOLD_ARG_MIN;
  fold.kept.operands[1].data = winners;
  kernels->reduction->run (&fold, test_team ());
  for (ptrdiff_t i = 0; i < count; i++, x += apart) {
    ptrdiff_t least = 0;
    double sum = 0;

    for (ptrdiff_t j = 0; j < length; j++) {
      sum += exp ((double) x[j * step]);
      least = x[j * step] < x[least * step] ? j : least;
    }
    test_check_close (y[i], log (sum), 1e-5);
    TEST_CHECK (winners[i] == least);
  }
}

static void
test_blend (const ClikaCpuKernels *kernels)
{
  ptrdiff_t length = test_random_int (1, 150);
  float *image = test_random_floats (length + 9), *result = test_alloc (length * sizeof (float));
  ClikaBlendShare shares[] = {{9, 0.5f}, {0, -2}, {4, 0.25f}};

  kernels->sampling->blend (result, image, shares, 2, length, false);
  kernels->sampling->blend (result, image, shares + 2, 1, length, true);
  for (ptrdiff_t i = 0; i < length; i++)
    test_check_close (result[i], image[i + 9] / 2 - 2 * image[i] + image[i + 4] / 4, 1e-6);
}

int
main (void)
{
  test_run ("formula", test_formula, 100);
  test_run ("reduction", test_reduction, 100);
  test_run ("blend", test_blend, 30);
  return 0;
}
