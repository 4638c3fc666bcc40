/* Chains of element-wise operators, and the single ones that elementwise.c does not take. */
#include "engine/operators/formula.h"

#include "engine/core/error.h"
#include "engine/devices/cpu/cpu.h"
#include "engine/devices/cpu/operands.h"

typedef struct {
  const ClikaFormulaKernels *kernels;
  ClikaFormula formula;
} Prepared;

static gboolean
supports (const ClikaNode *node)
{
  ClikaFormula formula;

  return clika_node_as_fallible_formula (node, &formula);
}

static gboolean
prepare (ClikaKernelSetup *setup, G_GNUC_UNUSED GError **error)
{
  Prepared *prepared = setup->prepared = g_new (Prepared, 1);

  prepared->kernels = clika_cpu_get_kernels (setup->context)->formula;
  return clika_node_as_fallible_formula (setup->node, &prepared->formula);
}

static gsize
get_scratch_size (const ClikaCall *call, int team_size)
{
  return ((const Prepared *) call->prepared)->kernels->scratch_size (team_size);
}

static gboolean
run (const ClikaCall *call, GError **error)
{
  const Prepared *prepared = call->prepared;
  ClikaLoops loops;

  clika_call_fill_loops (call, call->n_inputs, &loops);
  return prepared->kernels->run (&prepared->formula, &loops, call->scratch, call->team) ||
         CLIKA_FAIL (error, INVALID_ARGUMENT, "an integer is divided by zero");
}

const ClikaKernel clika_cpu_formula_kernels[] = {
    {
        .label = "formula",
        .supports = supports,
        .input_rule = clika_inputs_any,
        .output_rule = CLIKA_LAYOUT_ANY,
        .prepare = prepare,
        .scratch_size = get_scratch_size,
        .run = run,
    },
    {0},
};
