#include <clika/table.h>

#include "support.h"

static ClikaTensor *
call (ClikaContext *context, const char *name, ClikaBoxedCall boxed, GError **error)
{
  ClikaTensor *output;

  clika_operator_call (context, clika_operator_lookup (name, error), &boxed, &output, 1, error);
  return output;
}

static ClikaKernelPresence
has_kernel (const char *name, ClikaDispatchKey key)
{
  return clika_operator_has_kernel (clika_operator_lookup (name, NULL), key);
}

static void
test_table (void)
{
  ClikaOperatorSchema schema = clika_operator_get_schema (clika_operator_lookup ("Add", NULL));
  g_autofree char *dump = clika_operators_dump ();
  g_autoptr (GError) flaw = NULL;

  g_assert_true (schema.min_inputs == 2 && (schema.tags & CLIKA_OPERATOR_ELEMENTWISE));
  g_assert_cmpint (has_kernel ("Add", CLIKA_DISPATCH_CUDA), ==, CLIKA_KERNEL_DIRECT);
  g_assert_cmpint (has_kernel ("Conv", CLIKA_DISPATCH_CPU), ==, CLIKA_KERNEL_DIRECT);
  g_assert_cmpint (has_kernel ("ReduceSum", CLIKA_DISPATCH_CPU), ==, CLIKA_KERNEL_DIRECT);
  g_assert_cmpint (has_kernel ("Det", CLIKA_DISPATCH_CPU), ==, CLIKA_KERNEL_FALLBACK);
  g_assert_cmpint (has_kernel ("Nothing", CLIKA_DISPATCH_CPU), ==, CLIKA_KERNEL_NONE);
  g_assert_nonnull (strstr (dump, "\nRelu: inputs 1 to 1, outputs up to 1, elementwise; reference "
                                  "direct; cpu direct; cuda direct\n"));
  clika_operators_check (&flaw);
  g_assert_no_error (flaw);
  assert_fails (clika_operator_lookup ("clika.Copy", &error), NOT_FOUND);
}

static void
test_boxed (void)
{
  g_autoptr (ClikaContext) queue = clika_queue_new (NULL, NULL);
  g_autoptr (ClikaTensor) x = count_up (SHAPE (2, 2)), image = count_up (SHAPE (1, 1, 2, 2));
  g_autoptr (ClikaTensor) k = clika_tensor_new_ones (NULL, CLIKA_TYPE_INT64, SHAPE (1), NULL);
  ClikaTensor *pair[] = {x, x}, *top[2];
  ClikaArgument axis = {"axis", .integer = 1},
                pads = {"pads", .integers = (gint64[]){0, 0, 0, 1}, .count = 4};

  for (ClikaDispatchKey key = CLIKA_DISPATCH_AUTO; key <= CLIKA_DISPATCH_CPU; key++) {
    ClikaContext *context = key == CLIKA_DISPATCH_AUTO ? queue : NULL;

    assert_summary (call (context, "Concat", (ClikaBoxedCall){pair, 2, &axis, 1, .key = key}, NULL),
                    "float32[2,4] on cpu: [[0, 1, 0, 1], [2, 3, 2, 3]]");
    assert_summary (
        call (context, "Conv",
              (ClikaBoxedCall){(ClikaTensor *[]){image, image}, 2, &pads, 1, .key = key}, NULL),
        "float32[1,1,1,2] on cpu: [[[[14, 6]]]]");
    assert_summary (call (context, "NonZero", (ClikaBoxedCall){&x, 1, .key = key}, NULL),
                    "int64[2,3] on cpu: [[0, 1, 1], [1, 0, 1]]");
  }
  clika_queue_wait (queue, NULL);
  g_assert_true (clika_operator_call (NULL, clika_operator_lookup ("TopK", NULL),
                                      &(ClikaBoxedCall){(ClikaTensor *[]){x, k}, .n_inputs = 2},
                                      top, 2, NULL));
  assert_summary (top[0], "float32[2,1] on cpu: [[1], [3]]");
  assert_summary (top[1], "int64[2,1] on cpu: [[1], [1]]");
  assert_fails (call (NULL, "Add", (ClikaBoxedCall){&x, .n_inputs = 1}, &error), INVALID_ARGUMENT);
  assert_fails (call (NULL, "Add", (ClikaBoxedCall){pair, 2, .key = 9}, &error), INVALID_ARGUMENT);
}

