/* clika.Formula: element-wise operators joined into one step. Its params are a ClikaFormula. Only
 * a pass makes it, and its reference is the nodes that it replaces. */
#pragma once

#include "engine/graph/graph.h"
#include "kernels/common/formula.h"

/* FALSE for a type that no kernel computes in. */
static inline gboolean
clika_type_as_number (ClikaType type, ClikaNumber *number)
{
  static const guint8 successors[] = {
      [CLIKA_TYPE_FLOAT32] = CLIKA_NUMBER_FLOAT32 + 1,
      [CLIKA_TYPE_FLOAT64] = CLIKA_NUMBER_FLOAT64 + 1,
      [CLIKA_TYPE_INT8] = CLIKA_NUMBER_INT8 + 1,
      [CLIKA_TYPE_INT16] = CLIKA_NUMBER_INT16 + 1,
      [CLIKA_TYPE_INT32] = CLIKA_NUMBER_INT32 + 1,
      [CLIKA_TYPE_INT64] = CLIKA_NUMBER_INT64 + 1,
      [CLIKA_TYPE_UINT8] = CLIKA_NUMBER_UINT8 + 1,
      [CLIKA_TYPE_UINT16] = CLIKA_NUMBER_UINT16 + 1,
      [CLIKA_TYPE_UINT32] = CLIKA_NUMBER_UINT32 + 1,
      [CLIKA_TYPE_BOOL] = CLIKA_NUMBER_BOOL + 1,
  };
  guint successor = (guint) type < G_N_ELEMENTS (successors) ? successors[type] : 0;

  *number = successor ? successor - 1 : 0;
  return successor > 0;
}

/* Whether the node, of any operator, is a formula of its inputs. One that is absent is not read. */
gboolean clika_node_as_formula (const ClikaNode *node, ClikaFormula *formula);
/* The same, also where it may divide an integer by zero. Such a node stays alone, so that the error
 * names it. */
gboolean clika_node_as_fallible_formula (const ClikaNode *node, ClikaFormula *formula);
