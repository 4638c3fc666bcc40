/* What the operators that read or write at indices share. */
#pragma once

#include "engine/graph/call.h"
#include "engine/graph/graph.h"

/* Counts a negative @index from the end, and fails on one that is out of range. */
gboolean clika_index_resolve (gint64 *index, gint64 size, GError **error);

/* Checks the indices of GatherElements or ScatterElements, and reads the axis. */
gboolean clika_rule_element_indices (ClikaNode *node, guint *axis, GError **error);

/* The offset in input 0 that element @at of those indices points at. */
gboolean clika_index_find_element (const ClikaCall *call, guint axis, const gint64 *at,
                                   gint64 *offset, GError **error);

/* In GatherND and ScatterND, each row of the indices is a position in @depth axes of the data,
 * after the batch's. */
typedef struct {
  guint batch_rank, depth;
} ClikaTuples;

/* Also finds the shape of all the slices that the indices point at. */
gboolean clika_rule_tuples (const ClikaNode *node, gint64 batch_rank, ClikaTuples *tuples,
                            ClikaShape *shape, GError **error);

/* Gets the number of a slice of @length elements, in the data and among all slices. */
typedef void (*ClikaSliceFunc) (const ClikaCall *call, gint64 in_data, gint64 in_slices,
                                gint64 length);

gboolean clika_tuples_visit (const ClikaCall *call, const ClikaTuples *tuples, ClikaSliceFunc visit,
                             GError **error);

/* clika.Progression is a Gather whose indices, of rank @rank, start at @start and grow by a step
 * along each of their axes. */
typedef struct {
  guint axis, rank;
  gint64 start, steps[CLIKA_MAX_RANK];
} ClikaProgressionParams;

/* In the order of the attribute's choices. */
typedef enum {
  CLIKA_SCATTER_REPLACE,
  CLIKA_SCATTER_ADD,
  CLIKA_SCATTER_MULTIPLY,
  CLIKA_SCATTER_MAXIMUM,
  CLIKA_SCATTER_MINIMUM,
  CLIKA_SCATTER_MEAN,
} ClikaScatterReduction;

typedef struct {
  guint reduction;
  guint axis;
  ClikaTuples tuples;
} ClikaScatterParams;
