/* The operators that the application has registered. */
#pragma once

#include "engine/operators/operator.h"

/* NULL if there is none of that name, or past the last. */
const ClikaOperator *clika_registered_find (const char *name);
const ClikaOperator *clika_registered_get (guint index);
guint clika_registered_count (void);

/* Whether @op is one of them and has a kernel for the CPU, and the way to run that. */
gboolean clika_registered_has_cpu_kernel (const ClikaOperator *op);
gboolean clika_registered_run_on_cpu (const ClikaCall *call, GError **error);
