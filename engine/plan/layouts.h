/* Deciding where every value lies. Values keep the shapes that the model gave them; only their
 * strides change, so "channels last" is a stride of 1 on axis 1 and no operator knows of it. */
#pragma once

#include "engine/devices/kernel.h"
#include "engine/plan/plan.h"

/* Gives each node its side and kernel. */
void clika_plan_choose_kernels (ClikaPlan *plan);

/* Gives each node's outputs the layout that its kernel writes. Copies are inserted wherever a
 * kernel cannot read an input as it lies, between the sides, and before the graph's outputs. */
void clika_plan_choose_layouts (ClikaPlan *plan);

/* Turns each Concat into copies, and then removes every copy whose source can be produced at its
 * destination instead. */
void clika_plan_place_values (ClikaPlan *plan);

/* Once the chains are formed: sets ClikaStep.is_settled and ClikaStorage.is_kept. */
void clika_plan_settle_steps (ClikaPlan *plan);

/* Adds a node that copies @from before @next, on @side. Its output has no layout yet. */
ClikaNode *clika_plan_insert_copy (ClikaPlan *plan, ClikaNode *next, const char *name,
                                   ClikaValue *from, ClikaSide side);

/* What the node's kernel needs of an input that it reads, and of its outputs. */
ClikaLayoutRule clika_node_get_input_rule (const ClikaNode *node, guint index);
ClikaLayoutRule clika_node_get_output_rule (const ClikaNode *node);

gboolean clika_value_obeys (const ClikaValue *value, ClikaLayoutRule rule);
