/* What results say is in front: by a matte, by a map of classes, or by their objects. */
#pragma once

#include <clika/results.h>

/* Fills @coverage, one byte for each pixel of the results' frame, from @map or, if that is NULL,
 * from the objects' masks and the boxes of those that have none. */
void clika_foreground_sample (const ClikaResults *results, const ClikaMap *map, guint8 *coverage,
                              gsize stride);
