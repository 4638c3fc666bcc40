/* Depthwise convolution. What cannot slide is computed in strips of outputs along a row. */
#include "kernels/cpu/convolution/depthwise.h"

#include <math.h>

#include "kernels/cpu/convolution/panel.h"
#include "kernels/cpu/convolution/split.h"

#define STRIP 8
/* Longer rows are cut, so that a single one can be shared among threads. */
#define MAX_SEGMENT 512
/* Where rows are too few to share, members take at least this many channels each. */
#define SHARED_CHANNELS 64
/* More fill the vectors of a plain product. */
#define MAX_GROUP_OUTPUTS 32

typedef struct {
  const ClikaConv *conv;
  ptrdiff_t segments_per_row;
  ptrdiff_t row_step, column_step; /* in the input, from one tap to the next */
  ClikaSplit split;
  ptrdiff_t output_pixels[STRIP], residual_pixels[STRIP];
  Vec repeated_bias; /* for small pixels */
} Depthwise;

/* One output row, with only the rows of the kernel that meet the input. */
typedef struct {
  const float *input, *weights;
  ptrdiff_t n_kernel_rows;
  float *output;
  const float *residual;
} Row;

/* Adds one tap, over the columns that are @step apart from @input and have a bit in @present. */
VEC_INLINE void
add_tap (Vec *sums, int width, const float *input, ptrdiff_t step, unsigned present, Vec tap,
         int lanes)
{
  VEC_UNROLL
  for (int i = 0; i < width; i++, input += step) {
    KEEP_IN_REGISTER (input);
    if (__builtin_expect (present >> i & 1, 1))
      sums[i] = vec_fma (vec_load_part (input, lanes), tap, sums[i]);
  }
}

VEC_INLINE void
compute_strip (const Depthwise *depthwise, const Row *row, ptrdiff_t x, int width, bool at_edge,
               int lanes)
{
  const ClikaConv *conv = depthwise->conv;
  const ClikaConvAxis *axis = &conv->x;
  ptrdiff_t left = x * axis->stride - axis->pad, channels = conv->input.channels;
  const float *corner = row->input + left * conv->input.pixel_stride;
  float *output = row->output + x * conv->output.pixel_stride;
  const float *residual = row->residual ? row->residual + x * conv->residual.pixel_stride : NULL;

  for (ptrdiff_t next = 0; next < channels; next += VEC_LANES) {
    ptrdiff_t c = find_vector_start (next, channels);
    const float *input = corner + c, *weights = row->weights + next * conv->y.kernel * axis->kernel;
    Vec bias = conv->bias ? vec_load_part (conv->bias + c, lanes) : vec_zero (), sums[STRIP];

    VEC_UNROLL
    for (int i = 0; i < width; i++)
      sums[i] = bias;
    for (ptrdiff_t ky = 0; ky < row->n_kernel_rows; ky++, input += depthwise->row_step)
      for (ptrdiff_t kx = 0; kx < axis->kernel; kx++, weights += VEC_LANES)
        add_tap (sums, width, input + kx * depthwise->column_step,
                 axis->stride * conv->input.pixel_stride,
                 at_edge ? find_present (left + kx * axis->dilation, axis->stride, width,
                                         conv->input.width)
                         : ALL_PRESENT,
                 vec_load (weights), lanes);
    finish_sums (sums, (SumsShape){width, 1, ALL_PRESENT, lanes},
                 &(Destination){output + c, depthwise->output_pixels, VEC_LANES,
                                residual ? residual + c : NULL, depthwise->residual_pixels,
                                &conv->epilogue});
  }
}

/* Outputs @x to @end - 1. */
static void
compute_strips (const Depthwise *depthwise, const Row *row, ptrdiff_t x, ptrdiff_t end)
{
  const ClikaConvAxis *axis = &depthwise->conv->x;
  ptrdiff_t reach = (STRIP - 1) * axis->stride + (axis->kernel - 1) * axis->dilation;
  int lanes = vec_count (depthwise->conv->input.channels);

  for (; x + STRIP <= end; x += STRIP) {
    ptrdiff_t left = x * axis->stride - axis->pad;
    if (lanes == VEC_LANES && left >= 0 && left + reach < depthwise->conv->input.width)
      compute_strip (depthwise, row, x, STRIP, false, VEC_LANES);
    else
      compute_strip (depthwise, row, x, STRIP, true, lanes);
  }
  for (; x + 3 <= end; x += 3)
    compute_strip (depthwise, row, x, 3, true, lanes);
  for (; x < end; x++)
    compute_strip (depthwise, row, x, 1, true, lanes);
}

/* The first @count lanes of @x, again and again. */
static Vec
repeat_lanes (Vec x, ptrdiff_t count)
{
  float lanes[VEC_LANES];

  vec_store (lanes, x);
  for (ptrdiff_t i = count; i < VEC_LANES; i++)
    lanes[i] = lanes[i - count];
  return vec_load (lanes);
}

