#include "engine/graph/layout.h"

static gboolean
is_one (ClikaDim dim)
{
  return clika_dim_equal (dim, clika_dim (1));
}

void
clika_layout_make_compact (ClikaLayout *layout, const ClikaShape *shape, const guint *order)
{
  ClikaDim stride = clika_dim (1);

  layout->offset = clika_dim (0);
  for (guint i = shape->rank; i-- > 0;) {
    guint axis = order ? order[i] : i;
    layout->strides[axis] = stride;
    stride = clika_dim_mul (stride, shape->dims[axis]);
  }
}

void
clika_layout_get_order (const ClikaValue *value, guint *order)
{
  guint64 distance[CLIKA_MAX_RANK];

  for (guint axis = 0; axis < value->shape.rank; axis++) {
    gint64 stride = value->layout.strides[axis].hint;
    /* An axis that does not move through memory may be anywhere; outermost is the safe place. */
    distance[axis] =
        stride == 0 || value->shape.dims[axis].hint == 1 ? G_MAXUINT64 : (guint64) ABS (stride);
    guint at = axis;
    for (; at > 0 && distance[order[at - 1]] < distance[axis]; at--)
      order[at] = order[at - 1];
    order[at] = axis;
  }
}

gboolean
clika_layout_is_dense (const ClikaValue *value)
{
  ClikaLayout dense;

  clika_layout_make_compact (&dense, &value->shape, NULL);
  /* From the innermost axis out, so that a guard asks about the batch only if that decides. */
  for (guint axis = value->shape.rank; axis-- > 0;)
    if (!clika_dim_equal (value->layout.strides[axis], dense.strides[axis]) &&
        !is_one (value->shape.dims[axis]))
      return FALSE;
  return TRUE;
}

gboolean
clika_layout_is_unit_axis (const ClikaValue *value, guint axis)
{
  return axis >= value->shape.rank || is_one (value->layout.strides[axis]) ||
         is_one (value->shape.dims[axis]);
}

/* Works from the innermost axis out. Each run of old axes that is contiguous in memory must be
 * spent exactly by a run of new axes. Outer axes that stay as they are keep their strides, so that
 * no guard asks whether the batch is 1. */
gboolean
clika_layout_reshape (ClikaLayout *layout, const ClikaShape *from, const ClikaShape *to)
{
  ClikaLayout result = *layout;
  guint old_axis = from->rank, new_axis = to->rank;

  if (clika_dim_equal (clika_shape_product (from, 0, from->rank), clika_dim (0))) {
    clika_layout_make_compact (layout, to, NULL);
    return TRUE;
  }

  guint kept = 0;
  while (kept < MIN (old_axis, new_axis) && clika_dim_same (from->dims[kept], to->dims[kept]))
    kept++;

  ClikaDim stride = clika_dim (1);
  while (old_axis > kept) {
    old_axis--;
    if (is_one (from->dims[old_axis]))
      continue;

    ClikaDim unit = layout->strides[old_axis], run = from->dims[old_axis], spent = clika_dim (1);
    while (!clika_dim_equal (spent, run)) {
      if (clika_dim_less (spent, run)) {
        result.strides[--new_axis] = clika_dim_mul (unit, spent);
        spent = clika_dim_mul (spent, to->dims[new_axis]);
      } else if (!is_one (from->dims[--old_axis])) {
        if (!clika_dim_equal (layout->strides[old_axis], clika_dim_mul (unit, run)))
          return FALSE;
        run = clika_dim_mul (run, from->dims[old_axis]);
      }
    }
    stride = clika_dim_mul (unit, run);
  }
  while (new_axis > kept)
    result.strides[--new_axis] = stride;
  *layout = result;
  return TRUE;
}

ClikaView
clika_value_to_view (const ClikaValue *value, const gint64 *dim_values)
{
  ClikaView view = {.type = value->narrowed ? value->narrowed : value->type,
                    .rank = value->shape.rank};

  for (guint axis = 0; axis < view.rank; axis++) {
    view.shape[axis] = clika_dim_evaluate (value->shape.dims[axis], dim_values);
    view.strides[axis] = clika_dim_evaluate (value->layout.strides[axis], dim_values);
  }
  return view;
}
