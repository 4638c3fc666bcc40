#pragma once

#include <clika/context.h>
#include <clika/tensor.h>

#include "kernels/common/team.h"

/* Whether @tensor is float32 and has an element, perhaps NaN, that dwarfs those that are not 0. */
gboolean clika_tensor_has_outlier (const ClikaTensor *tensor, const ClikaContext *context,
                                   ClikaTeam *team);
