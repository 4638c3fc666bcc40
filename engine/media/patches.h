/* Moving what a sampling reads of a frame into another memory, and nothing else of it. */
#pragma once

#include <glib.h>

#include "kernels/common/frame-sampling.h"
#include "kernels/common/row-copy.h"

/* A rectangle of bytes for each plane. */
typedef struct {
  ClikaRowCopy copies[3];
  guint count;
  guint of_component[3];
  gsize size; /* of them all, packed */
} ClikaPatches;

ClikaPatches clika_patches_find (const ClikaFrameSampling *sampling);

/* Points the copies, which the caller then makes, and @sampling at @memory. */
void clika_patches_aim (ClikaPatches *patches, ClikaFrameSampling *sampling, guint8 *memory);
