#include "engine/core/view.h"

#include <string.h>

#include "engine/core/tensor-parts.h"

ClikaView
clika_view_of_tensor (const ClikaTensor *tensor)
{
  ClikaView view = {.data = clika_tensor_get_data (tensor)};

  view.type = tensor->type;
  view.rank = tensor->rank;
  for (guint axis = 0; axis < view.rank; axis++) {
    view.shape[axis] = tensor->shape[axis];
    view.strides[axis] = tensor->strides[axis];
  }
  return view;
}

gint64
clika_view_count (const ClikaView *view)
{
  gint64 count = 1;
  for (guint axis = 0; axis < view->rank; axis++)
    count *= view->shape[axis];
  return count;
}

void
clika_view_set_broadcast (ClikaView *result, const ClikaView *view, const ClikaView *target)
{
  guint added = target->rank - view->rank;

  result->data = view->data;
  result->type = view->type;
  result->rank = target->rank;
  for (guint axis = 0; axis < target->rank; axis++) {
    result->shape[axis] = target->shape[axis];
    result->strides[axis] =
        axis >= added && view->shape[axis - added] != 1 ? view->strides[axis - added] : 0;
  }
}

ClikaView
clika_view_broadcast (const ClikaView *view, const ClikaView *target)
{
  ClikaView result = {0};

  clika_view_set_broadcast (&result, view, target);
  return result;
}

ClikaImage
clika_view_to_image (const ClikaView *view)
{
  guint last = view->rank - 1;
  ClikaImage image = {
      .data = view->data,
      .batch = view->shape[0],
      .channels = view->shape[1],
      .height = view->rank == 4 ? view->shape[2] : 1,
      .width = view->shape[last],
      .batch_stride = view->strides[0],
      .channel_stride = view->shape[1] == 1 ? 1 : view->strides[1],
      .row_stride = view->strides[2],
      .pixel_stride = view->strides[last],
  };

  /* The stride of an axis of size 1 is arbitrary. Kernels find runs of pixels when it continues
   * the others. */
  if (image.width == 1)
    image.pixel_stride = image.height == 1 ? image.channels : image.row_stride;
  if (image.height == 1)
    image.row_stride = image.width * image.pixel_stride;
  if (image.batch == 1)
    image.batch_stride = image.height * image.row_stride;
  return image;
}

void
clika_views_simplify (ClikaView *views, guint n_views)
{
  guint order[CLIKA_MAX_RANK], n_axes = 0;

  for (guint axis = 0; axis < views[0].rank; axis++) {
    if (views[0].shape[axis] == 1)
      continue;
    guint at = n_axes++;
    for (; at > 0 && ABS (views[0].strides[order[at - 1]]) < ABS (views[0].strides[axis]); at--)
      order[at] = order[at - 1];
    order[at] = axis;
  }

  gboolean continues[CLIKA_MAX_RANK] = {FALSE};
  for (guint i = 1; i < n_axes; i++) {
    continues[i] = TRUE;
    for (const ClikaView *view = views; view < views + n_views; view++)
      if (view->strides[order[i - 1]] != view->strides[order[i]] * view->shape[order[i]])
        continues[i] = FALSE;
  }

  for (ClikaView *view = views; view < views + n_views; view++) {
    gint64 shape[CLIKA_MAX_RANK], strides[CLIKA_MAX_RANK];

    for (guint i = 0; i < n_axes; i++) {
      shape[i] = view->shape[order[i]];
      strides[i] = view->strides[order[i]];
    }
    view->rank = 0;
    view->shape[0] = view->strides[0] = 1;
    for (guint i = 0; i < n_axes; i++) {
      if (!continues[i])
        view->shape[view->rank++] = 1;
      view->shape[view->rank - 1] *= shape[i];
      view->strides[view->rank - 1] = strides[i];
    }
    view->rank = MAX (view->rank, 1);
  }
}

gboolean
clika_index_next (gint64 *index, const gint64 *shape, guint rank)
{
  for (guint axis = rank; axis-- > 0;) {
    if (++index[axis] < shape[axis])
      return TRUE;
    index[axis] = 0;
  }
  return FALSE;
}

gpointer
clika_view_at (const ClikaView *view, const gint64 *index)
{
  gint64 offset = 0;
  for (guint axis = 0; axis < view->rank; axis++)
    offset += index[axis] * view->strides[axis];
  return (char *) view->data + offset * (gint64) clika_type_size (view->type);
}

void
clika_view_copy (const ClikaView *to, const ClikaView *from)
{
  ClikaView views[] = {*to, *from};
  gint64 index[CLIKA_MAX_RANK] = {0};
  gint64 size = (gint64) clika_type_size (to->type);

  if (clika_view_count (to) == 0)
    return;
  clika_views_simplify (views, 2);

  guint last = views[0].rank - 1;
  gint64 length = views[0].shape[last];
  gint64 to_step = views[0].strides[last] * size, from_step = views[1].strides[last] * size;
  do {
    char *out = clika_view_at (&views[0], index);
    const char *in = clika_view_at (&views[1], index);
    if (to_step == size && from_step == size)
      memcpy (out, in, length * size);
    else
      for (gint64 i = 0; i < length; i++)
        memcpy (out + i * to_step, in + i * from_step, size);
  } while (clika_index_next (index, views[0].shape, last));
}

ClikaView
clika_view_narrow (ClikaView view, guint axis, gint64 start, gint64 length)
{
  /* An empty part may start outside the memory. */
  if (length > 0)
    view.data =
        (char *) view.data + start * view.strides[axis] * (gint64) clika_type_size (view.type);
  view.shape[axis] = length;
  return view;
}

ClikaView
clika_view_pick (ClikaView view, guint axis, gint64 position)
{
  view = clika_view_narrow (view, axis, position, 1);
  for (view.rank--; axis < view.rank; axis++) {
    view.shape[axis] = view.shape[axis + 1];
    view.strides[axis] = view.strides[axis + 1];
  }
  return view;
}
