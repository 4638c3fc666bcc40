/* Transpose, DepthToSpace and SpaceToDepth. */
#pragma once

#include "engine/graph/graph.h"

typedef struct {
  guint source[CLIKA_MAX_RANK]; /* for each axis of the output, that of the input */
} ClikaTransposeParams;

/* DepthToSpace and SpaceToDepth. */
typedef struct {
  gboolean to_space;
  gint64 block;
  guint channel_first; /* whether a block's elements are neighbours among the channels */
} ClikaBlockParams;
