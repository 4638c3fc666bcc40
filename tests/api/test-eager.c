/* test_numpy.py checks the numbers. These check ownership, queues and failures. */
#include "support.h"

#define F32 CLIKA_TYPE_FLOAT32

static ClikaTensor *
new_random (guint rank, const gint64 *shape)
{
  return clika_tensor_new_random (NULL, F32, rank, shape, -1, 1, g_test_rand_int (), NULL);
}

static void
test_refusals (void)
{
  g_autoptr (ClikaTensor) x = count_up (SHAPE (2, 3)), y = count_up (SHAPE (2));
  g_autoptr (ClikaTensor) whole = clika_convert (NULL, x, CLIKA_TYPE_INT32, NULL);

  assert_fails (clika_combine (NULL, x, CLIKA_ADD, y, &error), SHAPE_MISMATCH);
  assert_fails (clika_matmul (NULL, x, x, &error), SHAPE_MISMATCH);
  assert_fails (clika_combine (NULL, x, CLIKA_ADD, whole, &error), TYPE_MISMATCH);
  assert_fails (clika_combine_scalar (NULL, whole, CLIKA_ADD, 0.5, &error), TYPE_MISMATCH);
  assert_fails (clika_apply (NULL, CLIKA_SOFTMAX, whole, &error), TYPE_MISMATCH);
  assert_fails (clika_combine (NULL, x, 99, x, &error), INVALID_ARGUMENT);
  assert_fails (clika_combine_take (NULL, clika_tensor_ref (x), CLIKA_ADD, NULL, &error),
                INVALID_ARGUMENT);
  assert_fails (clika_reduce (NULL, CLIKA_SUM, x, 1, (int[]){2}, FALSE, &error), INVALID_ARGUMENT);
  assert_fails (clika_reduce (NULL, CLIKA_ARG_MAX, x, 0, NULL, FALSE, &error), INVALID_ARGUMENT);
  assert_fails (clika_apply_take (NULL, CLIKA_RELU, clika_matmul (NULL, x, x, &error), &error),
                SHAPE_MISMATCH);
  assert_fails (clika_module_new_linear (x, x, CLIKA_RELU, &error), SHAPE_MISMATCH);
  assert_fails (clika_module_new_sequential ((ClikaModule *[]){NULL}, 1, &error), INVALID_ARGUMENT);
  assert_fails (clika_module_forward (NULL, NULL, x, &error), INVALID_ARGUMENT);
}

static void
test_consuming (void)
{
  ClikaTensor *x = count_up (SHAPE (3));
  gpointer storage = clika_tensor_get_data (x);
  float numbers[] = {1, 2};

  x = clika_apply_take (NULL, CLIKA_NEGATE,
                        clika_scalar_combine_take (NULL, 1, CLIKA_SUBTRACT, x, NULL), NULL);
  x = clika_combine_take (NULL, x, CLIKA_MULTIPLY, x, NULL);
  g_assert_true (clika_tensor_get_data (x) == storage);

  /* Another reference, a view and the caller's own memory each keep the elements as they are. */
  assert_summary (clika_apply_take (NULL, CLIKA_NEGATE, clika_tensor_ref (x), NULL),
                  "float32[3] on cpu: [-1, -0, -1]");
  ClikaTensor *view = clika_tensor_slice (x, 0, 0, 2, 1, NULL);
  assert_summary (clika_combine_scalar_take (NULL, x, CLIKA_ADD, 1, NULL),
                  "float32[3] on cpu: [2, 1, 2]");
  assert_summary (view, "float32[2] on cpu: [1, 0]");
  x = clika_tensor_wrap (F32, SHAPE (2), numbers, NULL, NULL, NULL);
  assert_summary (clika_apply_take (NULL, CLIKA_NEGATE, x, NULL), "float32[2] on cpu: [-1, -2]");
  g_assert_cmpfloat (numbers[0], ==, 1);
}

static void
test_linear (void)
{
  g_autoptr (ClikaTensor) weights = new_random (SHAPE (19, 7)), bias = new_random (SHAPE (19));
  g_autoptr (ClikaTensor) turned = clika_tensor_permute (weights, NULL, NULL);
  g_autoptr (ClikaTensor) x = new_random (SHAPE (2, 5, 7));
  const ClikaUnary activations[] = {CLIKA_IDENTITY, CLIKA_RELU, CLIKA_SILU, CLIKA_SOFTMAX};

  for (gsize i = 0; i < G_N_ELEMENTS (activations); i++) {
    g_autoptr (ClikaModule) linear = clika_module_new_linear (weights, bias, activations[i], NULL);
    g_autoptr (ClikaTensor) fused = clika_module_forward (NULL, linear, x, NULL);
    g_autoptr (ClikaTensor) plain = clika_apply_take (
        NULL, activations[i],
        clika_combine_take (NULL, clika_matmul (NULL, x, turned, NULL), CLIKA_ADD, bias, NULL),
        NULL);

    assert_close (fused, plain, 1e-5);
    assert_fails (clika_module_forward (NULL, linear, bias, &error), SHAPE_MISMATCH);
  }
}

