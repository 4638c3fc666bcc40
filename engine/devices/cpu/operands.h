/* What the glue of the memory-bound kernels shares. */
#pragma once

#include "engine/devices/kernel.h"
#include "engine/devices/operands.h"
#include "engine/operators/match.h"
#include "kernels/cpu/kernels.h"

/* A ClikaKernel.prepare for kernels that need only to know their instruction set. */
gboolean clika_cpu_prepare_plain (ClikaKernelSetup *setup, GError **error);

/* The kernels that clika_cpu_prepare_plain() chose. */
static inline const ClikaCpuKernels *
clika_cpu_plain_kernels (const ClikaCall *call)
{
  return *(const ClikaCpuKernels *const *) call->prepared;
}

/* Loops over @n_views views of one shape, of which the first is the output.  */
ClikaLoops clika_views_as_loops (const ClikaView *views, guint n_views);

/* The same, after simplifying the views. */
ClikaLoops clika_views_to_loops (ClikaView *views, guint n_views);
void clika_views_fill_loops (ClikaView *views, guint n_views, ClikaLoops *loops);

/* Loops over output 0 and the first @n_inputs inputs, which broadcast to it. */
ClikaLoops clika_call_to_loops (const ClikaCall *call, guint n_inputs);
/* The same with no copy, for kernels whose operands are often a few elements. */
void clika_call_fill_loops (const ClikaCall *call, guint n_inputs, ClikaLoops *loops);

/* For a call that clika_cpu_prepare_plain() prepared. @from broadcasts to @to. */
void clika_cpu_copy_view (const ClikaCall *call, const ClikaView *to, const ClikaView *from);
