/* A few rows of outputs slide along the image together. Each column of inputs is loaded once and
 * added to all the sums that it belongs to, and the oldest of them is then finished. So loads,
 * multiplications, activations and stores come evenly mixed, and edges cost nothing.
 *
 * A dilated layer is as many interleaved plain ones. */
#include "kernels/cpu/convolution/depthwise.h"
#include "kernels/cpu/vector-reduce.h"
#include "kernels/cpu/vector-shuffle.h"

#define MAX_KERNEL 7
#define MAX_STRIDE 2
#define MAX_ROWS 4

typedef enum {
  WHOLE_VECTORS,
  FEW_CHANNELS, /* less than a vector of them */
  SMALL_GROUPS,
  VOLUME, /* whole vectors, in each of the window's slices */
  POOLED, /* whole vectors, of which a band has an even number of rows and columns */
} Kind;

/* What is constant in one copy of the code. */
typedef struct {
  int kernel, stride, n_rows;
  Kind kind;
} Form;

VEC_INLINE bool
has_planes (Form form)
{
  return form.kind == SMALL_GROUPS || form.kind == VOLUME;
}

/* The columns of outputs that are being summed at a time, and the rows that fit the registers. */
#define N_OPEN(kernel, stride) (((kernel) + (stride) -1) / (stride))
#define N_FITTING(kernel, stride) ((VEC_REGISTERS - 2) / (N_OPEN (kernel, stride) + (stride)))

/* Rows of outputs, a dilation apart, and as far apart along the rows. Places are those of channel
 * 0, and @input is the corner of the first window, which may lie in the padding. */
typedef struct {
  const ClikaConv *conv;
  const DepthwisePart *part;
  const float *input, *residual;
  float *output;
  ptrdiff_t row_step, column_step, output_step, residual_step;
  ptrdiff_t left, n_columns, n_outputs; /* the first window starts at column @left of those */
  unsigned rows_present;
  /* The planes that meet the input, and the first of them among all that have weights. */
  int n_planes;
  ptrdiff_t first_plane, first_slice, slice_step;
  ptrdiff_t output_rows[MAX_ROWS], residual_rows[MAX_ROWS];
} Band;

/* @sums[j] are those that started j steps ago, and meet this column with tap j * stride + @phase.
 */
VEC_INLINE void
add_column (Form form, int phase, const float *input, ptrdiff_t row_step, unsigned rows_present,
            int lanes, VecInt sources, const float *weights, Vec (*sums)[MAX_ROWS])
{
  Vec column[(MAX_ROWS - 1) * MAX_STRIDE + MAX_KERNEL];

  VEC_UNROLL
  for (int ky = 0; ky < form.kernel; ky++) {
    VEC_UNROLL
    for (int r = 0; r < form.n_rows; r++) {
      int y = r * form.stride + ky;

      if (ky >= form.stride && r < form.n_rows - 1)
        continue;
      column[y] = __builtin_expect (rows_present >> y & 1, 1)
                      ? vec_load_part (input + y * row_step, lanes)
                      : vec_zero ();
      column[y] = pin (form.kind == SMALL_GROUPS ? vec_permute (column[y], sources) : column[y]);
    }
    VEC_UNROLL
    for (int j = N_OPEN (form.kernel - phase, form.stride) - 1; j >= 0; j--) {
      Vec tap = pin (vec_load (weights + (ptrdiff_t) (ky * form.kernel + j * form.stride + phase) *
                                             VEC_LANES));

      VEC_UNROLL
      for (int r = 0; r < form.n_rows; r++)
        sums[j][r] = vec_fma (column[r * form.stride + ky], tap, sums[j][r]);
    }
  }
}

/* Takes the column of @sums at @x into @peaks. Returns whether they are complete. */
VEC_INLINE bool
pool_column (Form form, ptrdiff_t x, const Vec *sums, Vec *peaks)
{
  VEC_UNROLL
  for (int r = 0; r < form.n_rows; r += 2) {
    Vec larger = vec_max_or_nan (sums[r], sums[r + 1]);

    peaks[r / 2] = x & 1 ? vec_max_or_nan (larger, peaks[r / 2]) : larger;
  }
  return x & 1;
}