/* With too few operands and no attributes, most must fail; none may crash or leak. */
static void
test_every_operator (void)
{
  g_autofree char *dump = clika_operators_dump ();
  g_auto (GStrv) lines = g_strsplit (g_strchomp (dump), "\n", -1);
  g_autoptr (ClikaTensor) x = count_up (SHAPE (1, 2, 2, 2));

  for (char **line = lines; *line; line++) {
    *strchr (*line, ':') = '\0';
    for (guint n_inputs = 0; n_inputs <= 3; n_inputs++) {
      g_autoptr (GError) error = NULL;
      g_autoptr (ClikaTensor) y = call (
          NULL, *line, (ClikaBoxedCall){(ClikaTensor *[]){x, x, x}, .n_inputs = n_inputs}, &error);

      g_assert_true (!y != !error || g_str_has_prefix (*line, "Optional"));
    }
  }
}

static gboolean
negate (const ClikaBoxedCall *boxed, ClikaTensor *const *outputs, G_GNUC_UNUSED gpointer data,
        GError **error)
{
  g_autoptr (ClikaTensor) y = clika_apply (NULL, CLIKA_NEGATE, boxed->inputs[0], error);

  return clika_tensor_assign (outputs[0], y, error);
}

static gboolean
count_and_hand_on (const ClikaBoxedCall *boxed, ClikaTensor *const *outputs, gpointer count,
                   GError **error)
{
  g_autoptr (ClikaTensor) y = NULL;

  ++*(int *) count;
  return clika_operator_redispatch (NULL, clika_operator_lookup ("test.Negate", NULL), boxed, &y, 1,
                                    error) &&
         clika_tensor_assign (outputs[0], y, error);
}

static void
test_registered (void)
{
  static int n_calls;
  ClikaOperatorDefinition definition = {
      {"test.Negate", 1, 1, 1, 0}, NULL, negate, count_and_hand_on, &n_calls};
  const ClikaOperator *op = clika_operator_register (&definition, NULL);
  g_autoptr (ClikaTensor) x = clika_tensor_new_ones (NULL, CLIKA_TYPE_INT32, SHAPE (1), NULL),
                          y = NULL;
  ClikaBoxedCall boxed = {&x, .n_inputs = 1};

  assert_summary (call (NULL, "test.Negate", boxed, NULL), "int32[1] on cpu: [-1]");
  boxed.key = CLIKA_DISPATCH_REFERENCE;
  assert_summary (call (NULL, "test.Negate", boxed, NULL), "int32[1] on cpu: [-1]");
  g_assert_cmpint (n_calls, ==, 1);
  g_assert_cmpint (clika_operator_has_kernel (op, CLIKA_DISPATCH_CPU), ==, CLIKA_KERNEL_DIRECT);
  g_assert_cmpint (clika_operator_has_kernel (op, CLIKA_DISPATCH_CUDA), ==, CLIKA_KERNEL_FALLBACK);
  g_assert_true (clika_operators_check (NULL));
  assert_fails (clika_operator_redispatch (NULL, op, &boxed, &y, 1, &error), INVALID_ARGUMENT);
  assert_fails (clika_operator_register (&definition, &error), INVALID_ARGUMENT);
  definition.schema.name = "Plain";
  assert_fails (clika_operator_register (&definition, &error), INVALID_ARGUMENT);
}

static void
test_handshake (void)
{
  const ClikaApi *api = clika_get_api (CLIKA_ABI_VERSION, CLIKA_API_FINGERPRINT, NULL);

  g_assert_cmpstr (api->status_name (CLIKA_STATUS_GUARD_FAILED), ==, "GUARD_FAILED");
  g_assert_true (clika_get_api (CLIKA_ABI_VERSION, g_str_hash ("error_quark "), NULL) == api);
  assert_fails (clika_get_api (CLIKA_ABI_VERSION + 1, CLIKA_API_FINGERPRINT, &error), ABI_MISMATCH);
  assert_fails (clika_get_api (CLIKA_ABI_VERSION, CLIKA_API_FINGERPRINT + 1, &error), ABI_MISMATCH);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_balanced_test ("/operators/table", test_table);
  add_balanced_test ("/operators/boxed", test_boxed);
  add_balanced_test ("/operators/every", test_every_operator);
  add_balanced_test ("/operators/registered", test_registered);
  add_balanced_test ("/operators/handshake", test_handshake);
  return g_test_run ();
}
