/* What the reference kernels share. Their operands are dense and row-major. */
#pragma once

#include <string.h>

#include "engine/core/element.h"
#include "engine/graph/call.h"

/* A position in a tensor, as a count of elements and along each axis. */
typedef struct {
  gint64 flat, count;
  gint64 index[CLIKA_MAX_RANK];
} ClikaCursor;

/* Runs the next statement with the ClikaCursor @at on each position of @view. */
#define CLIKA_FOR_EACH(at, view)                                                    \
  for (ClikaCursor at = {.count = clika_view_count (view)}; (at).flat < (at).count; \
       (at).flat++, clika_index_next ((at).index, (view)->shape, (view)->rank))

/* NULL when the call does not have that output. */
static inline const ClikaView *
clika_call_output (const ClikaCall *call, guint index)
{
  return index < call->n_outputs && call->outputs[index].type ? &call->outputs[index] : NULL;
}

/* The offset of the element of @view that broadcasts to @index, a position of rank @rank. */
static inline gint64
clika_broadcast_offset (const ClikaView *view, const gint64 *index, guint rank)
{
  gint64 offset = 0;

  for (guint axis = 0; axis < view->rank; axis++)
    if (view->shape[axis] != 1)
      offset += index[rank - view->rank + axis] * view->strides[axis];
  return offset;
}

static inline double
clika_get_float (const ClikaView *view, gint64 offset)
{
  if (view->type == CLIKA_TYPE_FLOAT32)
    return ((const float *) view->data)[offset];
  return clika_element_get_float (view->type, view->data, offset);
}

static inline gint64
clika_get_int (const ClikaView *view, gint64 offset)
{
  if (view->type == CLIKA_TYPE_INT64)
    return ((const gint64 *) view->data)[offset];
  return clika_element_get_int (view->type, view->data, offset);
}

static inline void
clika_set_float (const ClikaView *view, gint64 offset, double value)
{
  if (view->type == CLIKA_TYPE_FLOAT32)
    ((float *) view->data)[offset] = (float) value;
  else
    clika_element_set_float (view->type, view->data, offset, value);
}

static inline void
clika_set_int (const ClikaView *view, gint64 offset, gint64 value)
{
  clika_element_set_int (view->type, view->data, offset, value);
}

/* Between views of one type, which may be the same. */
static inline void
clika_copy_elements (const ClikaView *to, gint64 to_offset, const ClikaView *from,
                     gint64 from_offset, gint64 count)
{
  gint64 size = (gint64) clika_type_size (to->type);

  if (count > 0)
    memmove ((char *) to->data + to_offset * size, (const char *) from->data + from_offset * size,
             count * size);
}

static inline void
clika_clear_elements (const ClikaView *view)
{
  memset (view->data, 0, clika_view_count (view) * clika_type_size (view->type));
}

/* The product of the sizes of axes @from to @to - 1. */
gint64 clika_view_product (const ClikaView *view, guint from, guint to);

/* Fails unless @length, of one sequence in a batch, is from 0 to @longest. */
gboolean clika_check_sequence_length (gint64 length, gint64 longest, GError **error);

/* Bits, so that a comparison is the set of those for which it holds. */
typedef enum {
  CLIKA_ORDER_LESS = 1 << 0,
  CLIKA_ORDER_EQUAL = 1 << 1,
  CLIKA_ORDER_GREATER = 1 << 2,
  CLIKA_ORDER_FIRST_NAN = 1 << 3,
  CLIKA_ORDER_SECOND_NAN = 1 << 4, /* and the first is not */
} ClikaOrder;

/* Compares two elements of one type exactly. */
ClikaOrder clika_compare (const ClikaView *a, gint64 a_offset, const ClikaView *b, gint64 b_offset);
/* The same as a total order, in which NaN is the greatest. */
ClikaOrder clika_rank (const ClikaView *view, gint64 a, gint64 b);

/* Sets an element to its type's least or greatest value, which for a float is infinite. */
void clika_set_limit (const ClikaView *view, gint64 offset, ClikaOrder side);

/* The runs of elements along some neighbouring axes: one for each position in the others. */
typedef struct {
  gint64 count, length, step;
} ClikaLanes;

/* The lanes along axes @from to @to - 1. */
ClikaLanes clika_view_lanes (const ClikaView *view, guint from, guint to);

/* The offset of element @position of lane @lane. */
static inline gint64
clika_lane_offset (const ClikaLanes *lanes, gint64 lane, gint64 position)
{
  return (lane / lanes->step * lanes->length + position) * lanes->step + lane % lanes->step;
}

/* Sums of products are kept in double, for this many neighbouring outputs at a time. */
#define CLIKA_SUMS_BLOCK 256

/* Adds @factor times @count elements of @view, from @offset and @step apart, to as many @sums,
 * @sum_step apart. */
void clika_accumulate (double *sums, gint64 sum_step, double factor, const ClikaView *view,
                       gint64 offset, gint64 step, gint64 count);
