/* The kernels that take any strides: copy, element-wise arithmetic and softmax. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "kernels/cpu/share.h"
#include "tests/kernels/harness.h"

#define MAX_ELEMENTS 40000

typedef struct {
  ClikaLoops loops;
  size_t element_size;
  ptrdiff_t count;
  unsigned char *output; /* all the memory that operand 0 lies in */
  size_t output_size;
} Case;

static ptrdiff_t
random_size (void)
{
  static const int limits[] = {1, 4, 4, 4, 20, 20, 100, 300, 9000};

  return test_random_int (1, limits[test_random_int (0, 8)]);
}

static void
choose_shape (Case *test)
{
  ClikaLoops *loops = &test->loops;

  loops->rank = test_random_int (1, test_random_int (0, 7) ? 3 : CLIKA_LOOPS_MAX_RANK);
  do {
    test->count = 1;
    for (int axis = 0; axis < loops->rank && test->count <= MAX_ELEMENTS; axis++)
      test->count *= loops->shape[axis] = random_size ();
  } while (test->count > MAX_ELEMENTS);
}

/* Lays an operand out with its axes in any order, with gaps, backwards or, for an input, repeated.
 * Returns the elements that it spans, and in @origin where among them it starts. */
static ptrdiff_t
choose_strides (ClikaLoops *loops, int operand, ptrdiff_t *origin)
{
  int order[CLIKA_LOOPS_MAX_RANK] = {0};
  bool shuffled = test_random_int (0, 1), plain = test_random_int (0, 1);
  ptrdiff_t span = 1;

  for (int i = 0; i < loops->rank; i++) {
    int other = shuffled ? test_random_int (0, i) : i;

    order[i] = order[other];
    order[other] = loops->rank - 1 - i;
  }
  *origin = 0;
  for (int i = 0; i < loops->rank; i++) {
    ptrdiff_t last = loops->shape[order[i]] - 1, stride = span;
    int oddity = plain ? -1 : test_random_int (0, 7);

    if (oddity == 0 || oddity == 1)
      stride += test_random_int (1, i == 0 ? 2 : 9);
    if ((oddity == 2 || oddity == 3) && operand > 0)
      stride = 0;
    span += last * stride;
    if (oddity == 4) {
      *origin += last * stride;
      stride = -stride;
    }
    loops->operands[operand].strides[order[i]] = stride;
  }
  return span;
}

static void
describe (const ClikaLoops *loops)
{
  char text[512];
  int length = 0;

  for (int axis = 0; axis < loops->rank; axis++)
    length += snprintf (text + length, sizeof text - length, "%td (strides %td, %td, %td) ",
                        loops->shape[axis], loops->operands[0].strides[axis],
                        loops->operands[1].strides[axis], loops->operands[2].strides[axis]);
  test_describe ("%s", text);
}

static Case
case_new (int n_operands, size_t element_size)
{
  Case test = {.loops.n_operands = n_operands, .element_size = element_size};

  choose_shape (&test);
  for (int i = 0; i < n_operands; i++) {
    ptrdiff_t origin, span = choose_strides (&test.loops, i, &origin);
    size_t size = span * element_size;
    unsigned char *memory = test_alloc (size);

    if (i == 0) {
      test.output = memory;
      test.output_size = size;
    } else if (element_size == sizeof (float)) {
      for (ptrdiff_t j = 0; j < span; j++)
        ((float *) memory)[j] = test_random_float (-4, 4);
    } else {
      for (size_t j = 0; j < size; j++)
        memory[j] = (unsigned char) test_random_int (0, 254);
    }
    test.loops.operands[i].data = memory + origin * element_size;
  }
  describe (&test.loops);
  return test;
}

/* The element at @position in row-major order. */
static void *
at (const Case *test, int operand, ptrdiff_t position)
{
  ptrdiff_t offset = 0;

  for (int axis = test->loops.rank - 1; axis >= 0; axis--) {
    ptrdiff_t size = clika_max (test->loops.shape[axis], 1);

    offset += position % size * test->loops.operands[operand].strides[axis];
    position /= size;
  }
  return (char *) test->loops.operands[operand].data + offset * (ptrdiff_t) test->element_size;
}

static double
value_at (const Case *test, int operand, ptrdiff_t position)
{
  return *(float *) at (test, operand, position);
}

static void
plant (const Case *test, int operand, float value)
{
  *(float *) at (test, operand, test_random_int (0, (int) test->count - 1)) = value;
}

