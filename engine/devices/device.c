#include "engine/devices/device.h"

#include <string.h>

#include "engine/core/error.h"
#include "engine/devices/cpu/cpu.h"
#include "engine/devices/cuda/cuda.h"
#include "engine/operators/operator.h"

static const ClikaDeviceClass *const classes[] = {&clika_cpu_class, &clika_cuda_class,
                                                  &clika_reference_class};

const ClikaDevice *
clika_device_open (const char *name, GError **error)
{
  if (g_str_equal (name, "auto"))
    return clika_cpu_class.open (0, error);

  g_auto (GStrv) parts = g_strsplit (name, ":", 2);
  guint64 index = 0;
  if (parts[0] &&
      (!parts[1] || g_ascii_string_to_unsigned (parts[1], 10, 0, G_MAXINT, &index, NULL)))
    for (gsize i = 0; i < G_N_ELEMENTS (classes); i++)
      if (g_str_equal (parts[0], classes[i]->name))
        return classes[i]->open (index, error);

  g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_DEVICE_UNAVAILABLE,
               "there is no device \"%s\"; use auto, cpu, cuda or cuda:N", name);
  return NULL;
}

char *
clika_describe_devices (void)
{
  GString *lines = g_string_new (NULL);
  for (gsize i = 0; i < G_N_ELEMENTS (classes); i++)
    if (classes[i]->describe)
      classes[i]->describe (lines);
  return g_string_free (lines, FALSE);
}

const ClikaKernel *
clika_device_find_kernel (const ClikaDevice *device, const ClikaNode *node)
{
  for (const ClikaKernel *const *table = device->klass->kernels; table && *table; table++)
    for (const ClikaKernel *kernel = *table; kernel->run; kernel++)
      if ((!kernel->op || g_str_equal (kernel->op, node->op->name)) &&
          (!kernel->supports || kernel->supports (node)))
        return kernel;
  return NULL;
}
