/* Runs among the models that test_programs.py writes. */
#include <glib/gstdio.h>

#include "support.h"

#define CACHE "cache/tuning.ini"

static ClikaModel *
load (ClikaContext *context, const char *path, GError **error)
{
  g_autoptr (ClikaContext) own = clika_context_new (&(ClikaContextOptions){.device = "cpu"}, NULL);
  g_autoptr (GMappedFile) file = g_mapped_file_new (path, FALSE, NULL);
  g_autoptr (GBytes) bytes = g_mapped_file_get_bytes (file);

  return clika_model_load_bytes (context ? context : own, bytes, error);
}

static ClikaTensor *
run (ClikaContext *queue, ClikaModel *model, ClikaTensor *x, GError **error)
{
  ClikaBinding y = {.name = "y"};

  clika_model_call (queue, model, &(ClikaBinding){NULL, x}, 1, &y, 1, error);
  return y.tensor;
}

static void
test_bytes (void)
{
  g_autoptr (ClikaContext) context = clika_context_new (NULL, NULL);
  g_autoptr (GBytes) empty = g_bytes_new (NULL, 0), junk = g_bytes_new ("\bjunk", 5);

  assert_fails (clika_model_load_bytes (context, empty, &error), INVALID_MODEL);
  assert_fails (clika_model_load_bytes (context, junk, &error), INVALID_MODEL);
  assert_fails (clika_model_load_data (context, "\bjunk", 5, &error), INVALID_MODEL);
  assert_fails (load (NULL, "external.onnx", &error), INVALID_ARGUMENT);
}

static void
test_buffers (void)
{
  g_autoptr (ClikaModel) model = load (NULL, "twice.onnx", NULL);
  g_autoptr (ClikaRequest) request = clika_request_new (model);
  g_autoptr (ClikaTensor) x = count_up (SHAPE (2, 1)), wrong = count_up (SHAPE (5));
  g_autoptr (ClikaTensor) turned = clika_tensor_permute (x, NULL, NULL);
  float numbers[4] = {0};
  g_autoptr (ClikaTensor) y =
      clika_tensor_wrap (CLIKA_TYPE_FLOAT32, SHAPE (2, 2), numbers, NULL, NULL, NULL);
  g_autoptr (ClikaTensor) columns = clika_tensor_permute (y, NULL, NULL),
                          row = clika_tensor_slice (y, 0, 0, 1, 1, NULL);

  g_assert_true (clika_request_set_named_input (request, "x", turned, NULL));
  g_assert_true (clika_request_set_named_output (request, "y", y, NULL) &&
                 clika_request_run (request, NULL));
  g_assert_true (clika_request_get_named_output (request, "y") == y);
  g_assert_cmpmem (numbers, sizeof numbers, ((float[]){0, 1, 0, 1}), sizeof numbers);
  g_assert_true (clika_request_set_output (request, 0, columns, NULL) &&
                 clika_request_run (request, NULL));
  g_assert_cmpmem (numbers, sizeof numbers, ((float[]){0, 0, 1, 1}), sizeof numbers);

  clika_request_set_output (request, 0, wrong, NULL);
  assert_fails (clika_request_run (request, &error), SHAPE_MISMATCH);
  g_assert_true (clika_request_set_output (request, 0, y, NULL) &&
                 clika_request_run (request, NULL));
  clika_request_set_input (request, 0, row, NULL);
  assert_fails (clika_request_run (request, &error), INVALID_ARGUMENT);
  g_assert_null (clika_request_get_output (request, 0));
  g_assert_true (clika_request_set_output (request, 0, NULL, NULL) &&
                 clika_request_run (request, NULL));
  assert_fails (clika_request_set_named_input (request, "z", x, &error), NOT_FOUND);
}

static void
test_two_buffers (void)
{
  g_autoptr (ClikaModel) model = load (NULL, "pair.onnx", NULL);
  g_autoptr (ClikaRequest) request = clika_request_new (model);
  g_autoptr (ClikaTensor) x = count_up (SHAPE (3)), table = count_up (SHAPE (3, 2));
  g_autoptr (ClikaTensor) all = clika_tensor_reshape (table, SHAPE (6), NULL);

  clika_request_set_input (request, 0, x, NULL);
  for (guint slot = 0; slot < 2; slot++) {
    g_autoptr (ClikaTensor) part = clika_tensor_slice (all, 0, slot, slot + 3, 1, NULL);

    clika_request_set_output (request, slot, part, NULL);
  }
  assert_fails (clika_request_run (request, &error), INVALID_ARGUMENT);

  for (guint slot = 0; slot < 2; slot++) {
    g_autoptr (ClikaTensor) column = clika_tensor_select (table, 1, slot, NULL);

    clika_request_set_output (request, slot, column, NULL);
  }
  g_assert_true (clika_request_run (request, NULL));
  assert_summary (clika_tensor_slice (all, 0, 2, 6, 1, NULL), "float32[4] on cpu: [-1, 1, -2, 4]");
}

