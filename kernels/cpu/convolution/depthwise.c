/* Depthwise convolution, with channels in the lanes. A strip of outputs along a row shares its
 * loads. Its pixels are a dilation apart, which makes a dilated kernel look like a plain one.
 * Where the registers allow, two such strips, one below the other, share their loads too. */
#include <math.h>

#include "kernels/cpu/convolution/epilogue.h"
#include "kernels/cpu/convolution/panel.h"
#include "kernels/cpu/convolution/split.h"

#define STRIP 8
#define CAN_TAKE_TWO_ROWS (VEC_REGISTERS == 32)
#define MAX_TAPS 7
#define MAX_STRIDE 2
/* Longer rows are cut, so that a single one can be shared among threads. */
#define MAX_SEGMENT 512

typedef struct {
  const ClikaConv *conv;
  ptrdiff_t segments_per_row;
  ptrdiff_t row_step, column_step; /* in the input, from one tap to the next */
  ClikaSplit split;
  ptrdiff_t output_pixels[2 * STRIP], residual_pixels[2 * STRIP]; /* a strip, and the one below */
  Vec repeated_bias;                                              /* for small pixels */
} Depthwise;

/* One output row, with only the rows of the kernel that meet the input. */
typedef struct {
  const float *input, *weights;
  ptrdiff_t n_kernel_rows;
  float *output;
  const float *residual;
} Row;

/* What is constant in one copy of the code. A @kernel of 0 stands for any kernel, stride and number
 * of channels. */
typedef struct {
  int kernel, stride;
  bool two_rows;
  bool has_few_channels; /* less than a vector of them */
} Form;

typedef enum {
  UPPER = 1,
  LOWER = 2,
} Strips;

/* Adds @n_taps neighbouring taps, over the columns that are @step apart from @input and have a bit
 * in @present. A row of the input meets the kernel's row at @weights in the upper strip, and the
 * row before that in the lower one. */
VEC_INLINE void
add_taps (Vec *sums, Strips strips, int width, const float *input, ptrdiff_t step, unsigned present,
          const float *weights, int n_taps, int stride, int lanes)
{
  Vec columns[(STRIP - 1) * MAX_STRIDE + MAX_TAPS];

  VEC_UNROLL
  for (int i = 0; i < (width - 1) * stride + n_taps; i++, input += step) {
    KEEP_IN_REGISTER (input);
    columns[i] =
        __builtin_expect (present >> i & 1, 1) ? vec_load_part (input, lanes) : vec_zero ();
    if (VEC_REGISTERS > 2 * STRIP)
      columns[i] = pin (columns[i]);
  }
  VEC_UNROLL
  for (int k = 0; k < n_taps; k++, weights += VEC_LANES) {
    VEC_UNROLL
    for (ptrdiff_t strip = 0; strip < 2; strip++) {
      if (!(strips >> strip & 1))
        continue;
      Vec tap = pin (vec_load (weights - strip * n_taps * VEC_LANES));
      VEC_UNROLL
      for (int i = 0; i < width; i++)
        sums[strip * STRIP + i] =
            pin (vec_fma (columns[i * stride + k], tap, sums[strip * STRIP + i]));
    }
  }
}

/* The first channel of the vector that covers those from @channel on. A last vector overlaps the
 * one before, and so needs no mask. */
VEC_INLINE ptrdiff_t
find_vector_start (ptrdiff_t channel, ptrdiff_t channels)
{
  return clika_max (clika_min (channel, channels - VEC_LANES), 0);
}

