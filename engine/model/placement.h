/* Where a model runs when the device is left to "auto". */
#pragma once

#include "engine/model/file.h"

/* A context for an accelerator that suits @file, which has been read for @context, and has room for
 * it. NULL if it is to stay where it is. */
ClikaContext *clika_placement_choose (const ClikaContext *context, const ClikaModelFile *file);
