/* The outline of a mask, as one polygon. */
#pragma once

#include "engine/tasks/decoder.h"

/* Gives @object the outline of its mask, whose cells are dense, within @clip, which is in cells.
 * Holes and further parts are joined to the rest by bridges of no width, so the polygon's area is
 * the mask's. */
void clika_outline_add (ClikaDecoding *decoding, const ClikaBox *clip, ClikaObject *object);
