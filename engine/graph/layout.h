/* Arithmetic on layouts: what makes Transpose, Slice, Split and most reshapes cost nothing. */
#pragma once

#include "engine/core/view.h"
#include "engine/graph/graph.h"

/* Strides with no gaps, with the axes in @order from the outermost in; NULL is row-major. */
void clika_layout_make_compact (ClikaLayout *layout, const ClikaShape *shape, const guint *order);

/* The axes of @value from the outermost in. */
void clika_layout_get_order (const ClikaValue *value, guint *order);

gboolean clika_layout_is_dense (const ClikaValue *value);
/* Whether neighbours along @axis are neighbours in memory. */
gboolean clika_layout_is_unit_axis (const ClikaValue *value, guint axis);

/* Changes @layout from shape @from to shape @to, unless the elements would have to move. */
gboolean clika_layout_reshape (ClikaLayout *layout, const ClikaShape *from, const ClikaShape *to);

/* @value under its layout, with no data. @dim_values is as for clika_dim_evaluate(). */
ClikaView clika_value_to_view (const ClikaValue *value, const gint64 *dim_values);
