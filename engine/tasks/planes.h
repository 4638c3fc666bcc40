/* Outputs that are pictures of some kind, which lie over the model's input. */
#pragma once

#include "engine/media/frame.h"
#include "engine/tasks/decoder.h"

/* Sets the decoder's planes from [N,C,H,W], [N,H,W,C] or [N,H,W], if @port is one of these. */
gboolean clika_planes_fit (ClikaDecoder *decoder, const ClikaPort *port);

/* The item's part of the output in @slot, which has those planes, over the input's pixels. */
ClikaMap clika_planes_view (const ClikaDecoding *decoding, guint slot);
/* A map of dense bytes, in no place yet. */
ClikaMap clika_planes_wrap (ClikaMapKind kind, const guint8 *cells, int width, int height);
/* Lays @map over the whole input. */
void clika_planes_spread (const ClikaDecoding *decoding, ClikaMap *map);

/* Where the frame lies among the cells of @map, which is over the input. */
ClikaBox clika_planes_find_frame (const ClikaDecoding *decoding, const ClikaMap *map);