static void
test_sequential (void)
{
  g_autoptr (ClikaTensor) weights = clika_tensor_new_ones (NULL, F32, SHAPE (2, 2), NULL);
  g_autoptr (ClikaTensor) x = count_up (SHAPE (1, 2));
  g_autoptr (ClikaModule) linear = clika_module_new_linear (weights, NULL, CLIKA_IDENTITY, NULL);
  g_autoptr (ClikaModule) negate = clika_module_new_function (CLIKA_NEGATE, NULL);
  g_autoptr (ClikaModule) pair =
      clika_module_new_sequential ((ClikaModule *[]){negate, linear}, 2, NULL);
  g_autoptr (ClikaModule) all =
      clika_module_new_sequential ((ClikaModule *[]){pair, pair, pair}, 3, NULL);

  assert_summary (clika_module_forward (NULL, all, x, NULL), "float32[1,2] on cpu: [[-4, -4]]");

  ClikaMemoryStats before = get_stats ("cpu");
  g_autoptr (ClikaTensor) y = clika_module_forward (NULL, all, x, NULL);
  ClikaMemoryStats after = get_stats ("cpu");
  g_assert_cmpuint (after.allocations - after.frees, ==, before.allocations - before.frees + 1);
  assert_summary (clika_tensor_ref (x), "float32[1,2] on cpu: [[0, 1]]");
}

/* With packed weights, scratch, copies of strided operands and widening on the way. */
static ClikaTensor *
compute_much (ClikaContext *context, GError **error)
{
  g_autoptr (ClikaTensor) weights = new_random (SHAPE (600, 600));
  g_autoptr (ClikaModule) linear = clika_module_new_linear (weights, NULL, CLIKA_TANH, NULL);
  g_autoptr (ClikaTensor) x = clika_tensor_new_ones (context, F32, SHAPE (600, 40), error);
  g_autoptr (ClikaTensor) turned = clika_tensor_permute (x, NULL, error);
  g_autoptr (ClikaTensor) product = clika_matmul (context, turned, weights, error);
  g_autoptr (ClikaTensor) y = clika_module_forward (context, linear, product, error);
  g_autoptr (ClikaTensor) narrow = clika_convert (context, y, CLIKA_TYPE_FLOAT16, error);
  g_autoptr (ClikaTensor) sums =
      clika_reduce (context, CLIKA_SUM, narrow, 1, (int[]){1}, FALSE, error);
  g_autoptr (ClikaTensor) whole = clika_convert (context, sums, CLIKA_TYPE_INT32, error);
  ClikaTensor *places = NULL;

  if (whole)
    clika_operator_call (context, clika_operator_lookup ("NonZero", NULL),
                         &(ClikaBoxedCall){&whole, .n_inputs = 1}, &places, 1, error);
  return clika_apply_take (context, CLIKA_NEGATE, places, error);
}

static ClikaTensor *
compute_on_queue (ClikaContext *context, GError **error)
{
  g_autoptr (ClikaContext) queue = clika_queue_new (context, NULL);
  ClikaTensor *x = count_up (SHAPE (3));

  for (int i = 0; i < 5; i++) {
    g_autoptr (ClikaTensor) earlier = x;

    x = clika_apply (queue, CLIKA_NEGATE, earlier, NULL);
  }
  clika_queue_wait (queue, NULL);
  if (!clika_tensor_wait (x, error))
    g_clear_pointer (&x, clika_tensor_unref);
  return x;
}

static void
test_failing_allocator (void)
{
  fail_each_allocation (compute_much);
  fail_each_allocation (compute_on_queue);
}

static void
test_masked_capabilities (void)
{
  g_autoptr (ClikaContext) context = clika_context_new_full (
      CLIKA_CONTEXT_SETTINGS (.options.device = "cpu", .masked_capabilities = CLIKA_CPU_AVX2),
      NULL);

  g_assert_false (g_str_has_prefix (clika_context_get_instruction_set (context), "avx"));
  assert_summary (clika_combine_scalar_take (context, count_up (SHAPE (2)), CLIKA_ADD, 1, NULL),
                  "float32[2] on cpu: [1, 2]");
  assert_fails (clika_context_new_full (&(ClikaContextSettings){0}, &error), ABI_MISMATCH);
}