/* Turns the output's elements back into canaries, and checks that nothing else remains. */
static void
check_gaps (const Case *test)
{
  for (ptrdiff_t i = 0; i < test->count; i++)
    memset (at (test, 0, i), 0xff, test->element_size);
  for (size_t i = 0; i < test->output_size; i++)
    TEST_CHECK (test->output[i] == 0xff);
}

static void
test_copy (const ClikaCpuKernels *kernels)
{
  Case test = case_new (2, test_random_int (0, 1) ? 4 : 1 << test_random_int (0, 3));

  kernels->copy->run (&test.loops, test.element_size, test_team ());
  for (ptrdiff_t i = 0; i < test.count; i++)
    TEST_CHECK (memcmp (at (&test, 0, i), at (&test, 1, i), test.element_size) == 0);
  check_gaps (&test);
}

static double
combine (ClikaBinary binary, double a, double b)
{
  switch (binary) {
  case CLIKA_BINARY_ADD:
    return a + b;
  case CLIKA_BINARY_SUBTRACT:
    return a - b;
  case CLIKA_BINARY_MULTIPLY:
    return a * b;
  case CLIKA_BINARY_DIVIDE:
    return a / b;
  case CLIKA_BINARY_POWER:
    return pow (a, b);
  case CLIKA_BINARY_MAX:
    return isnan (a + b) ? NAN : fmax (a, b);
  case CLIKA_BINARY_MIN:
    return isnan (a + b) ? NAN : fmin (a, b);
  case CLIKA_BINARY_PRELU:
    return a < 0 ? a * b : a;
  }
  return NAN;
}

static void
test_combine (const ClikaCpuKernels *kernels)
{
  static const float exponents[] = {2, 2, 3, 0.5f, 0, 1, 8, -1, 1.5f};
  Case test = case_new (3, sizeof (float));
  ClikaBinary binary = test_random_int (CLIKA_BINARY_ADD, CLIKA_BINARY_PRELU);

  plant (&test, test_random_int (1, 2), NAN);
  if (test_random_int (0, binary == CLIKA_BINARY_POWER ? 1 : 5) == 0) {
    memset (test.loops.operands[2].strides, 0, sizeof test.loops.operands[2].strides);
    plant (&test, 2, exponents[test_random_int (0, 8)]);
  }
  kernels->elementwise->combine (&test.loops, binary, test_team ());
  for (ptrdiff_t i = 0; i < test.count; i++) {
    double expected = combine (binary, value_at (&test, 1, i), value_at (&test, 2, i));

    test_check_close (value_at (&test, 0, i), expected, 1e-6 * fabs (expected) + 1e-30);
  }
  check_gaps (&test);
}

static void
test_activations (const ClikaCpuKernels *kernels)
{
  Case test = case_new (2, sizeof (float));
  ClikaActivation activation = test_random_activation ();

  plant (&test, 1, NAN);
  kernels->elementwise->activate (&test.loops, activation, test_team ());
  for (ptrdiff_t i = 0; i < test.count; i++) {
    double expected = test_activate (value_at (&test, 1, i), activation);

    test_check_close (value_at (&test, 0, i), expected, 1e-5 * (1 + fabs (expected)));
  }
  check_gaps (&test);
}

static void
test_softmax (const ClikaCpuKernels *kernels)
{
  static const float oddities[] = {0, 0, 1000, -1000, -INFINITY, NAN};
  Case test = case_new (2, sizeof (float));
  ptrdiff_t length = test.loops.shape[test.loops.rank - 1];
  ClikaTeam *team = test_team ();

  plant (&test, 1, oddities[test_random_int (0, 5)]);
  kernels->softmax->run (
      &test.loops, test_alloc_aligned (kernels->softmax->scratch_size (&test.loops, team->size)),
      team);
  for (ptrdiff_t start = 0; start < test.count; start += length) {
    double peak = -INFINITY, sum = 0;

    for (ptrdiff_t i = start; i < start + length; i++)
      peak = fmax (peak, value_at (&test, 1, i));
    for (ptrdiff_t i = start; i < start + length; i++)
      sum += exp (value_at (&test, 1, i) - peak);
    /* A float32 sum may lose half a unit in the last place with each term. */
    for (ptrdiff_t i = start; i < start + length; i++) {
      double expected = exp (value_at (&test, 1, i) - peak) / sum;

      test_check_close (value_at (&test, 0, i), expected,
                        (3e-6 + 0x1p-24 * (double) length) * expected + 1e-30);
    }
  }
  check_gaps (&test);
}

int
main (void)
{
  test_run ("copy", test_copy, 1000);
  test_run ("combine", test_combine, 400);
  test_run ("activate", test_activations, 200);
  test_run ("softmax", test_softmax, 200);
  return 0;
}
