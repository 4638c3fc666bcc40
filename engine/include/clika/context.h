/* A context says where and how models and eager operations run. It is immutable and
 * reference-counted, and may be shared between threads. Whatever needs one keeps a reference. */
#pragma once

#include <clika/device.h>

G_BEGIN_DECLS

typedef struct ClikaContext ClikaContext;

typedef enum {
  CLIKA_PRECISION_AUTO,  /* the fastest arithmetic within the documented error bounds */
  CLIKA_PRECISION_EXACT, /* float32 throughout */
} ClikaPrecision;

/* Zero is the default of every field. */
typedef struct {
  /* "auto", "cpu", "cuda" or "cuda:N". "reference" runs the graph as written, on the plain
   * kernels that the tuned ones are tested against. The environment variable CLIKA_DEVICE
   * takes the place of "auto". That is the CPU for the context itself, and is decided again for
   * each model as it is loaded: see clika_model_get_context(). */
  const char *device;
  ClikaPrecision precision;
  /* The most cores that one model keeps busy; 0 is all that the process is allowed. */
  guint threads;
  /* "avx512", "avxvnni", "avx2", "neon" or "baseline". NULL takes the environment variable
   * CLIKA_ISA, or else the widest set that the CPU has. */
  const char *instruction_set;
} ClikaContextOptions;

/* @options may be NULL. Fails when a device or instruction set that was asked for is missing. */
CLIKA_API ClikaContext *clika_context_new (const ClikaContextOptions *options, GError **error);

typedef enum {
  CLIKA_FAVOUR_FAST_RERUN, /* weights are transformed for the fastest kernels */
  CLIKA_FAVOUR_FAST_START, /* the least time to a first result, and nothing is tuned */
} ClikaFavour;

/* How the CPU's convolutions and constant matrix products choose among their methods. */
typedef enum {
  CLIKA_TUNING_NONE,       /* by an estimate */
  CLIKA_TUNING_QUICK,      /* the heavy layers time the likely methods */
  CLIKA_TUNING_EXHAUSTIVE, /* all layers time every method, for longer */
} ClikaTuning;

typedef enum {
  CLIKA_CPU_AVX2 = 1 << 0,
  CLIKA_CPU_AVX_VNNI = 1 << 1,
  CLIKA_CPU_AVX512 = 1 << 2,
} ClikaCpuCapabilities;

/* Zero is the default of every field but the first. Later versions may add fields at the end. */
typedef struct {
  gsize size; /* sizeof (ClikaContextSettings) */
  ClikaContextOptions options;
  ClikaFavour favour;
  ClikaCpuCapabilities masked_capabilities; /* the kernels that need any of these are not used */
  /* For tensors, arenas and packed weights in system memory. It is copied, and its destroy function
   * is called also if no context comes of it. */
  const ClikaAllocator *allocator;
  ClikaTuning tuning;
  /* The file that keeps what tuning found, which is safe to delete. NULL is clika/tuning.ini in the
   * user's cache folder. */
  const char *tuning_cache;
} ClikaContextSettings;

/* clika_context_new_full (CLIKA_CONTEXT_SETTINGS (.tuning = CLIKA_TUNING_QUICK), &error) */
#define CLIKA_CONTEXT_SETTINGS(...) \
  (&(ClikaContextSettings){.size = sizeof (ClikaContextSettings), __VA_ARGS__})

CLIKA_API ClikaContext *clika_context_new_full (const ClikaContextSettings *settings,
                                                GError **error);

CLIKA_API ClikaContext *clika_context_ref (ClikaContext *context);
CLIKA_API void clika_context_unref (ClikaContext *context);

/* What "auto" and the other defaults came to. The strings belong to the context. */
CLIKA_API const char *clika_context_get_device (const ClikaContext *context);
CLIKA_API const char *clika_context_get_instruction_set (const ClikaContext *context);
CLIKA_API guint clika_context_get_threads (const ClikaContext *context);

/* Measures the multiplications and additions a second that the device can reach with the
 * context's threads. Takes some milliseconds; 0 when the device cannot tell. */
CLIKA_API double clika_context_measure_peak (ClikaContext *context);

/* One line for each device that is present. Free with g_free(). */
CLIKA_API char *clika_describe_devices (void);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaContext, clika_context_unref)

G_END_DECLS
