#include "engine/core/error.h"
#include "engine/core/pool.h"
#include "engine/devices/context.h"
#include "engine/devices/cpu/cpu.h"

static const ClikaKernel *const kernel_tables[] = {
    clika_cpu_registered_kernels,
    clika_cpu_attention_kernels,
    clika_cpu_convolution_kernels,
    clika_cpu_copy_kernels,
    clika_cpu_elementwise_kernels,
    clika_cpu_frame_kernels,
    clika_cpu_int8_kernels,
    clika_cpu_int8_layer_kernels,
    clika_cpu_matrix_kernels,
    clika_cpu_normalization_kernels,
    clika_cpu_pool_kernels,
    clika_cpu_resize_kernels,
    clika_cpu_recurrent_kernels,
    clika_cpu_formula_kernels,
    clika_cpu_gather_kernels,
    clika_cpu_reduction_kernels,
    clika_cpu_sampling_kernels,
    clika_cpu_spectrum_kernels,
    NULL,
};

const ClikaCpuKernels *
clika_cpu_get_kernels (const ClikaContext *context)
{
  return context->cpu_kernels;
}

static void
cpu_describe (GString *lines)
{
  g_string_append_printf (lines, "cpu: %u cores; instruction sets", clika_pool_get_size ());
  for (int i = 0; clika_cpu_kernels_get (i); i++)
    g_string_append_printf (lines, " %s", clika_cpu_kernels_get (i)->name);
  g_string_append_c (lines, '\n');
}

static const ClikaDevice *
open_only (const ClikaDevice *device, guint index, GError **error)
{
  if (index == 0)
    return device;
  g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_DEVICE_UNAVAILABLE,
               "there is no device \"%s:%u\"; all cores are one device, \"%s\"", device->name,
               index, device->name);
  return NULL;
}

static const ClikaDevice *
cpu_open (guint index, GError **error)
{
  static const ClikaDevice device = {&clika_cpu_class, "cpu", .ledger = &clika_system_ledger};
  return open_only (&device, index, error);
}

static const ClikaDevice *
reference_open (guint index, GError **error)
{
  static const ClikaDevice device = {&clika_reference_class, "reference",
                                     .ledger = &clika_system_ledger};
  return open_only (&device, index, error);
}

/* The best of several tries, since anything else that runs can only lower it. */
static double
cpu_measure_peak (ClikaContext *context)
{
  double peak = 0;
  for (int i = 0; i < 10; i++) {
    gint64 start = g_get_monotonic_time ();
    double operations = context->cpu_kernels->spin_fma (500000);
    double seconds = (double) (g_get_monotonic_time () - start + 1) / G_USEC_PER_SEC;
    peak = MAX (peak, operations / seconds);
  }
  return peak * context->threads;
}

const ClikaDeviceClass clika_cpu_class = {
    .name = "cpu",
    .kernels = kernel_tables,
    .describe = cpu_describe,
    .open = cpu_open,
    .measure_peak = cpu_measure_peak,
};

const ClikaDeviceClass clika_reference_class = {
    .name = "reference",
    .open = reference_open,
};
