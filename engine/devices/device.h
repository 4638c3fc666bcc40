/* A device is a table of functions. Nothing outside its folder knows which one it is using. */
#pragma once

#include "engine/devices/kernel.h"

typedef struct ClikaDeviceClass ClikaDeviceClass;

/* One for each piece of hardware, alive for as long as the process. */
typedef struct {
  const ClikaDeviceClass *klass;
  char name[16]; /* "cpu", "cuda:0" */
} ClikaDevice;

struct ClikaDeviceClass {
  const char *name;
  /* Its kernels: tables that end with a zeroed entry, in a list that ends with NULL. With no list
   * at all, the graph runs as it is written, on the reference kernels. */
  const ClikaKernel *const *kernels;

  /* Appends a line for each device of this class that is present. */
  void (*describe) (GString *lines);
  /* Starts the device, unless it is running. */
  const ClikaDevice *(*open) (guint index, GError **error);
  /* Optional. See clika_context_measure_peak(). */
  double (*measure_peak) (ClikaContext *context);

  gpointer (*allocate) (const ClikaDevice *device, gsize size, GError **error);
  void (*free) (const ClikaDevice *device, gpointer memory);
  /* Moves what clika_memory_allocate() gave to the device. It takes @memory even when it fails. */
  gpointer (*adopt) (const ClikaDevice *device, gpointer memory, gsize size, GError **error);
};

/* @name is "auto", or a class's name with an optional ":INDEX". */
const ClikaDevice *clika_device_open (const char *name, GError **error);

/* The first of the device's kernels that can run @node, or NULL. */
const ClikaKernel *clika_device_find_kernel (const ClikaDevice *device, const ClikaNode *node);