VEC_INLINE void
slide_vector (Form form, const Band *band, unsigned rows_present, ptrdiff_t channel,
              const float *weights)
{
  const ClikaConv *conv = band->conv;
  const int n_open = N_OPEN (form.kernel, form.stride);
  int lanes = form.kind == FEW_CHANNELS ? (int) conv->groups : VEC_LANES;
  int n_planes = has_planes (form) ? band->n_planes : 1;
  ptrdiff_t slice_step = form.kind == VOLUME ? band->slice_step : 0;
  ptrdiff_t first_input = channel;
  VecInt group_starts =
      form.kind == SMALL_GROUPS ? find_groups (conv, channel, &first_input) : (VecInt){0};
  ptrdiff_t column = band->left, row_step = band->row_step;
  const float *input = band->input + first_input;
  Destination to = {band->output + channel,
                    band->output_rows,
                    VEC_LANES,
                    band->residual ? band->residual + channel : NULL,
                    band->residual_rows,
                    &conv->epilogue};
  Vec bias = conv->bias ? vec_load_part (conv->bias + channel, lanes) : vec_zero ();
  Vec sums[MAX_KERNEL][MAX_ROWS], peaks[MAX_ROWS / 2] = {0};
  const bool pools = form.kind == POOLED;

  VEC_UNROLL
  for (int i = 0; i < n_open * form.n_rows; i++)
    sums[i % n_open][i / n_open] = bias;
  for (ptrdiff_t x = 1 - n_open; x < band->n_outputs; x++) {
    VEC_UNROLL
    for (int phase = 0; phase < form.stride; phase++, column++, input += band->column_step) {
      KEEP_IN_REGISTER (input);
      if (__builtin_expect (!is_within (column, band->n_columns), 0))
        continue;
      for (int i = 0; i < n_planes; i++)
        add_column (form, phase, input + i * slice_step, row_step, rows_present, lanes,
                    group_starts + i,
                    weights + (ptrdiff_t) i * form.kernel * form.kernel * VEC_LANES, sums);
    }
    if (__builtin_expect (x >= 0, 1) &&
        (!pools || pool_column (form, x, sums[n_open - 1], peaks))) {
      finish_sums (pools ? peaks : sums[n_open - 1],
                   (SumsShape){form.n_rows >> pools, 1, ALL_PRESENT, lanes}, &to);
      to.output += band->output_step;
      if (to.residual)
        to.residual += band->residual_step;
    }
    VEC_UNROLL
    for (int j = n_open - 1; j >= 0; j--) {
      VEC_UNROLL
      for (int r = 0; r < form.n_rows; r++)
        sums[j][r] = j > 0 ? sums[j - 1][r] : bias;
    }
  }
}

VEC_INLINE void
slide_band (Form form, const Band *band)
{
  const ClikaConv *conv = band->conv;
  ptrdiff_t n_planes = has_planes (form) ? count_planes (conv) : 1;
  unsigned all_rows = (1U << ((form.n_rows - 1) * form.stride + form.kernel)) - 1;

  if (form.n_rows > N_FITTING (form.kernel, form.stride) ||
      (form.kind == POOLED && form.n_rows % 2 != 0))
    return;
  for (ptrdiff_t next = band->part->first_channel; next < band->part->end_channel;
       next += VEC_LANES) {
    ptrdiff_t channel = find_vector_start (next, conv->output.channels);
    const float *weights = conv->packed + (next * n_planes + band->first_plane * VEC_LANES) *
                                              form.kernel * form.kernel;

    if (form.kernel == 3 && (band->rows_present & all_rows) == all_rows)
      slide_vector (form, band, ALL_PRESENT, channel, weights);
    else
      slide_vector (form, band, band->rows_present, channel, weights);
  }
}

typedef void (*BandFunc) (const Band *band);

#define DEFINE_HEIGHT(name, kernel, stride, kind, rows)    \
  static void name##_by_##rows (const Band *band)          \
  {                                                        \
    slide_band ((Form){kernel, stride, rows, kind}, band); \
  }
