/* What convolutions and products with a constant matrix share: a method and its packed weights. */
#pragma once

#include "engine/devices/cpu/cpu.h"

/* A ClikaCall.prepared. */
typedef struct {
  const ClikaConvKernels *kernels;
  ClikaConv conv; /* as compiled; only its method and packed weights hold for every call */
  ClikaConvWeights weights;
} ClikaLayer;

/* Chooses a method for @conv, packs @weights if they have data, and sets the setup's results. */
gboolean clika_layer_prepare (ClikaKernelSetup *setup, const ClikaConv *conv,
                              const ClikaConvWeights *weights, GError **error);

/* For a call whose params start with ClikaConvParams. It has no method or weights yet. */
ClikaConv clika_cpu_describe_convolution (const ClikaCall *call);
