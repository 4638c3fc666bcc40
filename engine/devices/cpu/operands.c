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

static void
fill_loops (const ClikaView *views, guint n_views, ClikaLoops *loops)
{
  loops->n_operands = (int) n_views;
  loops->rank = (int) views[0].rank;
  for (guint i = 0; i < n_views; i++) {
    loops->operands[i].data = views[i].data;
    loops->operands[i].element_size = clika_type_size (views[i].type);
    for (int axis = 0; axis < loops->rank; axis++) {
      loops->shape[axis] = views[i].shape[axis];
      loops->operands[i].strides[axis] = views[i].strides[axis];
    }
  }
}

ClikaLoops
clika_views_as_loops (const ClikaView *views, guint n_views)
{
  ClikaLoops loops;

  fill_loops (views, n_views, &loops);
  return loops;
}

void
clika_views_fill_loops (ClikaView *views, guint n_views, ClikaLoops *loops)
{
  clika_views_simplify (views, n_views);
  fill_loops (views, n_views, loops);
}

ClikaLoops
clika_views_to_loops (ClikaView *views, guint n_views)
{
  ClikaLoops loops;

  clika_views_fill_loops (views, n_views, &loops);
  return loops;
}

/* The step with which @view follows a dense row of @count elements: 1, 0 for a single element, or
 * -1 if it does neither. */
static gint64
find_flat_step (const ClikaView *view, gint64 count)
{
  gint64 dense = 1;

  for (guint axis = view->rank; axis-- > 0; dense *= view->shape[axis])
    if (view->shape[axis] != 1 && view->strides[axis] != dense)
      return -1;
  return dense == count ? 1 : dense == 1 ? 0 : -1;
}

/* The common case, which needs no broadcasting and no sorting of axes. */
static gboolean
make_flat_loops (const ClikaCall *call, guint n_inputs, ClikaLoops *loops)
{
  loops->rank = 1;
  loops->n_operands = (int) n_inputs + 1;
  loops->shape[0] = clika_view_count (call->outputs);
  for (guint i = 0; i <= n_inputs; i++) {
    const ClikaView *view = i == 0 ? call->outputs : &call->inputs[i - 1];

    loops->operands[i].data = view->data;
    loops->operands[i].element_size = clika_type_size (view->type);
    if ((loops->operands[i].strides[0] = find_flat_step (view, loops->shape[0])) < 0)
      return FALSE;
  }
  return TRUE;
}

void
clika_call_fill_loops (const ClikaCall *call, guint n_inputs, ClikaLoops *loops)
{
  ClikaView views[CLIKA_LOOPS_MAX_OPERANDS];

  if (make_flat_loops (call, n_inputs, loops))
    return;
  views[0] = call->outputs[0];
  for (guint i = 0; i < n_inputs; i++)
    clika_view_set_broadcast (&views[i + 1], &call->inputs[i], call->outputs);
  clika_views_fill_loops (views, n_inputs + 1, loops);
}

ClikaLoops
clika_call_to_loops (const ClikaCall *call, guint n_inputs)
{
  ClikaLoops loops;

  clika_call_fill_loops (call, n_inputs, &loops);
  return loops;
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
