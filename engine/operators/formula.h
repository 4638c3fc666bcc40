/* clika.Formula: element-wise operators joined into one step. Its params are a ClikaFormula. Only
 * a pass makes it, and its reference is the nodes that it replaces. */
#pragma once

#include "engine/graph/graph.h"
#include "kernels/common/formula.h"

/* Whether the node, of any operator, is a formula of its inputs. One that is absent is not read. */
gboolean clika_node_as_formula (const ClikaNode *node, ClikaFormula *formula);
