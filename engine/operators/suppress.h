/* NonMaxSuppression. */
#pragma once

#include "engine/graph/call.h"
#include "kernels/common/boxes.h"

/* The operator's kernel, around one way of comparing a box with those kept. */
gboolean clika_suppress_run (const ClikaCall *call, ClikaOverlapFunc overlaps);
gsize clika_suppress_get_scratch_size (const ClikaCall *call);