static void
test_no_memory (void)
{
  g_autoptr (ClikaModel) model = load (NULL, "twice.onnx", NULL);
  g_autoptr (ClikaTensor) hollow =
      clika_tensor_wrap (CLIKA_TYPE_FLOAT32, SHAPE (1, 2), NULL, NULL, NULL, NULL);
  g_autoptr (ClikaTensor) empty =
      clika_tensor_wrap (CLIKA_TYPE_FLOAT32, SHAPE (0, 2), NULL, NULL, NULL, NULL);

  assert_fails (run (NULL, model, hollow, &error), INVALID_ARGUMENT);
  assert_summary (run (NULL, model, empty, NULL), "float32[0,2] on cpu: []");
}

static void
read_other (G_GNUC_UNUSED ClikaTensor *tensor, G_GNUC_UNUSED const GError *error, gpointer other)
{
  assert_summary (other, "float32[3] on cpu: [0, 1, 4]");
}

static void
test_callback_reads_all (void)
{
  g_autoptr (GAsyncQueue) gate = g_async_queue_new ();
  const ClikaOperator *op = register_gate (gate);
  g_autoptr (ClikaModel) model = load (NULL, "pair.onnx", NULL);
  g_autoptr (ClikaContext) queue = clika_queue_new (NULL, NULL);
  g_autoptr (ClikaTensor) x = count_up (SHAPE (3)), held = NULL;
  ClikaBinding outputs[2] = {0};

  clika_operator_call (queue, op, &(ClikaBoxedCall){&x, .n_inputs = 1}, &held, 1, NULL);
  g_assert_true (clika_model_call (queue, model, &(ClikaBinding){NULL, held}, 1, outputs, 2, NULL));
  clika_tensor_on_ready (outputs[0].tensor, read_other, outputs[1].tensor);
  clika_tensor_unref (outputs[0].tensor);
  g_async_queue_push (gate, gate);
  g_assert_true (clika_queue_wait (queue, NULL));
}

static void
test_first_error_is_kept (void)
{
  g_autoptr (GError) first = NULL;
  g_autoptr (ClikaModel) model = load (NULL, "twice.onnx", NULL);
  g_autoptr (ClikaContext) queue = clika_queue_new (NULL, NULL);
  g_autoptr (ClikaTensor) x = count_up (SHAPE (1, 2)), failed = clika_matmul (queue, x, x, NULL);
  ClikaTensor *none = clika_tensor_new_sequence (&failed, 1, &first), *y;

  g_assert_error (first, CLIKA_ERROR, CLIKA_STATUS_SHAPE_MISMATCH);
  g_assert_null (clika_tensor_copy (failed, &first));
  g_assert_null (clika_tensor_new_sequence (&none, 1, &first));
  g_assert_null (clika_model_load (NULL, "twice.onnx", &first));
  g_assert_null (run (NULL, model, none, &first));
  g_assert_false (clika_operator_call (NULL, clika_operator_lookup ("Clip", NULL),
                                       &(ClikaBoxedCall){(ClikaTensor *[]){x, none}, .n_inputs = 2},
                                       &y, 1, &first));
  g_assert_error (first, CLIKA_ERROR, CLIKA_STATUS_SHAPE_MISMATCH);
}

static gpointer
run_often (gpointer model)
{
  g_autoptr (ClikaContext) queue = clika_queue_new (NULL, NULL);
  g_autoptr (ClikaTensor) x = count_up (SHAPE (1, 2));

  for (int i = 0; i < 50; i++) {
    g_autoptr (ClikaTensor) sum = clika_combine (queue, x, CLIKA_ADD, x, NULL);

    assert_summary (run (i % 2 ? queue : NULL, model, sum, NULL),
                    "float32[2,2] on cpu: [[0, 2], [0, 2]]");
  }
  clika_queue_wait (queue, NULL);
  return NULL;
}

static void
test_threads (void)
{
  g_autoptr (ClikaModel) model = load (NULL, "twice.onnx", NULL);
  GThread *threads[4];

  for (int i = 0; i < 4; i++)
    threads[i] = g_thread_new (NULL, run_often, model);
  for (int i = 0; i < 4; i++)
    g_thread_join (threads[i]);
}

