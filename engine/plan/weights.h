/* Weights on a device, in the form that a kernel wants. They are found by their content, so all
 * plans and models in the process that need the same ones share one copy. */
#pragma once

#include "engine/plan/plan.h"

typedef struct ClikaWeights ClikaWeights;

/* @tensor as it is, on the side of @node, for as long as the plan lives. */
gconstpointer clika_plan_keep_constant (ClikaPlan *plan, const ClikaNode *node, ClikaTensor *tensor,
                                        GError **error);

gsize clika_plan_count_weight_bytes (const ClikaPlan *plan);

void clika_weights_release (ClikaWeights *weights);
