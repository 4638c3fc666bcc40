/* What the tests of the public API share. */
#pragma once

#include <clika/clika.h>

#define SHAPE(...) G_N_ELEMENTS (((gint64[]){__VA_ARGS__})), ((gint64[]){__VA_ARGS__})

/* Adds a test after which the memory statistics must be as they were before. */
void add_balanced_test (const char *path, GTestFunc test);

ClikaMemoryStats get_stats (const char *device);

/* Float32: 0, 1, 2 and so on. */
ClikaTensor *count_up (guint rank, const gint64 *shape);

/* Takes @tensor. */
void assert_summary (ClikaTensor *tensor, const char *expected);
void assert_close (ClikaTensor *a, ClikaTensor *b, double tolerance);

/* An operator that holds its queue up until the test pushes to @gate. */
const ClikaOperator *register_gate (GAsyncQueue *gate);

/* @call uses `&error`. */
#define assert_fails(call, status)                              \
  G_STMT_START                                                  \
  {                                                             \
    g_autoptr (GError) error = NULL;                            \
    g_assert_true (!(call));                                    \
    g_assert_error (error, CLIKA_ERROR, CLIKA_STATUS_##status); \
  }                                                             \
  G_STMT_END

/* Calls @attempt with a context whose allocator refuses its first block, then its second, and so on
 * until nothing is refused. Each refusal must be reported and counted, and leak nothing. */
void fail_each_allocation (ClikaTensor *(*attempt) (ClikaContext *context, GError **error));
