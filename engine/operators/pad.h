/* Pad. All inputs but the first are read by the shape rule alone. */
#pragma once

#include "engine/graph/call.h"
#include "engine/graph/graph.h"

typedef enum {
  CLIKA_PAD_CONSTANT,
  CLIKA_PAD_REFLECT,
  CLIKA_PAD_EDGE,
  CLIKA_PAD_WRAP,
} ClikaPadMode;

typedef struct {
  ClikaPadMode mode;
  ClikaDim begin[CLIKA_MAX_RANK], end[CLIKA_MAX_RANK]; /* for each axis; a negative one crops */
  double value;
  gint64 integer_value; /* the same, exact for an input of integers */
} ClikaPadParams;

/* The input position for output @position, or -1 for the constant. Cropping comes first. */
gint64 clika_pad_find_source (const ClikaCall *call, guint axis, gint64 position);