VEC_INLINE void
compute_strip (const Depthwise *depthwise, const Row *row, ptrdiff_t x, Form form, int width,
               bool at_edge)
{
  const ClikaConv *conv = depthwise->conv;
  const ClikaConvAxis *axis = &conv->x;
  ptrdiff_t left = x * axis->stride - axis->pad, channels = conv->input.channels;
  ptrdiff_t n_taps = conv->y.kernel * axis->kernel;
  int lanes = form.kernel && !form.has_few_channels ? VEC_LANES : vec_count (channels);
  int n_shared_rows = form.two_rows ? form.kernel + 1 : 0;
  unsigned present = at_edge && form.kernel
                         ? find_present (left, axis->dilation,
                                         (width - 1) * form.stride + form.kernel, conv->input.width)
                         : ALL_PRESENT;
  const float *corner = row->input + left * conv->input.pixel_stride;
  float *output = row->output + x * conv->output.pixel_stride;
  const float *residual = row->residual ? row->residual + x * conv->residual.pixel_stride : NULL;

  for (ptrdiff_t next = 0; next < channels; next += VEC_LANES) {
    ptrdiff_t c = find_vector_start (next, channels);
    const float *input = corner + c, *weights = row->weights + next * n_taps;
    Vec bias = conv->bias ? vec_load_part (conv->bias + c, lanes) : vec_zero (), sums[2 * STRIP];

    VEC_UNROLL
    for (int i = 0; i < 2 * STRIP; i++)
      sums[i] = bias;
    VEC_UNROLL
    for (int ky = 0; ky < n_shared_rows; ky++) {
      add_taps (sums, (ky < form.kernel ? UPPER : 0) | (ky > 0 ? LOWER : 0), width,
                input + ky * depthwise->row_step, depthwise->column_step, present,
                weights + (ptrdiff_t) ky * form.kernel * VEC_LANES, form.kernel, 1, lanes);
    }
    for (ptrdiff_t ky = form.two_rows ? 0 : row->n_kernel_rows; ky > 0;
         ky--, input += depthwise->row_step) {
      if (form.kernel) {
        add_taps (sums, UPPER, width, input, depthwise->column_step, present, weights, form.kernel,
                  form.stride, lanes);
        weights += (ptrdiff_t) form.kernel * VEC_LANES;
        continue;
      }
      for (ptrdiff_t kx = 0; kx < axis->kernel; kx++, weights += VEC_LANES) {
        if (at_edge)
          present = find_present (left + kx * axis->dilation, axis->stride * axis->dilation, width,
                                  conv->input.width);
        add_taps (sums, UPPER, width, input + kx * depthwise->column_step,
                  axis->stride * depthwise->column_step, present, weights, 1, 1, lanes);
      }
    }
    finish_sums (sums,
                 (SumsShape){form.two_rows ? STRIP + width : width, 1,
                             ((1u << width) - 1) * (1 + (1 << STRIP)), lanes},
                 &(Destination){output + c, depthwise->output_pixels, VEC_LANES,
                                residual ? residual + c : NULL, depthwise->residual_pixels,
                                &conv->epilogue});
  }
}

/* Outputs @x, @x + dilation and so on, before @end. */
VEC_INLINE void
compute_strips (const Depthwise *depthwise, const Row *row, ptrdiff_t x, ptrdiff_t end, Form form)
{
  const ClikaConvAxis *axis = &depthwise->conv->x;
  ptrdiff_t dilation = axis->dilation;
  ptrdiff_t reach = ((STRIP - 1) * axis->stride + axis->kernel - 1) * dilation;

  for (; x + (STRIP - 1) * dilation < end; x += STRIP * dilation) {
    ptrdiff_t left = x * axis->stride - axis->pad;
    if (left >= 0 && left + reach < depthwise->conv->input.width)
      compute_strip (depthwise, row, x, form, STRIP, false);
    else
      compute_strip (depthwise, row, x, form, STRIP, true);
  }
  if (x + 3 * dilation < end) {
    compute_strip (depthwise, row, x, form, 4, true);
    x += 4 * dilation;
  }
  if (x + dilation < end) {
    compute_strip (depthwise, row, x, form, 2, true);
    x += 2 * dilation;
  }
  if (x < end)
    compute_strip (depthwise, row, x, form, 1, true);
}

typedef void (*StripsFunc) (const Depthwise *depthwise, const Row *row, ptrdiff_t x, ptrdiff_t end);

#define DEFINE_FORM(name, ...)                                                              \
  static void name (const Depthwise *depthwise, const Row *row, ptrdiff_t x, ptrdiff_t end) \
  {                                                                                         \
    compute_strips (depthwise, row, x, end, (Form){__VA_ARGS__});                           \
  }
DEFINE_FORM (strips_any, .kernel = 0, .stride = 0)
DEFINE_FORM (strips_3, .kernel = 3, .stride = 1)
DEFINE_FORM (strips_3_few_channels, .kernel = 3, .stride = 1, .has_few_channels = true)
DEFINE_FORM (two_rows_3, .kernel = 3, .stride = 1, .two_rows = CAN_TAKE_TWO_ROWS)
DEFINE_FORM (strips_3_stride_2, .kernel = 3, .stride = 2)
DEFINE_FORM (strips_5, .kernel = 5, .stride = 1)
DEFINE_FORM (strips_5_stride_2, .kernel = 5, .stride = 2)
DEFINE_FORM (strips_7, .kernel = 7, .stride = 1)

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

  strips_any (depthwise, row, x, first);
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
  strips_any (depthwise, row, inner_end, end);
}

