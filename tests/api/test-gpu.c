/* Tensors and eager operations on a GPU, or on its emulator. */
#include "support.h"

#define F32 CLIKA_TYPE_FLOAT32

static ClikaContext *gpu;

static ClikaTensor *
count_up_there (guint rank, const gint64 *shape)
{
  g_autoptr (ClikaTensor) x = count_up (rank, shape);

  return clika_tensor_to (x, "cuda:0", NULL);
}

static void
test_tensors (void)
{
  g_autoptr (ClikaTensor) x = count_up_there (SHAPE (2, 2));
  g_autoptr (ClikaTensor) turned = clika_tensor_permute (x, NULL, NULL);
  float one;

  g_assert_cmpuint (get_stats ("cuda:0").requested, ==, 16);
  g_assert_true (clika_tensor_read_element (x, (gint64[]){1, 0}, F32, &one, NULL) && one == 2);
  assert_summary (clika_tensor_slice (x, 1, -1, G_MININT64, -1, NULL),
                  "float32[2,2] on cuda:0: [[1, 0], [3, 2]]");
  assert_summary (clika_tensor_reshape (turned, SHAPE (4), NULL),
                  "float32[4] on cuda:0: [0, 2, 1, 3]");
  assert_summary (clika_tensor_from_dlpack (clika_tensor_to_dlpack (x, NULL), NULL),
                  "float32[2,2] on cuda:0: [[0, 1], [2, 3]]");
  assert_summary (clika_tensor_cast (x, CLIKA_TYPE_INT16, NULL),
                  "int16[2,2] on cuda:0: [[0, 1], [2, 3]]");
  assert_summary (clika_tensor_to (x, "cpu", NULL), "float32[2,2] on cpu: [[0, 1], [2, 3]]");
  assert_fails (clika_apply (NULL, CLIKA_RELU, x, &error), DEVICE_MISMATCH);
  assert_fails (clika_tensor_assign (x, x, &error), DEVICE_MISMATCH);
}

/* Nothing is allocated in system memory, so nothing has passed through it. */
static void
test_staying_there (void)
{
  ClikaTensor *x = count_up_there (SHAPE (2, 2));
  ClikaTensor *turned = clika_tensor_permute (x, NULL, NULL);
  guint64 allocations = get_stats ("cpu").allocations;
  ClikaTensor *y = clika_matmul (gpu, x, turned, NULL);
  gpointer storage = clika_tensor_get_data (y);

  y = clika_combine_take (gpu, y, CLIKA_SUBTRACT, turned, NULL);
  y = clika_apply_take (gpu, CLIKA_RELU,
                        clika_scalar_combine_take (gpu, 3, CLIKA_SUBTRACT, y, NULL), NULL);
  g_assert_true (clika_tensor_get_data (y) == storage);
  g_assert_cmpuint (get_stats ("cpu").allocations, ==, allocations);
  assert_summary (y, "float32[2,2] on cuda:0: [[2, 2], [1, 0]]");
  clika_tensor_unref (turned);
  clika_tensor_unref (x);
}

static void
test_mixed (void)
{
  g_autoptr (ClikaContext) queue = clika_queue_new (gpu, NULL);
  g_autoptr (ClikaTensor) here = count_up (SHAPE (2)), there = count_up_there (SHAPE (2));
  g_autoptr (ClikaTensor) wide = clika_convert (gpu, there, CLIKA_TYPE_FLOAT64, NULL);
  g_autoptr (ClikaTensor) weights = count_up (SHAPE (3, 2));
  g_autoptr (ClikaModule) linear = clika_module_new_linear (weights, NULL, CLIKA_RELU, NULL);

  assert_summary (clika_combine (gpu, here, CLIKA_ADD, here, NULL), "float32[2] on cpu: [0, 2]");
  assert_summary (
      clika_combine_take (queue, clika_tensor_copy (here, NULL), CLIKA_ADD, there, NULL),
      "float32[2] on cuda:0: [0, 2]");
  assert_summary (clika_combine (gpu, wide, CLIKA_ADD, wide, NULL), "float64[2] on cuda:0: [0, 2]");
  assert_summary (clika_module_forward (gpu, linear, there, NULL),
                  "float32[3] on cuda:0: [1, 3, 5]");
  assert_fails (clika_matmul (gpu, there, weights, &error), SHAPE_MISMATCH);
  clika_queue_wait (queue, NULL);
}

