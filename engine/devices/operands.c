#include "engine/devices/operands.h"

#include "engine/operators/convolution.h"
#include "engine/operators/pad.h"
#include "engine/operators/plain.h"
#include "engine/operators/resize.h"

ClikaConvWeights
clika_convolution_get_weights (const ClikaCall *call, gboolean transposed)
{
  const ClikaView *weights = &call->inputs[CLIKA_CONV_WEIGHTS];
  gint64 groups = ((const ClikaConvParams *) call->params)->groups;
  gint64 n_taps = clika_view_product (weights, 2, weights->rank),
         outer = weights->shape[1] * n_taps;

  return (ClikaConvWeights){
      .data = weights->data,
      .group_stride = weights->shape[0] / groups * outer,
      .output_stride = transposed ? n_taps : outer,
      .input_stride = transposed ? outer : n_taps,
      .y_stride = weights->shape[weights->rank - 1],
      .x_stride = 1,
  };
}

void
clika_resize_fill_taps (ClikaResizeTaps *taps, const ClikaCall *call, guint axis)
{
  const ClikaResizeParams *params = call->params;
  gint64 input_size = call->inputs[0].shape[axis], output_size = call->outputs[0].shape[axis];

  for (gint64 i = 0; i < output_size; i++) {
    double source = params->interpolation == CLIKA_INTERPOLATION_LINEAR
                        ? clika_resize_source (params, axis, input_size, output_size, i)
                        : (double) clika_resize_nearest (params, axis, input_size, output_size, i);

    source = source > 0 ? MIN (source, (double) input_size - 1) : 0;
    taps[i].first = (ptrdiff_t) source;
    taps[i].weight = (float) (source - (double) taps[i].first);
    taps[i].second = taps[i].first + (taps[i].weight > 0);
  }
}

void
clika_views_make_rows (ClikaView *views, guint n_views, guint axis, guint end_axis)
{
  gint64 length = clika_view_product (&views[0], axis, end_axis);
  gint64 steps[CLIKA_MAX_ROW_VIEWS] = {0};

  for (guint i = 0; i < n_views; i++)
    for (guint inner = axis; inner < end_axis; inner++) {
      steps[i] = views[i].shape[inner] > 1 ? views[i].strides[inner] : steps[i];
      views[i].shape[inner] = 1;
    }
  clika_views_simplify (views, n_views);
  for (guint i = 0; i < n_views; i++) {
    views[i].shape[views[i].rank] = length;
    views[i].strides[views[i].rank++] = steps[i];
  }
}

static ClikaView
narrow (ClikaView view, guint axis, gint64 start, gint64 end)
{
  return clika_view_narrow (view, axis, start, end - start);
}

/* Fills the two borders of each axis in turn, and copies the input into what is left. */
void
clika_pad_by_copying (const ClikaCall *call, const ClikaView *fill, ClikaCopyFunc copy)
{
  const ClikaPadParams *params = call->params;
  ClikaView input = call->inputs[0], rest = call->outputs[0];

  for (guint axis = 0; axis < rest.rank; axis++) {
    gint64 begin = clika_dim_evaluate (params->begin[axis], call->dim_values);
    gint64 size = rest.shape[axis], start = CLAMP (begin, 0, size);
    gint64 end = begin >= size ? size : CLAMP (begin + input.shape[axis], start, size);
    ClikaView before = narrow (rest, axis, 0, start), after = narrow (rest, axis, end, size);

    if (start > 0)
      copy (call, &before, fill);
    if (end < size)
      copy (call, &after, fill);
    if (start == end)
      return;
    rest = narrow (rest, axis, start, end);
    input = narrow (input, axis, start - begin, end - begin);
  }
  copy (call, &rest, &input);
}

/* Fills positions @start to @end - 1 of @axis from the others. Sources that are evenly spaced make
 * one copy. */
static void
fill_border (const ClikaCall *call, const ClikaView *view, guint axis, gint64 start, gint64 end,
             ClikaCopyFunc copy)
{
  const ClikaPadParams *params = call->params;
  gint64 shift = clika_dim_evaluate (params->begin[axis], call->dim_values),
         first = -MIN (shift, 0);
  gint64 last = call->inputs->shape[axis] - 1 +
                MIN (clika_dim_evaluate (params->end[axis], call->dim_values), 0);

  for (gint64 length; start < end; start += length) {
    gint64 source = clika_pad_find_source (call, axis, start);
    gint64 step = clika_pad_find_source (call, axis, start + 1) - source;
    /* A run ends where its source reaches an end of the input. */
    gint64 room = step == 1 ? last - source : step == -1 ? source - first : 0;

    length = step == 0 ? end - start : MIN (end - start, room + 1);

    ClikaView to = narrow (*view, axis, start, start + length);
    ClikaView from = narrow (*view, axis, source + shift, source + shift + length);
    from.strides[axis] *= step;
    copy (call, &to, &from);
  }
}

/* Copies the input, and then grows the result along each axis in turn. */
void
clika_pad_from_inside (const ClikaCall *call, ClikaCopyFunc copy)
{
  const ClikaPadParams *params = call->params;
  const ClikaView *output = &call->outputs[0];
  ClikaView input = call->inputs[0], done = *output;
  gint64 begins[CLIKA_MAX_RANK] = {0};

  if (clika_view_count (output) == 0)
    return;
  for (guint axis = 0; axis < output->rank; axis++) {
    gint64 begin = begins[axis] = clika_dim_evaluate (params->begin[axis], call->dim_values);
    gint64 start = MAX (begin, 0), end = MIN (begin + input.shape[axis], output->shape[axis]);

    done = narrow (done, axis, start, end);
    input = narrow (input, axis, start - begin, end - begin);
  }
  copy (call, &done, &input);

  for (guint axis = 0; axis < output->rank; axis++) {
    gint64 start = MAX (begins[axis], 0), kept = done.shape[axis];

    done = narrow (done, axis, -start, output->shape[axis] - start);
    fill_border (call, &done, axis, 0, start, copy);
    fill_border (call, &done, axis, start + kept, output->shape[axis], copy);
  }
}
