/* The last frames of a stream, for a model that takes several at once. Each is prepared as it
 * arrives, so that no buffer is held. */
#pragma once

#include "engine/describe/picture.h"

/* It starts zeroed. */
typedef struct {
  ClikaTensor *ring, *ordered, *scratch;
  guint64 n_added;
  ClikaTensor *pixels; /* of a frame that was on a device */
} ClikaClip;

/* @due tells whether @frame ends a clip, which @ordered then holds. @input must stay the same. */
gboolean clika_clip_add (ClikaClip *clip, ClikaModel *model, const ClikaPicture *picture,
                         const ClikaFrameInput *input, const ClikaFrame *frame, gboolean *due,
                         GError **error);
void clika_clip_clear (ClikaClip *clip);
