/* DFT. Its last axis holds a real part, or a real and an imaginary part. */
#pragma once

#include "engine/graph/graph.h"

typedef struct {
  guint axis;
  ClikaDim length;
  gboolean inverse, one_sided; /* with both, the input is half a spectrum and the output real */
} ClikaDftParams;
