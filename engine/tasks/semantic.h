/* Maps of classes, and mattes. */
#pragma once

#include "engine/tasks/decoder.h"

/* Adds @map, of dense bytes, through @affine, and a class for each wanted one that occurs within
 * the frame, largest first. Its score is its share of the cells there. */
void clika_semantic_add (ClikaResults *results, const ClikaDecoder *decoder, const ClikaMap *map,
                         const ClikaAffine *affine);
