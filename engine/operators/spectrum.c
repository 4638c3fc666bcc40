/* Fourier transforms. */
#include <complex.h>
#include <math.h>

#include "engine/operators/builder.h"
#include "engine/operators/plain.h"
#include "engine/operators/spectrum.h"

#define MAX_TRANSFORM (1 << 26)

static gboolean
infer_dft (ClikaNode *node, GError **error)
{
  ClikaDftParams *params = node->params;
  const ClikaValue *input = node->inputs[0];
  ClikaShape shape = input->shape;
  ClikaDim axis = clika_dim (clika_attribute_int (node, "axis", node->opset < 20 ? 1 : -2));

  if (!clika_rule_check_types (node, 0, 1, CLIKA_FLOATS, error) ||
      !clika_rule_check_rank (input, 2, CLIKA_MAX_RANK, error) ||
      !clika_rule_input_dim (node, 2, &axis, error) ||
      !clika_rule_axis (clika_dim_fix (axis), shape.rank, &params->axis, error))
    return FALSE;

  gint64 parts = clika_dim_fix (shape.dims[shape.rank - 1]);
  if (params->axis == shape.rank - 1 || parts < 1 || parts > 2)
    return CLIKA_FAIL (
        error, SHAPE_MISMATCH,
        "the last axis must hold real or complex numbers, and cannot be transformed");
  params->inverse = clika_attribute_int (node, "inverse", 0) != 0;
  params->one_sided = clika_attribute_int (node, "onesided", 0) != 0;

  gboolean gives_reals = params->inverse && params->one_sided;
  ClikaDim *size = &shape.dims[params->axis], two = clika_dim (2);
  params->length = gives_reals ? clika_dim_sub (clika_dim_mul (*size, two), two) : *size;
  if (!clika_rule_input_dim (node, 1, &params->length, error))
    return FALSE;
  if (clika_dim_less (params->length, clika_dim (1)) ||
      clika_dim_less (clika_dim (MAX_TRANSFORM), params->length))
    return CLIKA_FAIL (error, LIMIT_EXCEEDED, "the length must be from 1 to %d", MAX_TRANSFORM);
  *size = params->one_sided && !gives_reals
              ? clika_dim_floor_div (clika_dim_add (params->length, two), two)
              : params->length;
  shape.dims[shape.rank - 1] = clika_dim (gives_reals ? 1 : 2);
  clika_rule_set_output (node, 0, input->type, &shape);
  return TRUE;
}

typedef struct {
  gint64 length;
  double complex *roots, *signal, *spectrum, *spare;
} Transform;

/* Of the elements of @signal that lie @step apart. It splits by the smallest factor of their
 * number. */
static void
transform (const Transform *whole, const double complex *signal, gint64 step,
           double complex *spectrum)
{
  gint64 length = whole->length / step, factor = 2;

  if (length == 1) {
    *spectrum = *signal;
    return;
  }
  while (length % factor != 0)
    factor++;

  gint64 part = length / factor;
  for (gint64 i = 0; i < factor; i++)
    transform (whole, signal + i * step, step * factor, spectrum + i * part);
  for (gint64 k = 0; k < length; k++) {
    whole->spare[k] = 0;
    for (gint64 i = 0; i < factor; i++)
      whole->spare[k] += spectrum[i * part + k % part] * whole->roots[i * k % length * step];
  }
  memcpy (spectrum, whole->spare, length * sizeof *spectrum);
}

static gsize
size_dft (const ClikaCall *call)
{
  const ClikaDftParams *params = call->params;

  return 4 * clika_dim_evaluate (params->length, call->dim_values) * sizeof (double complex);
}

static void
load_signal (const ClikaCall *call, gint64 lane, const Transform *whole)
{
  const ClikaDftParams *params = call->params;
  const ClikaView *input = call->inputs;
  ClikaLanes lanes = clika_dft_find_lanes (call, input);
  gint64 parts = input->shape[input->rank - 1];

  for (gint64 i = 0; i < whole->length; i++) {
    gboolean mirrored = params->inverse && params->one_sided && i > whole->length / 2;
    gint64 position = mirrored ? whole->length - i : i;
    gint64 at = clika_lane_offset (&lanes, lane, position) * parts;
    double real = position < lanes.length ? clika_get_float (input, at) : 0;
    double imaginary = position < lanes.length && parts == 2 ? clika_get_float (input, at + 1) : 0;

    whole->signal[i] = real + (mirrored ? -imaginary : imaginary) * I;
  }
}