static void
test_shapes (void)
{
  g_autoptr (ClikaModel) model = load (NULL, "twice.onnx", NULL);
  g_autoptr (ClikaRequest) request = clika_request_new (model);
  g_autoptr (ClikaTensor) x = count_up (SHAPE (3, 2));

  assert_fails (clika_scope_new_for_request (request, &error), INVALID_ARGUMENT);
  clika_request_set_input (request, 0, x, NULL);

  g_autoptr (ClikaScope) scope = clika_scope_new_for_request (request, NULL);
  const ClikaExpr *const *shape = clika_scope_get_shape (scope, "y", NULL);
  g_assert_true (clika_expr_is_constant (shape[1]) && !shape[2]);
  clika_scope_set_int (scope, "batch", 50);
  g_assert_cmpint (clika_expr_guard_int (shape[0], NULL), ==, 100);
  g_assert_true (clika_scope_check (scope, NULL));
  clika_scope_set_int (scope, "batch", -1);
  assert_fails (clika_scope_check (scope, &error), GUARD_FAILED);
  assert_fails (clika_scope_get_shape (scope, "z", &error), NOT_FOUND);
}

static void
test_guards (void)
{
  g_autoptr (ClikaModel) model = load (NULL, "square.onnx", NULL);
  g_autoptr (ClikaRequest) request = clika_request_new (model);
  g_autoptr (ClikaTensor) x = count_up (SHAPE (3, 3));
  g_autoptr (GError) error = NULL;

  clika_request_set_input (request, 0, x, NULL);

  g_autoptr (ClikaScope) scope = clika_scope_new_for_request (request, NULL);
  clika_scope_set_int (scope, "rows", 4);
  g_assert_false (clika_scope_check (scope, &error));
  g_assert_true (g_str_has_suffix (error->message, "from node \"square\" (MatMul) does not hold"));
  clika_scope_set_int (scope, "columns", 4);
  g_assert_true (clika_scope_check (scope, NULL));
}

static gboolean
infer_repeat (const ClikaBoxedCall *call, const ClikaTensorInfo *inputs, ClikaTensorInfo *outputs,
              G_GNUC_UNUSED gpointer data, G_GNUC_UNUSED GError **error)
{
  outputs[0] =
      (ClikaTensorInfo){inputs[0].type, 2, {call->attributes[0].integer, inputs[0].shape[0]}};
  return inputs[0].rank == 1;
}

static gboolean
repeat (const ClikaBoxedCall *call, ClikaTensor *const *outputs, G_GNUC_UNUSED gpointer data,
        GError **error)
{
  return clika_tensor_assign (outputs[0], call->inputs[0], error);
}

static void
test_own_operator (void)
{
  g_autoptr (ClikaContext) context = clika_context_new (NULL, NULL);
  g_autoptr (ClikaModel) early = clika_model_load (context, "repeat.onnx", NULL);
  g_autoptr (ClikaTensor) one = count_up (SHAPE (1)), two = count_up (SHAPE (2)),
                          square = count_up (SHAPE (2, 2));

  assert_fails (run (NULL, early, one, &error), UNSUPPORTED);
  clika_operator_register (&(ClikaOperatorDefinition){{"com.example.Repeat", 1, 1, 1, 0},
                                                      infer_repeat,
                                                      .reference = repeat},
                           NULL);

  g_autoptr (ClikaModel) model = clika_model_load (context, "repeat.onnx", NULL);
  assert_summary (run (NULL, model, one, NULL), "float32[2,1] on cpu: [[1], [1]]");
  assert_summary (run (NULL, model, two, NULL), "float32[2,2] on cpu: [[1, 2], [1, 2]]");
  assert_fails (run (NULL, model, square, &error), INVALID_ARGUMENT);
}

static ClikaTensor *
run_on_image (ClikaContext *context, const char *path, GError **error)
{
  g_autoptr (ClikaModel) model = load (context, path, error);
  g_autoptr (ClikaTensor) x = clika_tensor_load_npy ("x.npy", NULL);

  return run (NULL, model, x, error);
}

static ClikaTensor *
convolve (ClikaContext *context, GError **error)
{
  return run_on_image (context, "layers.onnx", error);
}

static ClikaTensor *
loop (ClikaContext *context, GError **error)
{
  return run_on_image (context, "loop.onnx", error);
}

static void
test_failing_allocator (void)
{
  fail_each_allocation (convolve);
  fail_each_allocation (loop);
}

