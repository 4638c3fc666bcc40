/* A view is what a kernel sees of a tensor: concrete sizes and strides over memory that someone
 * else owns. */
#pragma once

#include <clika/tensor.h>

#include "kernels/common/image.h"

typedef struct {
  gpointer data;
  ClikaType type; /* CLIKA_TYPE_NONE for an optional operand that is absent */
  guint rank;
  gint64 shape[CLIKA_MAX_RANK];
  gint64 strides[CLIKA_MAX_RANK]; /* in elements; may be 0 or negative */
} ClikaView;

ClikaView clika_view_of_tensor (const ClikaTensor *tensor);
gint64 clika_view_count (const ClikaView *view);

/* @view as NumPy would broadcast it to the shape of @target: repeated axes get stride 0. */
ClikaView clika_view_broadcast (const ClikaView *view, const ClikaView *target);
/* The same with no copy. */
void clika_view_set_broadcast (ClikaView *result, const ClikaView *view, const ClikaView *target);

/* @length positions of @view along @axis, from @start. */
ClikaView clika_view_narrow (ClikaView view, guint axis, gint64 start, gint64 length);
/* One position along @axis, without that axis. */
ClikaView clika_view_pick (ClikaView view, guint axis, gint64 position);

/* A view of shape [N,C,H,W], or [N,C,W] with a height of 1, as an image. */
ClikaImage clika_view_to_image (const ClikaView *view);

/* Rewrites @n_views views of one shape so that walking them in row-major order follows the first
 * one's memory, in as few axes as all their strides allow. At least one axis remains. */
void clika_views_simplify (ClikaView *views, guint n_views);

/* Steps @index to the next position in row-major order. Returns FALSE after the last. */
gboolean clika_index_next (gint64 *index, const gint64 *shape, guint rank);

/* The address of the element at @index. */
gpointer clika_view_at (const ClikaView *view, const gint64 *index);

/* The plain strided copy between views of one shape and type. */
void clika_view_copy (const ClikaView *to, const ClikaView *from);
