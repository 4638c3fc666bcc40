/* Some stems slice a picture into the phases of a coarser grid, stack those as channels and then
 * convolve. That is one convolution with a larger kernel and stride on the picture itself. */
#include "engine/operators/convolution.h"
#include "engine/operators/join.h"
#include "engine/operators/slice.h"
#include "engine/passes/rewrite.h"

#define MAX_PHASES 16

/* Every step-th pixel of a picture, from a start. */
typedef struct {
  ClikaValue *picture;
  gint64 start[2], step[2];
} Phase;

/* Looks through the Slices, one for both axes or one for each, that gave @value. */
static gboolean
match_phase (ClikaValue *value, Phase *phase)
{
  *phase = (Phase){value, .step = {1, 1}};
  for (guint n = 0; n < 2 && clika_node_is (phase->picture->producer, "Slice"); n++) {
    const ClikaNode *slice = phase->picture->producer;
    const ClikaSliceParams *params = slice->params;
    for (guint axis = 0; axis < 4; axis++)
      if (params->step[axis] < 1 || params->step[axis] > (axis < 2 ? 1 : MAX_PHASES))
        return FALSE;
    for (guint i = 0; i < 2; i++) {
      phase->start[i] =
          clika_dim_fix (params->start[i + 2]) + phase->start[i] * params->step[i + 2];
      phase->step[i] *= params->step[i + 2];
    }
    phase->picture = slice->inputs[0];
  }

  ClikaShape whole = value->shape;
  for (guint i = 0; i < 2; i++)
    whole.dims[i + 2] = clika_dim_mul (whole.dims[i + 2], clika_dim (phase->step[i]));
  return clika_shape_equal (&whole, &phase->picture->shape) && phase->start[0] < phase->step[0] &&
         phase->start[1] < phase->step[1];
}

/* Whether the Concat's inputs are all phases of one picture, each of them once. */
static gboolean
match_phases (const ClikaNode *concat, Phase *phases)
{
  guint seen = 0;

  if (concat->n_inputs > MAX_PHASES || ((const ClikaAxisParams *) concat->params)->axis != 1)
    return FALSE;
  for (guint i = 0; i < concat->n_inputs; i++) {
    Phase *phase = &phases[i];
    if (!match_phase (concat->inputs[i], phase) || phase->picture != phases[0].picture ||
        phase->step[0] != phases[0].step[0] || phase->step[0] * phase->step[1] != concat->n_inputs)
      return FALSE;
    seen |= 1U << (phase->start[0] * phase->step[1] + phase->start[1]);
  }
  return seen == (1U << concat->n_inputs) - 1;
}

static ClikaValue *
interleave_weights (ClikaGraph *graph, const ClikaValue *weights, const Phase *phases,
                    guint n_phases, GError **error)
{
  ClikaView from = clika_view_of_tensor (weights->constant);
  const gint64 *step = phases[0].step;
  gint64 shape[] = {from.shape[0], from.shape[1] / n_phases, from.shape[2] * step[0],
                    from.shape[3] * step[1]};
  float *elements;
  ClikaValue *result = clika_graph_add_floats (graph, weights->name, 4, shape, &elements, error);
  if (!result)
    return NULL;

  from.shape[1] = shape[1];
  for (guint i = 0; i < n_phases; i++) {
    ClikaView to = clika_view_of_tensor (result->constant);
    to.data = elements + phases[i].start[0] * shape[3] + phases[i].start[1];
    for (guint axis = 2; axis < 4; axis++) {
      to.shape[axis] = from.shape[axis];
      to.strides[axis] *= step[axis - 2];
    }
    clika_view_copy (&to, &from);
    from.data = (float *) from.data + shape[1] * from.strides[1];
  }
  return result;
}

gboolean
clika_rewrite_space_to_depth (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  if (!clika_node_is (node, "Conv"))
    return TRUE;

  ClikaConvParams *params = node->params;
  ClikaWindow *window = &params->window;
  const ClikaNode *concat = clika_match_private (node->inputs[CLIKA_CONV_INPUT], "Concat");
  const ClikaValue *weights = node->inputs[CLIKA_CONV_WEIGHTS];
  Phase phases[MAX_PHASES] = {0};
  if (!concat || !weights->constant || weights->type != CLIKA_TYPE_FLOAT32 || window->rank != 2 ||
      params->groups != 1 || window->dilation[0] != 1 || window->dilation[1] != 1 ||
      !match_phases (concat, phases))
    return TRUE;

  ClikaValue *interleaved = interleave_weights (graph, weights, phases, concat->n_inputs, error);
  if (!interleaved)
    return FALSE;
  for (guint i = 0; i < 2; i++) {
    gint64 step = phases[0].step[i];
    window->kernel[i] *= step;
    window->stride[i] *= step;
    window->pad_begin[i] = clika_dim_mul (window->pad_begin[i], clika_dim (step));
    window->pad_end[i] = clika_dim_mul (window->pad_end[i], clika_dim (step));
  }
  clika_node_set_input (node, CLIKA_CONV_WEIGHTS, interleaved);
  clika_node_set_input (node, CLIKA_CONV_INPUT, phases[0].picture);
  return TRUE;
}