/* Checks the result, and returns the method of the first layer. */
static const char *
find_method (ClikaFavour favour, ClikaTuning tuning)
{
  g_autoptr (ClikaContext) context = clika_context_new_full (
      CLIKA_CONTEXT_SETTINGS (.options = {"cpu", CLIKA_PRECISION_EXACT}, .favour = favour,
                              .tuning = tuning, .tuning_cache = CACHE),
      NULL);
  g_autoptr (ClikaModel) model = load (context, "layers.onnx", NULL);
  g_autoptr (ClikaRequest) request = clika_request_new (model);
  g_autoptr (ClikaTensor) x = clika_tensor_load_npy ("x.npy", NULL),
                          expected = clika_tensor_load_npy ("y.npy", NULL);

  g_assert_true (clika_request_set_input (request, 0, x, NULL) &&
                 clika_request_run (request, NULL));
  assert_close (clika_request_get_output (request, 0), expected, 1e-4);

  g_autoptr (GArray) steps = clika_request_profile (request, 0, NULL);
  const ClikaStepInfo *step = (const ClikaStepInfo *) steps->data;
  while (!g_str_equal (step->op, "Conv"))
    step++;
  return g_intern_string (step->kernel);
}

static void
test_favours (void)
{
  const char *plain = find_method (CLIKA_FAVOUR_FAST_START, CLIKA_TUNING_EXHAUSTIVE);

  g_assert_cmpstr (find_method (CLIKA_FAVOUR_FAST_RERUN, CLIKA_TUNING_NONE), !=, plain);
  g_assert_false (g_file_test (CACHE, G_FILE_TEST_EXISTS));
}

/* Returns how many layers the cache has, and gives them all @method under a group that starts with
 * @prefix. */
static gsize
edit_cache (const char *prefix, const char *method)
{
  g_autoptr (GKeyFile) found = g_key_file_new (), edited = g_key_file_new ();
  gsize n_layers;

  g_assert_true (g_key_file_load_from_file (found, CACHE, 0, NULL));

  g_autofree char *group = g_key_file_get_start_group (found),
                  *renamed = g_strconcat (prefix, group, NULL);
  g_auto (GStrv) layers = g_key_file_get_keys (found, group, &n_layers, NULL);
  for (gsize i = 0; i < n_layers; i++)
    g_key_file_set_string (edited, renamed, layers[i], method);
  g_assert_true (g_key_file_save_to_file (edited, CACHE, NULL));
  return n_layers;
}

static gsize
count_groups (void)
{
  g_autoptr (GKeyFile) file = g_key_file_new ();
  gsize count = 0;

  g_key_file_load_from_file (file, CACHE, 0, NULL);
  g_strfreev (g_key_file_get_groups (file, &count));
  return count;
}

static void
test_tuning (void)
{
  const char *plain = find_method (CLIKA_FAVOUR_FAST_START, CLIKA_TUNING_NONE);
  const char *estimated = find_method (CLIKA_FAVOUR_FAST_RERUN, CLIKA_TUNING_NONE);
  gsize n_tuned = 0;

  for (ClikaTuning tuning = CLIKA_TUNING_QUICK; tuning <= CLIKA_TUNING_EXHAUSTIVE; tuning++) {
    find_method (CLIKA_FAVOUR_FAST_RERUN, tuning);
    g_assert_cmpuint (edit_cache ("", plain), >, n_tuned);
    g_assert_cmpstr (find_method (CLIKA_FAVOUR_FAST_RERUN, tuning), ==, plain);
    n_tuned = edit_cache ("", estimated);
    g_assert_cmpstr (find_method (CLIKA_FAVOUR_FAST_RERUN, tuning), ==, estimated);

    edit_cache ("", "no such method");
    find_method (CLIKA_FAVOUR_FAST_RERUN, tuning);
    edit_cache ("an older ", plain);
    find_method (CLIKA_FAVOUR_FAST_RERUN, tuning);
    g_assert_cmpuint (count_groups (), ==, 2);
    g_file_set_contents (CACHE, "damaged", -1, NULL);
    find_method (CLIKA_FAVOUR_FAST_RERUN, tuning);
    g_assert_cmpuint (count_groups (), ==, 1);
    g_unlink (CACHE);
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_balanced_test ("/models/bytes", test_bytes);
  add_balanced_test ("/models/buffers", test_buffers);
  add_balanced_test ("/models/two-buffers", test_two_buffers);
  add_balanced_test ("/models/no-memory", test_no_memory);
  add_balanced_test ("/models/callback-reads-all", test_callback_reads_all);
  add_balanced_test ("/models/first-error-is-kept", test_first_error_is_kept);
  add_balanced_test ("/models/threads", test_threads);
  add_balanced_test ("/models/shapes", test_shapes);
  add_balanced_test ("/models/guards", test_guards);
  add_balanced_test ("/models/own-operator", test_own_operator);
  add_balanced_test ("/models/failing-allocator", test_failing_allocator);
  add_balanced_test ("/models/favours", test_favours);
  add_balanced_test ("/models/tuning", test_tuning);
  return g_test_run ();
}
