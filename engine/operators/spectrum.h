/* DFT. Its last axis holds a real part, or a real and an imaginary part. */
#pragma once

#include "engine/operators/plain.h"

typedef struct {
  guint axis;
  ClikaDim length;
  gboolean inverse, one_sided; /* with both, the input is half a spectrum and the output real */
} ClikaDftParams;

/* The lanes of the input or the output along the axis, counting whole complex numbers. */
static inline ClikaLanes
clika_dft_find_lanes (const ClikaCall *call, const ClikaView *view)
{
  guint axis = ((const ClikaDftParams *) call->params)->axis;
  ClikaView numbers = *view;

  numbers.rank--;
  return clika_view_lanes (&numbers, axis, axis + 1);
}
