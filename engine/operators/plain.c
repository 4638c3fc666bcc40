#include <math.h>

#include "engine/core/error.h"
#include "engine/operators/plain.h"

gint64
clika_view_product (const ClikaView *view, guint from, guint to)
{
  /* Unsigned, since the other axes of an empty tensor may be of any size. */
  guint64 product = 1;

  for (guint axis = from; axis < to; axis++)
    product *= view->shape[axis];
  return (gint64) product;
}

gboolean
clika_check_sequence_length (gint64 length, gint64 longest, GError **error)
{
  return (length >= 0 && length <= longest) ||
         CLIKA_FAIL (error, INVALID_ARGUMENT,
                     "a sequence has the length %" G_GINT64_FORMAT
                     ", which must be from 0 to %" G_GINT64_FORMAT,
                     length, longest);
}

#define ORDER_OF(a, b) \
  ((a) < (b) ? CLIKA_ORDER_LESS : (a) > (b) ? CLIKA_ORDER_GREATER : CLIKA_ORDER_EQUAL)

ClikaOrder
clika_compare (const ClikaView *a, gint64 a_offset, const ClikaView *b, gint64 b_offset)
{
  if (clika_type_is_float (a->type)) {
    double x = clika_get_float (a, a_offset), y = clika_get_float (b, b_offset);

    if (isunordered (x, y))
      return isnan (x) ? CLIKA_ORDER_FIRST_NAN : CLIKA_ORDER_SECOND_NAN;
    return ORDER_OF (x, y);
  }

  gint64 x = clika_get_int (a, a_offset), y = clika_get_int (b, b_offset);
  return a->type == CLIKA_TYPE_UINT64 ? ORDER_OF ((guint64) x, (guint64) y) : ORDER_OF (x, y);
}

ClikaOrder
clika_rank (const ClikaView *view, gint64 a, gint64 b)
{
  ClikaOrder order = clika_compare (view, a, view, b);

  if (order == CLIKA_ORDER_FIRST_NAN)
    return isnan (clika_get_float (view, b)) ? CLIKA_ORDER_EQUAL : CLIKA_ORDER_GREATER;
  return order == CLIKA_ORDER_SECOND_NAN ? CLIKA_ORDER_LESS : order;
}

void
clika_set_limit (const ClikaView *view, gint64 offset, ClikaOrder side)
{
  gboolean least = side == CLIKA_ORDER_LESS;

  if (clika_type_is_float (view->type)) {
    clika_set_float (view, offset, least ? -INFINITY : INFINITY);
    return;
  }

  /* All bits set is the greatest of an unsigned type, and -1 in a signed one. */
  clika_set_int (view, offset, -1);
  guint64 sign_bit = (guint64) 1 << (8 * clika_type_size (view->type) - 1);
  if (clika_get_float (view, offset) < 0)
    clika_set_int (view, offset, (gint64) (least ? sign_bit : sign_bit - 1));
  else if (least)
    clika_set_int (view, offset, 0);
}

ClikaLanes
clika_view_lanes (const ClikaView *view, guint from, guint to)
{
  gint64 step = clika_view_product (view, to, view->rank);

  return (ClikaLanes){clika_view_product (view, 0, from) * step,
                      clika_view_product (view, from, to), step};
}

void
clika_accumulate (double *sums, gint64 sum_step, double factor, const ClikaView *view,
                  gint64 offset, gint64 step, gint64 count)
{
  const float *floats = view->data;

  /* Whole networks pass through here, so float32 has a loop that the compiler can vectorise. */
  if (view->type == CLIKA_TYPE_FLOAT32 && sum_step == 1)
    for (gint64 i = 0; i < count; i++)
      sums[i] += factor * floats[offset + i * step];
  else
    for (gint64 i = 0; i < count; i++)
      sums[i * sum_step] += factor * clika_get_float (view, offset + i * step);
}
