/* clika.FrameToInput: pictures to a model's input. Input 0 is uint8 [N, sizeof
 * (ClikaFrameSampling)], and the attributes are "width", "height", "channels" and
 * "channels_last". */
#include "engine/operators/frame.h"

#include "engine/operators/rule.h"
#include "kernels/common/frame-sampling.h"

ClikaImage
clika_frame_output_image (const ClikaCall *call)
{
  const ClikaFrameParams *params = call->params;
  const ClikaView *output = &call->outputs[0];

  if (!params->channels_last)
    return clika_view_to_image (output);
  return (ClikaImage){output->data,       output->shape[0],   output->shape[1],
                      output->shape[2],   output->shape[3],   output->strides[0],
                      output->strides[1], output->strides[2], output->strides[3]};
}

static gboolean
infer_frame_to_input (ClikaNode *node, GError **error)
{
  ClikaFrameParams *params = node->params;
  const ClikaValue *samplings = node->inputs[0];
  ClikaDim width = clika_dim (clika_attribute_int (node, "width", 0));
  ClikaDim height = clika_dim (clika_attribute_int (node, "height", 0));
  ClikaDim channels = clika_dim (clika_attribute_int (node, "channels", 3));
  ClikaDim batch = samplings->shape.dims[0];

  if (samplings->type != CLIKA_TYPE_UINT8 || samplings->shape.rank != 2 ||
      !clika_dim_equal (samplings->shape.dims[1], clika_dim (sizeof (ClikaFrameSampling))))
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "the input is not a list of frames");
  if (channels.hint != 1 && channels.hint != 3)
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "a picture has 1 or 3 channels, not %" G_GINT64_FORMAT, channels.hint);

  params->channels_last = clika_attribute_int (node, "channels_last", 0) != 0;
  node->outputs[0]->type = CLIKA_TYPE_FLOAT32;
  node->outputs[0]->shape = params->channels_last
                                ? (ClikaShape){4, {batch, height, width, channels}}
                                : (ClikaShape){4, {batch, channels, height, width}};
  return TRUE;
}

static double
interpolate (const ClikaFrameSampling *sampling, const ClikaFrameComponent *component, ptrdiff_t x,
             ptrdiff_t y)
{
  ClikaFrameTaps across = clika_frame_axis_taps (&component->x, x);
  ClikaFrameTaps down = clika_frame_axis_taps (&component->y, y);
  double rows[2];

  for (int i = 0; i < 2; i++) {
    ptrdiff_t row = i ? down.second : down.first;

    rows[i] =
        clika_frame_read_sample (sampling, component, across.first, row) * (1.0 - across.weight) +
        clika_frame_read_sample (sampling, component, across.second, row) * (double) across.weight;
  }
  return rows[0] * (1.0 - down.weight) + rows[1] * down.weight;
}

/* @x and @y count from the corner of the destination rectangle. */
static float
compute_element (const ClikaFrameSampling *sampling, ptrdiff_t channel, ptrdiff_t x, ptrdiff_t y)
{
  double value = sampling->offset[channel];

  if (x < 0 || y < 0 || x >= sampling->width || y >= sampling->height)
    return sampling->fill[channel];
  for (int i = 0; i < sampling->n_components; i++)
    value += sampling->matrix[channel][i] * interpolate (sampling, &sampling->components[i], x, y);
  return (float) (CLAMP (value, 0, 255) * sampling->gain[channel] + sampling->bias[channel]);
}

static gboolean
run_frame_to_input (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const ClikaFrameSampling *samplings = call->inputs[0].data;
  ClikaImage image = clika_frame_output_image (call);
  float *output = image.data;

  for (ptrdiff_t n = 0; n < image.batch; n++)
    for (ptrdiff_t y = 0; y < image.height; y++)
      for (ptrdiff_t x = 0; x < image.width; x++)
        for (ptrdiff_t c = 0; c < image.channels; c++)
          output[n * image.batch_stride + y * image.row_stride + x * image.pixel_stride +
                 c * image.channel_stride] =
              compute_element (&samplings[n], c, x - samplings[n].left, y - samplings[n].top);
  return TRUE;
}

const ClikaOperator clika_frame_operators[] = {
    {CLIKA_SCHEMA ("clika.FrameToInput", 1, 1, 1), .tags = CLIKA_OPERATOR_INTERNAL,
     .params_size = sizeof (ClikaFrameParams), .infer = infer_frame_to_input,
     .reference = run_frame_to_input},
    {0},
};
