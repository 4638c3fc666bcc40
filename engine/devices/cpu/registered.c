/* The kernels that the application has given its own operators. */
#include "engine/operators/registered.h"

#include "engine/devices/cpu/cpu.h"

static gboolean
supports (const ClikaNode *node)
{
  return clika_registered_has_cpu_kernel (node->op);
}

const ClikaKernel clika_cpu_registered_kernels[] = {
    {
        .label = "application",
        .supports = supports,
        .input_rule = clika_inputs_dense,
        .run = clika_registered_run_on_cpu,
    },
    {0},
};
