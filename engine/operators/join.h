/* Concat and Split. The sizes of the parts are in the shapes of their values. */
#pragma once

#include "engine/graph/graph.h"

typedef struct {
  guint axis;
} ClikaAxisParams;