typedef struct {
  _Atomic int n_calls, status;
} Outcome;

static void
note_outcome (G_GNUC_UNUSED ClikaTensor *tensor, const GError *error, gpointer data)
{
  Outcome *outcome = data;

  outcome->n_calls++;
  outcome->status = error ? error->code : CLIKA_STATUS_OK;
}

static void
wait_for_own_queue (ClikaTensor *tensor, G_GNUC_UNUSED const GError *failure, gpointer queue)
{
  g_autoptr (ClikaTensor) later = clika_apply (queue, CLIKA_NEGATE, tensor, NULL);

  assert_fails (clika_tensor_wait (later, &error), INVALID_ARGUMENT);
  assert_fails (clika_queue_wait (queue, &error), INVALID_ARGUMENT);
}

static void
test_queues (void)
{
  g_autoptr (GAsyncQueue) gate = g_async_queue_new ();
  const ClikaOperator *op = register_gate (gate);
  g_autoptr (ClikaContext) first = clika_queue_new (NULL, NULL),
                           second = clika_queue_new (NULL, NULL);
  g_autoptr (ClikaTensor) x = count_up (SHAPE (3)), other = count_up (SHAPE (2)), held = NULL;
  Outcome good = {0}, bad = {0}, late = {0};

  g_assert_true (
      clika_operator_call (first, op, &(ClikaBoxedCall){&x, .n_inputs = 1}, &held, 1, NULL));
  g_autoptr (ClikaTensor) doubled = clika_combine_scalar (second, held, CLIKA_MULTIPLY, 2, NULL);
  g_autoptr (ClikaTensor) failed = clika_apply_take (
      first, CLIKA_RELU, clika_combine (second, doubled, CLIKA_ADD, other, NULL), NULL);
  clika_tensor_on_ready (doubled, note_outcome, &good);
  clika_tensor_on_ready (failed, note_outcome, &bad);
  clika_tensor_on_ready (held, wait_for_own_queue, first);
  g_assert_false (clika_tensor_is_ready (doubled) || good.n_calls || bad.n_calls);

  g_async_queue_push (gate, gate);
  assert_summary (clika_reduce (NULL, CLIKA_SUM, doubled, 0, NULL, FALSE, NULL),
                  "float32[] on cpu: 6");
  assert_fails (clika_tensor_wait (failed, &error), SHAPE_MISMATCH);
  assert_fails (clika_tensor_copy (failed, &error), SHAPE_MISMATCH);
  g_assert_true (clika_queue_wait (first, NULL) && clika_queue_wait (second, NULL));
  g_assert_true (good.n_calls == 1 && good.status == CLIKA_STATUS_OK);
  g_assert_true (bad.n_calls == 1 && bad.status == CLIKA_STATUS_SHAPE_MISMATCH);
  clika_tensor_on_ready (failed, note_outcome, &late);
  g_assert_true (late.n_calls == 1 && late.status == CLIKA_STATUS_SHAPE_MISMATCH);
  assert_fails (clika_queue_wait (NULL, &error), INVALID_ARGUMENT);
}

static gpointer
count_on (gpointer context)
{
  ClikaTensor *sum = clika_tensor_new_zeros (NULL, F32, SHAPE (300000), NULL);

  for (int i = 0; i < 50; i++)
    sum = clika_combine_scalar_take (context, sum, CLIKA_ADD, 1, NULL);
  assert_summary (sum, "float32[300000] on cpu: [50, 50, 50, ..., 50, 50, 50]");
  return NULL;
}

static void
test_threads (void)
{
  g_autoptr (ClikaContext) queue = clika_queue_new (NULL, NULL);
  GThread *threads[4];

  for (int i = 0; i < 4; i++)
    threads[i] = g_thread_new (NULL, count_on, i % 2 ? queue : NULL);
  for (int i = 0; i < 4; i++)
    g_thread_join (threads[i]);
  clika_queue_wait (queue, NULL);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_balanced_test ("/eager/refusals", test_refusals);
  add_balanced_test ("/eager/consuming", test_consuming);
  add_balanced_test ("/eager/linear", test_linear);
  add_balanced_test ("/eager/sequential", test_sequential);
  add_balanced_test ("/eager/failing-allocator", test_failing_allocator);
  add_balanced_test ("/eager/masked-capabilities", test_masked_capabilities);
  add_balanced_test ("/eager/queues", test_queues);
  add_balanced_test ("/eager/threads", test_threads);
  return g_test_run ();
}