/* Whether a vector can hold several whole pixels that follow one another. */
static bool
has_small_pixels (const ClikaConv *conv)
{
  ptrdiff_t channels = conv->input.channels;

  return channels < VEC_LANES && conv->x.stride == 1 && conv->x.dilation == 1 &&
         conv->input.pixel_stride == channels && conv->output.pixel_stride == channels &&
         (!conv->residual.data || conv->residual.pixel_stride == channels) &&
         VEC_LANES % channels == 0;
}

/* Fills the lanes with as many pixels as fit. */
static void
strips_of_small_pixels (const Depthwise *depthwise, const Row *row, ptrdiff_t x, ptrdiff_t end)
{
  const ClikaConv *conv = depthwise->conv;
  ptrdiff_t channels = conv->input.channels, n_pixels = VEC_LANES / channels;
  ptrdiff_t first = clamp (conv->x.pad, x, end);
  ptrdiff_t inner_end = clamp (conv->input.width + conv->x.pad - conv->x.kernel + 1, first, end);

  compute_strips (depthwise, row, x, first);
  for (x = first; x < inner_end; x += n_pixels) {
    int lanes = vec_count ((inner_end - x) * channels);
    const float *input = row->input + (x - conv->x.pad) * channels, *weights = row->weights;
    Vec sum = depthwise->repeated_bias;

    for (ptrdiff_t ky = 0; ky < row->n_kernel_rows; ky++, input += depthwise->row_step)
      for (ptrdiff_t kx = 0; kx < conv->x.kernel; kx++, weights += VEC_LANES)
        sum = vec_fma (vec_load_part (input + kx * channels, lanes), vec_load (weights), sum);
    finish_sums (&sum, (SumsShape){1, 1, ALL_PRESENT, lanes},
                 &(Destination){row->output + x * channels, depthwise->output_pixels, VEC_LANES,
                                row->residual ? row->residual + x * channels : NULL,
                                depthwise->residual_pixels, &conv->epilogue});
  }
  compute_strips (depthwise, row, inner_end, end);
}

static Row
get_row (const ClikaConv *conv, ptrdiff_t n, ptrdiff_t y)
{
  ptrdiff_t top = y * conv->y.stride - conv->y.pad, dilation = conv->y.dilation;
  ptrdiff_t first = clika_ceil_div (clika_max (-top, 0), dilation);
  ptrdiff_t end = clika_min (clika_ceil_div (clika_max (conv->input.height - top, 0), dilation),
                             conv->y.kernel);
  Row row = {.input = conv->input.data,
             .weights = conv->packed,
             .n_kernel_rows = end - first,
             .output = (float *) conv->output.data + pixel_offset (&conv->output, n, y, 0)};

  if (first < end) {
    row.input += pixel_offset (&conv->input, n, top + first * dilation, 0);
    row.weights += first * conv->x.kernel * VEC_LANES;
  }
  if (conv->residual.data)
    row.residual = (float *) conv->residual.data + pixel_offset (&conv->residual, n, y, 0);
  return row;
}

static void
run_strips (const void *args, ptrdiff_t task, int member)
{
  const Depthwise *depthwise = args;
  const ClikaConv *conv = depthwise->conv;
  ClikaShare share = clika_split_get_share (&depthwise->split, task);
  bool is_small = has_small_pixels (conv);

  (void) member;
  for (ptrdiff_t i = share.first_row; i < share.first_row + share.n_rows; i++) {
    ptrdiff_t y = i / depthwise->segments_per_row;
    ptrdiff_t first = i % depthwise->segments_per_row * MAX_SEGMENT;
    Row row = get_row (conv, y / conv->output.height, y % conv->output.height);

    (is_small ? strips_of_small_pixels : compute_strips) (
        depthwise, &row, first, clika_min (first + MAX_SEGMENT, conv->output.width));
  }
}

/* The split's panels are SHARED_CHANNELS wide. */
static void
run_sliding (const void *args, ptrdiff_t task, int member)
{
  const Depthwise *depthwise = args;
  const ClikaConv *conv = depthwise->conv;
  ClikaShare share = clika_split_get_share (&depthwise->split, task);
  ptrdiff_t height = conv->output.height, end = share.first_row + share.n_rows;
  DepthwisePart part = {.first_channel = share.first_panel * SHARED_CHANNELS,
                        .end_channel = share.end_panel == depthwise->split.n_panels
                                           ? conv->output.channels
                                           : share.end_panel * SHARED_CHANNELS};

  (void) member;
  for (part.n = share.first_row / height; part.n * height < end; part.n++) {
    part.first_row = clika_max (share.first_row - part.n * height, 0);
    part.end_row = clika_min (end - part.n * height, height);
    clika_depthwise_slide (conv, &part);
  }
}

static size_t
packed_size (const ClikaConv *conv)
{
  return conv->y.kernel * conv->x.kernel * conv->input.channels / conv->groups *
         round_up (conv->output.channels, VEC_LANES) * sizeof (float);
}

