/* What results say is in front: by a matte, by a map of classes, or by their objects. */
#pragma once

#include <clika/results.h>

/* One byte for each pixel of the results' frame. */
typedef struct {
  guint8 *first;
  int width, height;
  gsize stride;
} ClikaCoverage;

/* From @map or, if that is NULL, from the objects' masks and the boxes of those that have none. */
void clika_foreground_sample (const ClikaResults *results, const ClikaMap *map,
                              ClikaCoverage coverage);

/* From a map of classes: the entry of @table for each pixel's class. */
void clika_classes_sample (const ClikaMap *map, const guint8 table[256], ClikaCoverage coverage);
