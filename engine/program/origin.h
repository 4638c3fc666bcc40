/* What a value's elements follow from, which says whether a plan can know them. It is judged from
 * the graph alone, before any shape is known. */
#pragma once

#include "engine/graph/graph.h"

/* Each is less predictable than the one before. */
typedef enum {
  CLIKA_FROM_CONSTANTS,
  /* From sizes that seldom change. A plan may be tied to their values, so any operator will do. */
  CLIKA_FROM_STEADY_SIZES,
  /* From sizes or small inputs that may change with each run, by arithmetic that stays symbolic. */
  CLIKA_FROM_CHANGING_SIZES,
  CLIKA_FROM_DATA,
  /* The same, and it may be a sequence or an optional. */
  CLIKA_FROM_INTERPRETER,
} ClikaOrigin;

/* Of a model's input. */
ClikaOrigin clika_port_get_origin (const ClikaPort *port);

/* Finds the origins of the node's outputs, if it is in a plan with those @inputs. Returns FALSE if
 * it has to be interpreted. @shapes is the origin of the shapes in that plan. */
gboolean clika_node_trace (const ClikaNode *node, const ClikaOrigin *inputs, ClikaOrigin shapes,
                           ClikaOrigin *outputs);
