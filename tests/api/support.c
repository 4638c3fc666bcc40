#include "support.h"

#include <stdlib.h>

ClikaMemoryStats
get_stats (const char *device)
{
  ClikaMemoryStats stats;

  g_assert_true (clika_device_get_memory_stats (clika_device_start (device, NULL), &stats, NULL));
  return stats;
}

static void
assert_balanced (const char *device)
{
  ClikaMemoryStats stats = get_stats (device);

  g_assert_cmpuint (stats.requested, ==, 0);
  g_assert_cmpuint (stats.allocations, ==, stats.frees);
  g_assert_cmpuint (stats.wrapped_bytes, ==, 0);
  g_assert_cmpuint (stats.wrapped_allocations, ==, 0);
}

static void
run_balanced (gconstpointer test)
{
  ((GTestFunc) test) ();

  assert_balanced ("cpu");
  if (clika_device_is_present ("cuda:0"))
    assert_balanced ("cuda:0");
  clika_device_empty_cache (clika_device_start ("cpu", NULL));
  g_assert_cmpuint (get_stats ("cpu").reserved, ==, 0);
}

void
add_balanced_test (const char *path, GTestFunc test)
{
  g_test_add_data_func (path, test, run_balanced);
}

ClikaTensor *
count_up (guint rank, const gint64 *shape)
{
  gint64 count = 1;

  for (guint axis = 0; axis < rank; axis++)
    count *= shape[axis];

  g_autoptr (ClikaTensor) flat =
      clika_tensor_new_range (NULL, CLIKA_TYPE_FLOAT32, count, 0, 1, NULL);
  return clika_tensor_reshape (flat, rank, shape, NULL);
}

void
assert_summary (ClikaTensor *tensor, const char *expected)
{
  g_autofree char *summary = clika_tensor_to_string (tensor);

  g_assert_cmpstr (summary, ==, expected);
  clika_tensor_unref (tensor);
}

void
assert_close (ClikaTensor *a, ClikaTensor *b, double tolerance)
{
  g_autoptr (ClikaTensor) x = clika_tensor_copy (a, NULL), y = clika_tensor_copy (b, NULL);
  const float *first = clika_tensor_get_data (x), *second = clika_tensor_get_data (y);

  g_assert_nonnull (x);
  g_assert_nonnull (y);
  g_assert_cmpmem (clika_tensor_get_shape (x), clika_tensor_get_rank (x) * sizeof (gint64),
                   clika_tensor_get_shape (y), clika_tensor_get_rank (y) * sizeof (gint64));
  for (gint64 i = 0; i < clika_tensor_get_count (x); i++)
    g_assert_cmpfloat_with_epsilon (first[i], second[i], tolerance);
}

typedef struct {
  _Atomic int before_refusal, n_blocks, n_destroyed;
} Budget;

static gpointer
allocate (gsize size, gsize alignment, gpointer data)
{
  Budget *budget = data;

  if (budget->before_refusal-- == 0)
    return NULL;
  budget->n_blocks++;
  return aligned_alloc (alignment, size);
}

static void
give_back (gpointer memory, G_GNUC_UNUSED gsize size, gpointer data)
{
  ((Budget *) data)->n_blocks--;
  free (memory);
}

static void
destroy (gpointer data)
{
  Budget *budget = data;

  g_assert_cmpint (budget->n_blocks, ==, 0);
  budget->n_destroyed++;
}

void
fail_each_allocation (ClikaTensor *(*attempt) (ClikaContext *context, GError **error))
{
  int n_attempts = 0;

  for (gboolean was_refused = TRUE; was_refused; n_attempts++) {
    Budget budget = {.before_refusal = n_attempts};
    ClikaAllocator allocator = {allocate, give_back, &budget, destroy};
    ClikaContext *context = clika_context_new_full (
        CLIKA_CONTEXT_SETTINGS (.options = {"cpu", CLIKA_PRECISION_EXACT}, .allocator = &allocator),
        NULL);
    guint64 events = get_stats ("cpu").out_of_memory_events;
    g_autoptr (GError) error = NULL;
    ClikaTensor *result = attempt (context, &error);

    was_refused = budget.before_refusal < 0;
    if (was_refused)
      g_assert_error (error, CLIKA_ERROR, CLIKA_STATUS_OUT_OF_MEMORY);
    else
      g_assert_no_error (error);
    g_assert_true ((result == NULL) == was_refused);
    g_assert_cmpuint (get_stats ("cpu").out_of_memory_events, ==, events + was_refused);

    /* The result keeps the allocator alive. */
    clika_context_unref (context);
    g_assert_cmpint (budget.n_destroyed, ==, was_refused);
    clika_tensor_unref (result);
    g_assert_cmpint (budget.n_destroyed, ==, 1);
  }
  g_assert_cmpint (n_attempts, >, 4);
}

static gboolean
pass_gate (const ClikaBoxedCall *call, ClikaTensor *const *outputs, gpointer gate, GError **error)
{
  g_async_queue_pop (gate);
  return clika_tensor_assign (outputs[0], call->inputs[0], error);
}

const ClikaOperator *
register_gate (GAsyncQueue *gate)
{
  return clika_operator_register (&(ClikaOperatorDefinition){{"test.Gate", 1, 1, 1, 0},
                                                             .reference = pass_gate,
                                                             .user_data = gate},
                                  NULL);
}
