/* What a kernel, reference or tuned, is called with. */
#pragma once

#include "engine/core/view.h"
#include "engine/graph/dim.h"
#include "kernels/common/team.h"

typedef struct {
  gconstpointer params;   /* the operator's */
  gconstpointer prepared; /* the kernel's own, from ClikaKernel.prepare */
  guint n_inputs, n_outputs;
  ClikaView *inputs, *outputs;
  const gint64 *dim_values; /* for clika_dim_evaluate() on dimensions in @params */
  gpointer scratch;         /* as much as the kernel asked for, aligned to 64 bytes */
  ClikaTeam *team;          /* NULL when folding constants, which uses reference kernels */
  gpointer queue;           /* the device's own */
} ClikaCall;

/* Never allocates, and is never called when every output is empty. It fails only on what the data
 * reveal, such as an index out of range. */
typedef gboolean (*ClikaRunFunc) (const ClikaCall *call, GError **error);

/* NULL when the call does not have that input. */
static inline const ClikaView *
clika_call_input (const ClikaCall *call, guint index)
{
  return index < call->n_inputs && call->inputs[index].type ? &call->inputs[index] : NULL;
}

/* For a CLIKA_OPERATOR_DATA_SIZED, whose node has been given a last output for this. */
static inline void
clika_call_report_size (const ClikaCall *call, gint64 size)
{
  *(gint64 *) call->outputs[call->n_outputs - 1].data = size;
}