#define DEFINE_FORM(name, ...)         \
  DEFINE_HEIGHT (name, __VA_ARGS__, 1) \
  DEFINE_HEIGHT (name, __VA_ARGS__, 2) \
  DEFINE_HEIGHT (name, __VA_ARGS__, 3) \
  DEFINE_HEIGHT (name, __VA_ARGS__, 4) \
  static const BandFunc name[MAX_ROWS] = {name##_by_1, name##_by_2, name##_by_3, name##_by_4};
DEFINE_FORM (slide_1, 1, 1, WHOLE_VECTORS)
DEFINE_FORM (slide_3, 3, 1, WHOLE_VECTORS)
DEFINE_FORM (slide_3_few_channels, 3, 1, FEW_CHANNELS)
DEFINE_FORM (slide_3_pooled, 3, 1, POOLED)
DEFINE_FORM (slide_3_stride_2, 3, 2, WHOLE_VECTORS)
DEFINE_FORM (slide_5, 5, 1, WHOLE_VECTORS)
DEFINE_FORM (slide_5_stride_2, 5, 2, WHOLE_VECTORS)
DEFINE_FORM (slide_7, 7, 1, WHOLE_VECTORS)
DEFINE_FORM (slide_groups_3, 3, 1, SMALL_GROUPS)
DEFINE_FORM (slide_groups_3_stride_2, 3, 2, SMALL_GROUPS)
DEFINE_FORM (slide_volume_3, 3, 1, VOLUME)
DEFINE_FORM (slide_volume_3_stride_2, 3, 2, VOLUME)

/* Whether each whole vector of outputs has the inputs of all its groups in one. */
static bool
reads_one_vector (const ClikaConv *conv)
{
  ptrdiff_t outputs = conv->output.channels / conv->groups;
  ptrdiff_t n_groups =
      VEC_LANES % outputs == 0 ? VEC_LANES / outputs : clika_ceil_div (VEC_LANES - 1, outputs) + 1;

  return conv->input.channels >= VEC_LANES && conv->output.channels >= VEC_LANES &&
         n_groups * conv->input.channels / conv->groups <= VEC_LANES;
}

/* A function for each height of a band, or NULL. */
static const BandFunc *
choose_form (const ClikaConv *conv)
{
  ptrdiff_t kernel = conv->x.kernel, stride = conv->x.stride;

  if (conv->y.kernel != kernel || conv->y.stride != stride || stride > MAX_STRIDE ||
      (stride > 1 && conv->y.dilation * conv->x.dilation > 1))
    return NULL;
  if (conv->is_pooled)
    return slide_3_pooled;
  if (conv->z.kernel > 0)
    return kernel != 3 || conv->groups < VEC_LANES || conv->z.dilation > 1 ? NULL
           : stride == 1                                                   ? slide_volume_3
                         : slide_volume_3_stride_2;
  if (!has_one_channel_a_group (conv))
    return kernel != 3 || !reads_one_vector (conv) ? NULL
           : stride == 1                           ? slide_groups_3
                                                   : slide_groups_3_stride_2;
  if (conv->groups < VEC_LANES)
    return kernel == 3 && stride == 1 ? slide_3_few_channels : NULL;
  if (kernel == 3)
    return stride == 1 ? slide_3 : slide_3_stride_2;
  if (kernel == 5)
    return stride == 1 ? slide_5 : slide_5_stride_2;
  return stride > 1 ? NULL : kernel == 7 ? slide_7 : kernel == 1 ? slide_1 : NULL;
}

bool
clika_depthwise_can_slide (const ClikaConv *conv)
{
  return choose_form (conv) != NULL;
}

/* Computes the outputs of the part that are whole dilations from the one at @y and @x. */
static void
slide_phase (Band *band, ptrdiff_t y, ptrdiff_t x)
{
  const ClikaConv *conv = band->conv;
  const ClikaImage *input = &conv->input;
  const BandFunc *by_height = choose_form (conv);
  ptrdiff_t n = band->part->n, left = x * conv->x.stride - conv->x.pad;
  ptrdiff_t first_column = (left % conv->x.dilation + conv->x.dilation) % conv->x.dilation;
  ptrdiff_t pooled = conv->is_pooled ? 2 : 1; /* the sums for an output, along each axis */
  ptrdiff_t n_rows = clika_ceil_div (band->part->end_row - y, conv->y.dilation);
  ptrdiff_t most = clika_min (N_FITTING (conv->x.kernel, conv->x.stride), MAX_ROWS) / pooled;

  band->left = (left - first_column) / conv->x.dilation;
  band->n_columns = clika_ceil_div (input->width - first_column, conv->x.dilation);
  band->n_outputs = pooled * clika_ceil_div (conv->output.width - x, conv->x.dilation);
  while (n_rows > 0) {
    ptrdiff_t height = n_rows <= most ? n_rows : n_rows < 2 * most ? (n_rows + 1) / 2 : most;
    ptrdiff_t top = y * pooled * conv->y.stride - conv->y.pad;

    band->input = (const float *) input->data + pixel_offset (input, band->first_slice, top, left);
    band->output = (float *) conv->output.data + pixel_offset (&conv->output, n, y, x);
    if (conv->residual.data)
      band->residual =
          (const float *) conv->residual.data + pixel_offset (&conv->residual, n, y, x);
    band->rows_present = find_present (top, conv->y.dilation,
                                       (MAX_ROWS - 1) * MAX_STRIDE + MAX_KERNEL, input->height);
    by_height[height * pooled - 1](band);
    y += height * conv->y.dilation;
    n_rows -= height;
  }
}

void
clika_depthwise_slide (const ClikaConv *conv, const DepthwisePart *part)
{
  Band band = {.conv = conv,
               .part = part,
               .n_planes = (int) count_planes (conv),
               .first_slice = part->n,
               .slice_step = conv->input.batch_stride,
               .row_step = conv->y.dilation * conv->input.row_stride,
               .column_step = conv->x.dilation * conv->input.pixel_stride,
               .output_step = conv->x.dilation * conv->output.pixel_stride,
               .residual_step = conv->x.dilation * conv->residual.pixel_stride};

  if (conv->z.kernel > 0) {
    ptrdiff_t front = part->n * conv->z.stride - conv->z.pad;

    band.first_slice = clika_max (front, 0);
    band.first_plane = band.first_slice - front;
    band.n_planes =
        (int) (clika_min (front + conv->z.kernel, conv->input.batch) - band.first_slice);
  }
  fill_sequence (band.output_rows, MAX_ROWS, 0, conv->y.dilation * conv->output.row_stride);
  fill_sequence (band.residual_rows, MAX_ROWS, 0, conv->y.dilation * conv->residual.row_stride);
  for (ptrdiff_t y = part->first_row;
       y < clika_min (part->first_row + conv->y.dilation, part->end_row); y++)
    for (ptrdiff_t x = 0; x < clika_min (conv->x.dilation, conv->output.width); x++)
      slide_phase (&band, y, x);
}
