/* clika.FrameToInput, the first step of a plan that is fed with pictures. */
#pragma once

#include "engine/graph/call.h"

typedef struct {
  gboolean channels_last;
} ClikaFrameParams;

/* The call's output, whichever order its axes have. */
ClikaImage clika_frame_output_image (const ClikaCall *call);