static StripsFunc
choose_form (const ClikaConv *conv)
{
  if (has_small_pixels (conv))
    return strips_of_small_pixels;
  if (conv->input.channels < VEC_LANES && conv->x.kernel == 3 && conv->x.stride == 1)
    return strips_3_few_channels;
  if (conv->input.channels < VEC_LANES || conv->x.stride > MAX_STRIDE)
    return strips_any;
  if (conv->x.kernel == 3)
    return conv->x.stride == 1 ? strips_3 : strips_3_stride_2;
  if (conv->x.kernel == 5)
    return conv->x.stride == 1 ? strips_5 : strips_5_stride_2;
  return conv->x.kernel == 7 && conv->x.stride == 1 ? strips_7 : strips_any;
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

/* Whether row @i of the split is computed together with the one a dilation below it. */
static bool
is_upper_row (const ClikaConv *conv, const ClikaShare *share, ptrdiff_t i)
{
  ptrdiff_t dilation = conv->y.dilation, y = i % conv->output.height, top = y - conv->y.pad;

  return i >= share->first_row && i + dilation < share->first_row + share->n_rows && top >= 0 &&
         top / dilation % 2 == 0 && y + dilation < conv->output.height &&
         top + conv->y.kernel * dilation < conv->input.height;
}

static void
run_task (const void *args, ptrdiff_t task, int member)
{
  const Depthwise *depthwise = args;
  const ClikaConv *conv = depthwise->conv;
  ClikaShare share = clika_split_get_share (&depthwise->split, task);
  StripsFunc form = choose_form (conv);
  bool takes_two_rows = CAN_TAKE_TWO_ROWS && form == strips_3 && conv->y.kernel == 3 &&
                        conv->y.stride == 1 && depthwise->segments_per_row == 1;

  (void) member;
  for (ptrdiff_t i = share.first_row; i < share.first_row + share.n_rows; i++) {
    if (takes_two_rows && is_upper_row (conv, &share, i - conv->y.dilation))
      continue;

    StripsFunc compute = takes_two_rows && is_upper_row (conv, &share, i) ? two_rows_3 : form;
    ptrdiff_t y = i / depthwise->segments_per_row;
    ptrdiff_t first = i % depthwise->segments_per_row * MAX_SEGMENT;
    ptrdiff_t end = clika_min (first + MAX_SEGMENT, conv->output.width);
    Row row = get_row (conv, y / conv->output.height, y % conv->output.height);

    for (ptrdiff_t x = first; x < clika_min (first + conv->x.dilation, end); x++)
      compute (depthwise, &row, x, end);
  }
}

static size_t
packed_size (const ClikaConv *conv)
{
  return conv->y.kernel * conv->x.kernel * round_up (conv->groups, VEC_LANES) * sizeof (float);
}

static double
estimate (const ClikaConv *conv)
{
  if (conv->transposed || !has_one_channel_a_group (conv))
    return INFINITY;
  return 0.7 * (double) count_pixels (&conv->output) * (double) packed_size (conv) / sizeof (Vec);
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

  (void) scratch;
  for (ptrdiff_t i = 0; i < 2L * STRIP; i++) {
    ptrdiff_t y = i / STRIP * conv->y.dilation, x = i % STRIP * conv->x.dilation;
    depthwise.output_pixels[i] = pixel_offset (&conv->output, 0, y, x);
    depthwise.residual_pixels[i] = pixel_offset (&conv->residual, 0, y, x);
  }
  if (conv->bias && has_small_pixels (conv))
    depthwise.repeated_bias =
        repeat_lanes (vec_load_part (conv->bias, (int) conv->groups), conv->groups);
  depthwise.split = (ClikaSplit){.n_rows = n_segments,
                                 .n_panels = 1,
                                 .max_rows = n_segments,
                                 .granule = 1,
                                 .cycles = estimate (conv)};
  clika_split_run (&depthwise.split, team, run_task, &depthwise);
}

const ClikaConvAlgorithm clika_conv_depthwise = {"depthwise",  estimate, packed_size, pack,
                                                 scratch_size, run,      NULL,        NULL};
