#include "engine/devices/context.h"

#include "engine/core/allocator.h"
#include "engine/core/error.h"
#include "engine/core/pool.h"

static ClikaCpuCapabilities
get_needs (const ClikaCpuKernels *kernels)
{
  return (g_str_has_prefix (kernels->name, "avx") ? CLIKA_CPU_AVX2 : 0) |
         (g_str_equal (kernels->name, "avxvnni") ? CLIKA_CPU_AVX_VNNI : 0) |
         (g_str_equal (kernels->name, "avx512") ? CLIKA_CPU_AVX512 : 0);
}

static const ClikaCpuKernels *
find_cpu_kernels (const char *instruction_set, ClikaCpuCapabilities masked, GError **error)
{
  const char *name = instruction_set ? instruction_set : g_getenv ("CLIKA_ISA");
  const ClikaCpuKernels *kernels = clika_cpu_kernels_find (name && *name ? name : NULL);

  if (!kernels)
    g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_DEVICE_UNAVAILABLE,
                 "this CPU has no instruction set \"%s\"; its widest is %s", name,
                 clika_cpu_kernels_find (NULL)->name);
  /* The last set needs nothing. */
  for (int i = 0; kernels && (get_needs (kernels) & masked); i++)
    kernels = clika_cpu_kernels_get (i);
  return kernels;
}

static const char *
get_device_name (const char *asked)
{
  const char *name = asked && !g_str_equal (asked, "auto") ? asked : g_getenv ("CLIKA_DEVICE");
  return name && (*name || name == asked) ? name : "auto";
}

static gboolean
check_settings (const ClikaContextSettings *settings, GError **error)
{
  if (settings->allocator && (!settings->allocator->allocate || !settings->allocator->free))
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "an allocator must both allocate and free");
  return ((guint) settings->favour <= CLIKA_FAVOUR_FAST_START &&
          (guint) settings->tuning <= CLIKA_TUNING_EXHAUSTIVE) ||
         CLIKA_FAIL (error, INVALID_ARGUMENT, "there is no such favour or tuning");
}

static const char *
intern_cache_path (const char *asked)
{
  g_autofree char *path =
      asked ? g_canonicalize_filename (asked, NULL)
            : g_build_filename (g_get_user_cache_dir (), "clika", "tuning.ini", NULL);

  return g_intern_string (path);
}

static void
settle_on (ClikaContext *context, const ClikaDevice *device)
{
  const ClikaAccelerator *accelerator = device->klass->accelerator;
  guint useful = accelerator ? accelerator->useful_runs : G_MAXUINT;

  context->device = device;
  context->host = accelerator ? clika_device_open ("cpu", NULL) : device;
  context->threads =
      MIN (context->asked_threads ? context->asked_threads : useful, clika_pool_get_size ());
}

ClikaContext *
clika_context_new_full (const ClikaContextSettings *settings, GError **error)
{
  if (!CLIKA_GIVEN (settings, error))
    return NULL;
  if (settings->size != sizeof *settings) {
    (void) CLIKA_FAIL (error, ABI_MISMATCH, "the settings' size is %zu, and must be %zu",
                       settings->size, sizeof *settings);
    return NULL;
  }

  const ClikaContextOptions *options = &settings->options;
  g_autoptr (ClikaContext) context = g_atomic_rc_box_new0 (ClikaContext);
  context->allocator = clika_allocator_copy (settings->allocator);
  if (!check_settings (settings, error) ||
      !(context->cpu_kernels =
            find_cpu_kernels (options->instruction_set, settings->masked_capabilities, error)) ||
      !(context->device = clika_device_open (get_device_name (options->device), error)))
    return NULL;

  context->asked_threads = options->threads;
  settle_on (context, context->device);
  context->may_offload =
      g_str_equal (get_device_name (options->device), "auto") && clika_device_any_is_trusted ();
  context->precision = options->precision;
  context->favour = settings->favour;
  context->tuning = settings->tuning;
  if (settings->tuning)
    context->tuning_cache = intern_cache_path (settings->tuning_cache);
  return g_steal_pointer (&context);
}

ClikaContext *
clika_context_new (const ClikaContextOptions *options, GError **error)
{
  return clika_context_new_full (
      CLIKA_CONTEXT_SETTINGS (.options = options ? *options : (ClikaContextOptions){0}), error);
}

ClikaContext *
clika_context_copy (const ClikaContext *context)
{
  ClikaContext *copy = g_atomic_rc_box_dup (sizeof *context, (ClikaContext *) context);

  clika_allocator_ref (copy->allocator);
  copy->queue = NULL;
  copy->direct = NULL;
  return copy;
}

ClikaContext *
clika_context_move (const ClikaContext *context, const ClikaDevice *device)
{
  ClikaContext *moved = clika_context_copy (context);

  settle_on (moved, device);
  moved->may_offload = FALSE;
  return moved;
}

ClikaContext *
clika_context_widen (ClikaContext *context)
{
  if (context->precision == CLIKA_PRECISION_EXACT)
    return clika_context_ref (context);

  ClikaContext *wider = clika_context_copy (context);
  wider->precision = CLIKA_PRECISION_EXACT;
  return wider;
}

ClikaContext *
clika_context_ref (ClikaContext *context)
{
  return context ? g_atomic_rc_box_acquire (context) : NULL;
}

static void
context_clear (gpointer data)
{
  ClikaContext *context = data;

  if (context->queue)
    g_thread_pool_free (context->queue, FALSE, FALSE);
  clika_context_unref (context->direct);
  clika_allocator_unref (context->allocator);
}

void
clika_context_unref (ClikaContext *context)
{
  if (context)
    g_atomic_rc_box_release_full (context, context_clear);
}

const char *
clika_context_get_device (const ClikaContext *context)
{
  return context ? context->device->name : NULL;
}

const char *
clika_context_get_instruction_set (const ClikaContext *context)
{
  return context ? context->cpu_kernels->name : NULL;
}

guint
clika_context_get_threads (const ClikaContext *context)
{
  return context ? context->threads : 0;
}

double
clika_context_measure_peak (ClikaContext *context)
{
  const ClikaDeviceClass *klass = context ? context->device->klass : NULL;
  return klass && klass->measure_peak ? klass->measure_peak (context) : 0;
}
