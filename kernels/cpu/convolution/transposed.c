/* A transposed convolution as plain ones. Along an axis, the outputs that are a stride apart form
 * a phase, and all meet the same few taps, in reverse order. */
#include <math.h>

#include "kernels/cpu/convolution/algorithm.h"

/* Taps that are @tap_step apart serve the same phase, and read inputs @input_step apart. */
typedef struct {
  ptrdiff_t tap_step, input_step, n_phases;
} Phases;

typedef struct {
  ClikaConvAxis axis;
  ptrdiff_t last_tap, first_output, n_outputs;
} Phase;

static Phases
find_phases (const ClikaConvAxis *axis)
{
  ptrdiff_t divisor = axis->stride;

  for (ptrdiff_t other = axis->dilation; other != 0;) {
    ptrdiff_t rest = divisor % other;
    divisor = other;
    other = rest;
  }
  return (Phases){axis->stride / divisor, axis->dilation / divisor,
                  clika_min (axis->stride / divisor, axis->kernel)};
}

/* The phase that tap @first_tap serves. Input i and tap k meet at i * stride + k * dilation - pad.
 */
static Phase
get_phase (const ClikaConvAxis *axis, ptrdiff_t first_tap, ptrdiff_t output_size)
{
  Phases phases = find_phases (axis);
  ptrdiff_t n_taps = clika_ceil_div (axis->kernel - first_tap, phases.tap_step);
  ptrdiff_t last_tap = first_tap + (n_taps - 1) * phases.tap_step;
  ptrdiff_t reach = last_tap * axis->dilation - axis->pad;
  ptrdiff_t first_output = (reach % axis->stride + axis->stride) % axis->stride;

  return (Phase){{n_taps, 1, phases.input_step, (reach - first_output) / axis->stride},
                 last_tap,
                 first_output,
                 clika_ceil_div (clika_max (output_size - first_output, 0), axis->stride)};
}

static ptrdiff_t
count_parts (const ClikaConv *conv)
{
  return find_phases (&conv->y).n_phases * find_phases (&conv->x).n_phases;
}

static void
select_phase (ClikaImage *image, const ClikaConv *conv, const Phase *y, const Phase *x)
{
  if (image->data && y->n_outputs > 0 && x->n_outputs > 0)
    image->data = (float *) image->data + pixel_offset (image, 0, y->first_output, x->first_output);
  image->height = y->n_outputs;
  image->width = x->n_outputs;
  image->row_stride *= conv->y.stride;
  image->pixel_stride *= conv->x.stride;
}

/* The plain convolution for one phase of each axis. Narrows @weights, if given, to its taps. */
static ClikaConv
get_part (const ClikaConv *conv, ptrdiff_t index, ClikaConvWeights *weights)
{
  Phases rows = find_phases (&conv->y), columns = find_phases (&conv->x);
  Phase y = get_phase (&conv->y, index / columns.n_phases, conv->output.height);
  Phase x = get_phase (&conv->x, index % columns.n_phases, conv->output.width);
  ClikaConv part = *conv;

  part.transposed = false;
  part.y = y.axis;
  part.x = x.axis;
  select_phase (&part.output, conv, &y, &x);
  select_phase (&part.residual, conv, &y, &x);
  if (weights) {
    weights->data += y.last_tap * weights->y_stride + x.last_tap * weights->x_stride;
    weights->y_stride *= -rows.tap_step;
    weights->x_stride *= -columns.tap_step;
  }
  return part;
}

/* A convolution whose windows all lie in the padding, for the outputs that meet no tap. It covers
 * every output, and the phases then overwrite theirs. */
static bool
get_background (const ClikaConv *conv, ClikaConv *background)
{
  *background = *conv;
  background->transposed = false;
  background->y = background->x = (ClikaConvAxis){1, 1, 1, 0};
  background->input.height = 0;
  return count_parts (conv) < conv->y.stride * conv->x.stride;
}

static const ClikaConvAlgorithm *
get_algorithm (const ClikaConv *conv)
{
  /* The answer decides the packing, so it may not depend on the images' sizes. */
  ClikaConv typical = *conv;

  typical.transposed = false;
  typical.y.kernel = typical.x.kernel = 1;
  typical.output.batch = 1;
  typical.output.height = typical.output.width = VEC_LANES;
  if (has_one_channel_a_group (conv))
    return &clika_conv_depthwise;
  return clika_conv_narrow.estimate (&typical) < clika_conv_direct.estimate (&typical)
             ? &clika_conv_narrow
             : &clika_conv_direct;
}

static double
estimate (const ClikaConv *conv)
{
  ClikaConv background;
  double cycles = 0;

  /* The background reads the first phase's weights as its own, which only float32 can. */
  if (!conv->transposed || (conv->method.is_int16 && get_background (conv, &background)))
    return INFINITY;
  for (ptrdiff_t i = 0; i < count_parts (conv); i++) {
    ClikaConv part = get_part (conv, i, NULL);
    cycles += get_algorithm (conv)->estimate (&part);
  }
  return cycles;
}

static size_t
packed_size (const ClikaConv *conv)
{
  size_t size = 0;

  for (ptrdiff_t i = 0; i < count_parts (conv); i++) {
    ClikaConv part = get_part (conv, i, NULL);
    size += get_algorithm (conv)->packed_size (&part);
  }
  return size;
}

static void
pack (const ClikaConv *conv, const ClikaConvWeights *weights, float *packed)
{
  for (ptrdiff_t i = 0; i < count_parts (conv); i++) {
    ClikaConvWeights taps = *weights;
    ClikaConv part = get_part (conv, i, &taps);
    get_algorithm (conv)->pack (&part, &taps, packed);
    packed += get_algorithm (conv)->packed_size (&part) / sizeof (float);
  }
}

static size_t
scratch_size (const ClikaConv *conv, int team_size)
{
  ClikaConv background;
  ptrdiff_t size = 0;

  if (get_background (conv, &background))
    size = (ptrdiff_t) get_algorithm (conv)->scratch_size (&background, team_size);
  for (ptrdiff_t i = 0; i < count_parts (conv); i++) {
    ClikaConv part = get_part (conv, i, NULL);
    size = clika_max (size, (ptrdiff_t) get_algorithm (conv)->scratch_size (&part, team_size));
  }
  return size;
}

static void
run (const ClikaConv *conv, void *scratch, ClikaTeam *team)
{
  const float *packed = conv->packed;
  ClikaConv background;

  if (get_background (conv, &background))
    get_algorithm (conv)->run (&background, scratch, team);
  for (ptrdiff_t i = 0; i < count_parts (conv); i++) {
    ClikaConv part = get_part (conv, i, NULL);
    part.packed = packed;
    if (count_pixels (&part.output) > 0)
      get_algorithm (conv)->run (&part, scratch, team);
    packed += get_algorithm (conv)->packed_size (&part) / sizeof (float);
  }
}

const ClikaConvAlgorithm clika_conv_transposed = {
    "transposed", estimate, packed_size, pack, scratch_size, run, NULL, "transposed-int16"};
