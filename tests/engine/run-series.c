/* run-series MODEL DEVICE FILE.npy...
 *
 * Runs one request on each file in turn, as the model's only input, so that a test can see a plan
 * serve shapes that it was not compiled for. Output N of FILE.npy goes to FILE.npy.N. Prints a
 * line for each file: "compiled", "reused", or the error. The number of times that the engine
 * allocated in the run goes to FILE.npy.allocations. */
#include <clika/clika.h>
#include <stdio.h>

#include "engine/model/request.h"

static gint n_allocations;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for a wrapper and what it wraps
#define COUNT_CALLS(type, name, parameters, ...) \
  type __real_##name parameters;                 \
  type __wrap_##name parameters;                 \
  type __wrap_##name parameters                  \
  {                                              \
    g_atomic_int_inc (&n_allocations);           \
    return __real_##name (__VA_ARGS__);          \
  }

COUNT_CALLS (int, posix_memalign, (void **memory, size_t alignment, size_t size), memory, alignment,
             size)
COUNT_CALLS (gpointer, g_malloc, (gsize size), size)
COUNT_CALLS (gpointer, g_malloc_n, (gsize count, gsize size), count, size)
COUNT_CALLS (gpointer, g_malloc0_n, (gsize count, gsize size), count, size)
// NOLINTEND(bugprone-reserved-identifier)

static gboolean
run_counting (ClikaRequest *request, const char *path, GError **error)
{
  g_autofree char *name = g_strconcat (path, ".allocations", NULL);

  g_atomic_int_set (&n_allocations, 0);
  if (!clika_request_run (request, error))
    return FALSE;

  g_autofree char *count = g_strdup_printf ("%d", g_atomic_int_get (&n_allocations));
  return g_file_set_contents (name, count, -1, error);
}

static gboolean
run_file (ClikaRequest *request, const char *path, GError **error)
{
  g_autoptr (ClikaTensor) input = clika_tensor_load_npy (path, error);

  if (!input || !clika_request_set_input (request, 0, input, error) ||
      !run_counting (request, path, error))
    return FALSE;
  for (guint slot = 0; slot < clika_model_get_n_outputs (request->model); slot++) {
    g_autofree char *name = g_strdup_printf ("%s.%u", path, slot);

    if (!clika_tensor_save_npy (clika_request_get_output (request, slot), name, error))
      return FALSE;
  }
  return TRUE;
}

/* Whether any stage has a plan that is not among @seen. */
static gboolean
note_plans (ClikaRequest *request, GHashTable *seen)
{
  g_autoptr (GPtrArray) states = g_ptr_array_new ();
  guint before = g_hash_table_size (seen);

  clika_runner_list_states (request->runner, states);
  for (guint i = 0; i < states->len; i++)
    for (GList *link = ((ClikaStageState *) states->pdata[i])->stage->plans.head; link;
         link = link->next)
      g_hash_table_add (seen, clika_plan_ref (link->data));
  return g_hash_table_size (seen) > before;
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  g_assert_cmpint (argc, >, 3);
  g_autoptr (ClikaContext) context = clika_context_new (
      &(ClikaContextOptions){.device = argv[2], .precision = CLIKA_PRECISION_EXACT}, &error);
  g_assert_no_error (error);
  g_autoptr (ClikaModel) model = clika_model_load (context, argv[1], &error);
  g_assert_no_error (error);

  g_autoptr (ClikaRequest) request = clika_request_new (model);
  g_autoptr (GHashTable) plans =
      g_hash_table_new_full (NULL, NULL, (GDestroyNotify) clika_plan_unref, NULL);
  for (int i = 3; i < argc; i++) {
    if (run_file (request, argv[i], &error))
      puts (note_plans (request, plans) ? "compiled" : "reused");
    else
      puts (error->message);
    g_clear_error (&error);
  }
  return 0;
}
