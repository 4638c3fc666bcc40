#include "engine/devices/device.h"

#include <string.h>

#include "engine/core/error.h"
#include "engine/devices/cpu/cpu.h"
#include "engine/devices/cuda/cuda.h"
#include "engine/operators/operator.h"

static const ClikaDeviceClass *const classes[] = {&clika_cpu_class, &clika_cuda_class,
                                                  &clika_reference_class};

static const ClikaDeviceClass *
parse_name (const char *name, guint64 *index)
{
  g_auto (GStrv) parts = g_strsplit (name, ":", 2);

  *index = 0;
  if (g_str_equal (name, "auto"))
    return &clika_cpu_class;
  if (parts[0] &&
      (!parts[1] || g_ascii_string_to_unsigned (parts[1], 10, 0, G_MAXINT, index, NULL)))
    for (gsize i = 0; i < G_N_ELEMENTS (classes); i++)
      if (g_str_equal (parts[0], classes[i]->name))
        return classes[i];
  return NULL;
}

gboolean
clika_device_is_present (const char *name)
{
  guint64 index;
  const ClikaDeviceClass *klass = name ? parse_name (name, &index) : NULL;

  return klass && index < (klass->count ? klass->count () : 1);
}

const ClikaDevice *
clika_device_open (const char *name, GError **error)
{
  guint64 index;
  const ClikaDeviceClass *klass = parse_name (name, &index);

  if (klass)
    return klass->open (index, error);
  g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_DEVICE_UNAVAILABLE,
               "there is no device \"%s\"; use auto, cpu, cuda or cuda:N", name);
  return NULL;
}

static gboolean
is_trusted (const ClikaDeviceClass *klass)
{
  return klass->accelerator && (klass->accelerator->is_proven ||
                                g_strcmp0 (g_getenv ("CLIKA_TRUSTED_DEVICE"), klass->name) == 0);
}

gboolean
clika_device_any_is_trusted (void)
{
  for (gsize i = 0; i < G_N_ELEMENTS (classes); i++)
    if (is_trusted (classes[i]))
      return TRUE;
  return FALSE;
}

const ClikaDevice *
clika_device_find_room (guint64 size)
{
  for (gsize i = 0; i < G_N_ELEMENTS (classes); i++)
    for (guint index = 0; is_trusted (classes[i]) && index < classes[i]->count (); index++) {
      g_autoptr (GError) error = NULL;
      const ClikaDevice *device = classes[i]->open (index, &error);
      ClikaMemoryStats stats;

      if (device && clika_device_get_memory_stats (device, &stats, &error) &&
          stats.free + stats.cached >= size)
        return device;
      g_info ("%s:%u is passed over: %s", classes[i]->name, index,
              error ? error->message : "it has too little memory left");
    }
  return NULL;
}

const ClikaDevice *
clika_device_start (const char *name, GError **error)
{
  return CLIKA_GIVEN (name, error) ? clika_device_open (name, error) : NULL;
}

const char *
clika_device_get_name (const ClikaDevice *device)
{
  return device ? device->name : NULL;
}

char *
clika_device_describe (const ClikaDevice *device)
{
  if (!device)
    return NULL;

  g_autofree char *all = clika_describe_devices (), *start = g_strconcat (device->name, ": ", NULL);
  g_auto (GStrv) lines = g_strsplit (all, "\n", -1);
  for (char **line = lines; *line; line++)
    if (g_str_has_prefix (*line, start))
      return g_strdup (*line);
  return g_strdup (device->name);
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
