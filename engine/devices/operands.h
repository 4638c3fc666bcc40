/* Arranging a call's operands as the kernels of every device want them. */
#pragma once

#include "engine/graph/call.h"
#include "kernels/common/resize-taps.h"
#include "kernels/common/weights.h"

#define CLIKA_MAX_ROW_VIEWS 2

/* Simplifies views of one shape, and makes axes @axis to @end_axis - 1 their last one. Several
 * axes must be dense among themselves. */
void clika_views_make_rows (ClikaView *views, guint n_views, guint axis, guint end_axis);

/* Of a convolution in one or two dimensions, whose weights are dense. */
ClikaConvWeights clika_convolution_get_weights (const ClikaCall *call, gboolean transposed);

/* One entry for each position along an axis of a Resize's output. */
void clika_resize_fill_taps (ClikaResizeTaps *taps, const ClikaCall *call, guint axis);

/* @from broadcasts to @to, which may be empty. */
typedef void (*ClikaCopyFunc) (const ClikaCall *call, const ClikaView *to, const ClikaView *from);

/* Runs a Pad whose constant is the scalar @fill. */
void clika_pad_by_copying (const ClikaCall *call, const ClikaView *fill, ClikaCopyFunc copy);

/* Runs a Pad of any other mode. */
void clika_pad_from_inside (const ClikaCall *call, ClikaCopyFunc copy);