/* Takes both. */
static void
assert_alike (ClikaTensor *there, ClikaTensor *here)
{
  g_autoptr (ClikaTensor) taken = there, also_taken = here;
  g_autoptr (ClikaTensor) a = clika_tensor_cast (there, F32, NULL),
                          b = clika_tensor_cast (here, F32, NULL);

  g_assert_cmpstr (clika_device_get_name (clika_tensor_get_device (there)), ==, "cuda:0");
  g_assert_cmpint (clika_tensor_get_element_type (there), ==, clika_tensor_get_element_type (here));
  assert_close (a, b, 1e-4);
}

/* Turned, reversed, and not aligned. */
static ClikaTensor *
new_awkward (const char *device)
{
  g_autoptr (ClikaTensor) x = clika_tensor_new_random (NULL, F32, SHAPE (7, 16), 0.5, 1.5, 1, NULL);
  g_autoptr (ClikaTensor) placed = clika_tensor_to (x, device, NULL);
  g_autoptr (ClikaTensor) part = clika_tensor_slice (placed, 1, 13, 0, -2, NULL);

  return clika_tensor_permute (part, NULL, NULL);
}

static void
test_every_operation (void)
{
  g_autoptr (ClikaTensor) x = new_awkward ("cuda:0"), own = new_awkward ("cpu");
  g_autoptr (ClikaTensor) row = clika_tensor_select (x, 0, 2, NULL),
                          own_row = clika_tensor_select (own, 0, 2, NULL);

  for (ClikaArithmetic how = 0; how <= CLIKA_GREATER_OR_EQUAL; how++)
    assert_alike (clika_combine (gpu, x, how, row, NULL),
                  clika_combine (NULL, own, how, own_row, NULL));
  for (ClikaUnary function = 0; function <= CLIKA_SOFTMAX; function++)
    assert_alike (clika_apply (gpu, function, x, NULL), clika_apply (NULL, function, own, NULL));
  for (ClikaAggregate how = 0; how <= CLIKA_ARG_MIN; how++)
    for (int axis = 0; axis < 2; axis++)
      assert_alike (clika_reduce (gpu, how, x, 1, &axis, FALSE, NULL),
                    clika_reduce (NULL, how, own, 1, &axis, FALSE, NULL));
  assert_alike (clika_matmul (gpu, x, x, NULL), clika_matmul (NULL, own, own, NULL));
  assert_alike (clika_matmul (gpu, x, row, NULL), clika_matmul (NULL, own, own_row, NULL));
}

/* The tensor cores take float16, which cannot hold these. */
static void
test_overflow (void)
{
  g_autoptr (ClikaTensor) x = clika_tensor_new_full (NULL, F32, SHAPE (16, 16), 1 << 17, NULL);
  g_autoptr (ClikaTensor) there = clika_tensor_to (x, "cuda:0", NULL);
  g_autoptr (ClikaTensor) product = clika_matmul (gpu, there, there, NULL);
  g_autoptr (ClikaTensor) expected = clika_matmul (NULL, x, x, NULL);

  assert_close (product, expected, 1);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  gpu = clika_context_new (&(ClikaContextOptions){.device = "cuda:0"}, NULL);
  g_assert_nonnull (gpu);
  add_balanced_test ("/gpu/tensors", test_tensors);
  add_balanced_test ("/gpu/staying-there", test_staying_there);
  add_balanced_test ("/gpu/mixed", test_mixed);
  add_balanced_test ("/gpu/every-operation", test_every_operation);
  add_balanced_test ("/gpu/overflow", test_overflow);
  return g_test_run ();
}