static double
estimate (const ClikaConv *conv)
{
  if (conv->transposed || !has_one_channel_a_group (conv))
    return INFINITY;
  return 0.7 * (double) count_pixels (&conv->output) * (double) packed_size (conv) / sizeof (Vec);
}

static double
grouped_estimate (const ClikaConv *conv)
{
  ptrdiff_t inputs = conv->input.channels / conv->groups,
            outputs = conv->output.channels / conv->groups;
  ptrdiff_t groups_in_vector =
      VEC_LANES % outputs == 0 ? VEC_LANES / outputs : clika_ceil_div (VEC_LANES - 1, outputs) + 1;

  if (conv->transposed || conv->groups == 1 || has_one_channel_a_group (conv) ||
      conv->input.channels < VEC_LANES || conv->output.channels < VEC_LANES ||
      outputs > MAX_GROUP_OUTPUTS || groups_in_vector * inputs > VEC_LANES ||
      !clika_depthwise_can_slide (conv))
    return INFINITY;
  return 0.53 * (double) count_pixels (&conv->output) * (double) packed_size (conv) / sizeof (Vec);
}

/* A group's weights lie right after the last group's, so that all channels are evenly apart. */
static void
grouped_pack (const ClikaConv *conv, const ClikaConvWeights *weights, float *packed)
{
  ptrdiff_t channels = conv->output.channels;
  ptrdiff_t depth = conv->y.kernel * conv->x.kernel * conv->input.channels / conv->groups;

  for (ptrdiff_t next = 0; next < channels; next += VEC_LANES)
    clika_panel_pack (
        &(PanelSource){weights->data + find_vector_start (next, channels) * weights->output_stride,
                       VEC_LANES, depth, weights->output_stride, 1, NULL},
        1, packed + next * depth);
}

static void
pack (const ClikaConv *conv, const ClikaConvWeights *weights, float *packed)
{
  float *start = packed;

  for (ptrdiff_t next = 0; next < conv->groups; next += VEC_LANES) {
    const float *kernels =
        weights->data + find_vector_start (next, conv->groups) * weights->group_stride;

    for (ptrdiff_t ky = 0; ky < conv->y.kernel; ky++, packed += conv->x.kernel * VEC_LANES)
      clika_panel_pack (&(PanelSource){kernels + ky * weights->y_stride, vec_count (conv->groups),
                                       conv->x.kernel, weights->group_stride, weights->x_stride,
                                       NULL},
                        1, packed);
  }
  /* For small pixels. Other forms never store the lanes past the last channel. */
  for (float *tap = start; conv->groups < VEC_LANES && tap < packed; tap += VEC_LANES)
    vec_store (tap, repeat_lanes (vec_load (tap), conv->groups));
}

static size_t
scratch_size (const ClikaConv *conv, int team_size)
{
  (void) conv;
  (void) team_size;
  return 0;
}

static void
run (const ClikaConv *conv, void *scratch, ClikaTeam *team)
{
  Depthwise depthwise = {.conv = conv,
                         .segments_per_row = clika_ceil_div (conv->output.width, MAX_SEGMENT),
                         .row_step = conv->y.dilation * conv->input.row_stride,
                         .column_step = conv->x.dilation * conv->input.pixel_stride};
  ptrdiff_t n_segments = conv->output.batch * conv->output.height * depthwise.segments_per_row;

  double cycles = has_one_channel_a_group (conv) ? estimate (conv) : grouped_estimate (conv);

  (void) scratch;
  if (clika_depthwise_can_slide (conv) && !has_small_pixels (conv)) {
    ptrdiff_t n_rows = conv->output.batch * conv->output.height;

    depthwise.split =
        (ClikaSplit){.n_rows = n_rows,
                     .n_panels = clika_max (conv->output.channels / SHARED_CHANNELS, 1),
                     .max_rows = n_rows,
                     .granule = 1,
                     .cycles = cycles};
    clika_split_run (&depthwise.split, team, run_sliding, &depthwise);
    return;
  }
  fill_sequence (depthwise.output_pixels, STRIP, 0, conv->output.pixel_stride);
  fill_sequence (depthwise.residual_pixels, STRIP, 0, conv->residual.pixel_stride);
  if (conv->bias && has_small_pixels (conv))
    depthwise.repeated_bias =
        repeat_lanes (vec_load_part (conv->bias, (int) conv->groups), conv->groups);
  depthwise.split = (ClikaSplit){
      .n_rows = n_segments, .n_panels = 1, .max_rows = n_segments, .granule = 1, .cycles = cycles};
  clika_split_run (&depthwise.split, team, run_strips, &depthwise);
}

const ClikaConvAlgorithm clika_conv_depthwise = {"depthwise",  estimate, packed_size, pack,
                                                 scratch_size, run,      NULL,        NULL};
const ClikaConvAlgorithm clika_conv_grouped = {
    "grouped", grouped_estimate, packed_size, grouped_pack, scratch_size, run, NULL, NULL};