static gboolean
run_dft (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaDftParams *params = call->params;
  const ClikaView *output = call->outputs;
  gint64 length = clika_dim_evaluate (params->length, call->dim_values);
  gint64 parts = output->shape[output->rank - 1];
  double complex *scratch = call->scratch;
  Transform whole = {length, scratch, scratch + length, scratch + 2 * length, scratch + 3 * length};
  ClikaLanes lanes = clika_dft_find_lanes (call, output);

  for (gint64 i = 0; i < length; i++)
    whole.roots[i] = cexp ((params->inverse ? 2 : -2) * G_PI * (double) i / (double) length * I);
  for (gint64 lane = 0; lane < lanes.count; lane++) {
    load_signal (call, lane, &whole);
    transform (&whole, whole.signal, 1, whole.spectrum);
    for (gint64 i = 0; i < lanes.length; i++) {
      double complex x = whole.spectrum[i] / (params->inverse ? (double) length : 1);

      for (gint64 part = 0; part < parts; part++)
        clika_set_float (output, clika_lane_offset (&lanes, lane, i) * parts + part,
                         part ? cimag (x) : creal (x));
    }
  }
  return TRUE;
}

static gboolean
expand_stft (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaValue *signal = node->inputs[0], *window = clika_node_input (node, 2);
  const ClikaShape *shape = &signal->shape;
  ClikaDim length = window ? window->shape.dims[0] : shape->dims[1];

  if (!clika_rule_check_rank (signal, 2, 3, error) ||
      !clika_rule_input_dim (node, 3, &length, error) ||
      !clika_rule_check_like (window, signal->type, &(ClikaShape){1, {length}}, error))
    return FALSE;
  /* PyTorch leaves out the last axis of a real signal. */
  if (shape->rank == 2)
    signal = clika_build_reshape (
        builder, signal, &(ClikaShape){3, {shape->dims[0], shape->dims[1], clika_dim (1)}});

  ClikaValue *frames = clika_build (builder, "clika.Frames", signal, node->inputs[1],
                                    clika_build_dim (builder, length));
  if (window)
    frames = clika_build (builder, "Mul", frames, clika_build_column (builder, window, 2));
  clika_build_output (builder, 0,
                      clika_build_with_int (builder, clika_build (builder, "DFT", frames),
                                            "onesided", clika_attribute_int (node, "onesided", 1)));
  return TRUE;
}

/* clika.Frames sees [N, samples, parts] as [N, frames, length, parts]. Its params are the hop. */
static gboolean
infer_frames (ClikaNode *node, GError **error)
{
  const ClikaShape *signal = &node->inputs[0]->shape;
  ClikaDim *hop = node->params, length = {0}, one = clika_dim (1);

  if (!clika_rule_input_dim (node, 1, hop, error) ||
      !clika_rule_input_dim (node, 2, &length, error))
    return FALSE;
  if (clika_dim_less (clika_dim_min (*hop, length), one) ||
      clika_dim_less (signal->dims[1], length))
    return CLIKA_FAIL (error, SHAPE_MISMATCH,
                       "the step and the length of a frame must be positive, and the signal at "
                       "least one frame long");
  *hop = clika_dim_min (*hop, signal->dims[1]);

  ClikaDim count =
      clika_dim_add (clika_dim_floor_div (clika_dim_sub (signal->dims[1], length), *hop), one);
  clika_rule_set_output (node, 0, node->inputs[0]->type,
                         &(ClikaShape){4, {signal->dims[0], count, length, signal->dims[2]}});
  return TRUE;
}

static void
view_frames (const ClikaNode *node, guint index G_GNUC_UNUSED, ClikaLayout *layout)
{
  layout->strides[3] = layout->strides[2];
  layout->strides[2] = layout->strides[1];
  layout->strides[1] = clika_dim_mul (layout->strides[1], *(const ClikaDim *) node->params);
}

const ClikaOperator clika_spectrum_operators[] = {
    {CLIKA_SCHEMA ("DFT", 1, 3, 1), .shape_inputs = CLIKA_INPUTS_FROM (1),
     .params_size = sizeof (ClikaDftParams), .infer = infer_dft, .reference = run_dft,
     .scratch_size = size_dft},
    {CLIKA_SCHEMA ("STFT", 2, 4, 1), .shape_inputs = 1 << 1 | 1 << 3, .expand = expand_stft},
    {CLIKA_SCHEMA ("clika.Frames", 3, 3, 1), .tags = CLIKA_OPERATOR_INTERNAL,
     .shape_inputs = CLIKA_INPUTS_FROM (1), .params_size = sizeof (ClikaDim), .infer = infer_frames,
     .view = view_frames},
    {0},
};
