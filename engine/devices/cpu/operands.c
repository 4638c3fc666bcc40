#include "engine/devices/cpu/operands.h"

#include "engine/devices/cpu/cpu.h"

G_STATIC_ASSERT (CLIKA_LOOPS_MAX_RANK >= CLIKA_MAX_RANK);

gboolean
clika_cpu_prepare_plain (ClikaKernelSetup *setup, G_GNUC_UNUSED GError **error)
{
  gconstpointer kernels = clika_cpu_get_kernels (setup->context);

  setup->prepared = g_memdup2 (&kernels, sizeof kernels);
  return TRUE;
}

ClikaLoops
clika_views_as_loops (const ClikaView *views, guint n_views)
{
  ClikaLoops loops;

  loops.n_operands = (int) n_views;
  loops.rank = (int) views[0].rank;
  for (guint i = 0; i < n_views; i++) {
    loops.operands[i].data = views[i].data;
    loops.operands[i].element_size = clika_type_size (views[i].type);
    for (int axis = 0; axis < loops.rank; axis++) {
      loops.shape[axis] = views[i].shape[axis];
      loops.operands[i].strides[axis] = views[i].strides[axis];
    }
  }
  return loops;
}

ClikaLoops
clika_views_to_loops (ClikaView *views, guint n_views)
{
  clika_views_simplify (views, n_views);
  return clika_views_as_loops (views, n_views);
}

ClikaLoops
clika_call_to_loops (const ClikaCall *call, guint n_inputs)
{
  ClikaView views[CLIKA_LOOPS_MAX_OPERANDS];

  views[0] = call->outputs[0];
  for (guint i = 0; i < n_inputs; i++)
    views[i + 1] = clika_view_broadcast (&call->inputs[i], &call->outputs[0]);
  return clika_views_to_loops (views, n_inputs + 1);
}

void
clika_cpu_copy_view (const ClikaCall *call, const ClikaView *to, const ClikaView *from)
{
  ClikaView views[] = {*to, clika_view_broadcast (from, to)};

  /* A cache that grows in place is already where it goes. */
  gboolean is_there = to->data == from->data &&
                      memcmp (to->strides, views[1].strides, to->rank * sizeof *to->strides) == 0;

  if (!is_there && clika_view_count (to) > 0) {
    ClikaLoops loops = clika_views_to_loops (views, G_N_ELEMENTS (views));

    clika_cpu_plain_kernels (call)->copy->run (&loops, clika_type_size (to->type), call->team);
  }
}
