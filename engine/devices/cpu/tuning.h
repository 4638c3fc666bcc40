/* Choosing a layer's method by timing the candidates, and remembering the choice in a file. */
#pragma once

#include "engine/devices/context.h"

/* The fastest method for @conv, as far as the context's tuning looks; otherwise the one it has. */
ClikaConvMethod clika_cpu_tune (const ClikaContext *context, const ClikaConv *conv,
                                const ClikaConvWeights *weights);
