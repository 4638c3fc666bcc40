/* Every row of the output takes its samples from the same columns, so a table is made first of
 * how to pick them out of a source row: for each vector of pixels and each component, the few
 * windows of bytes that hold them, and a shuffle for each window. A lane then has a pixel's left
 * and right samples side by side, and one multiplication blends them. */
#include "kernels/cpu/frame.h"

#include "kernels/cpu/block.h"
#include "kernels/cpu/share.h"
#include "kernels/cpu/vector-math.h"
#include "kernels/cpu/vector-shuffle.h"

#define WINDOW_BYTES (VEC_PICK_WORDS * 2)
/* A window holds both samples of at least one pixel. */
#define MAX_PICKS (VEC_PICK_WORDS / 2)
#define WEIGHT_ONE (1 << 14)

typedef struct {
  int32_t offsets[VEC_PICK_PARTS];
  bool last;
} Windows;

/* A position in the table. For each vector of pixels and each component, @vectors has the weights,
 * the factors that bring each sample to the top of its word, and a control for each of @windows. */
typedef struct {
  VecWords *vectors;
  Windows *windows;
} Table;

/* Each member's own. */
typedef struct {
  Table table;
  float *planes; /* one row of each channel, on its way to a channels-last output */
} Scratch;

typedef struct {
  const ClikaFrameSampling *samplings;
  const ClikaImage *output;
  char *scratch;
} Job;

/* The two rows of a component that an output row lies between. */
typedef struct {
  const uint8_t *upper, *lower;
  float weight;
} RowPair;

static size_t
count_scratch_vectors (ptrdiff_t width, size_t *windows_start, size_t *planes_start)
{
  size_t groups = (size_t) clika_ceil_div (width, VEC_LANES) * 3;

  *windows_start = groups * (2 + MAX_PICKS);
  *planes_start = *windows_start + groups * MAX_PICKS * sizeof (Windows) / sizeof (Vec) + 1;
  return *planes_start + groups;
}

static size_t
scratch_size (const ClikaImage *output, int team_size)
{
  size_t windows, planes;

  return count_scratch_vectors (output->width, &windows, &planes) * sizeof (Vec) * team_size;
}

static Scratch
get_scratch (const Job *job, int member)
{
  size_t windows, planes, count = count_scratch_vectors (job->output->width, &windows, &planes);
  VecWords *start = (VecWords *) job->scratch + count * member;

  return (Scratch){{start, (Windows *) (start + windows)}, (float *) (start + planes)};
}

/* The bytes of a row that may be read. */
static int32_t
row_size (const ClikaFrameComponent *component, int sample_size)
{
  return (component->x.size - 1) * component->step + sample_size;
}

/* Places a window at the leftmost of a part's @samples, takes all that it holds and marks them
 * INT32_MAX. Returns whether any are left. */
static bool
plan_window (int32_t *samples, int32_t last_offset, int32_t *offset, uint16_t *control,
             uint16_t *factors, int sample_size)
{
  int32_t start = last_offset, left = 0;

  for (int i = 0; i < VEC_PICK_WORDS; i++)
    start = samples[i] < start ? samples[i] : start;
  for (int i = 0; i < VEC_PICK_WORDS; i++) {
    int32_t byte = samples[i] - start;
    bool inside = byte < WINDOW_BYTES;

    control[i] = inside ? vec_pick_control (byte >> 1) : VEC_PICK_NOTHING;
    factors[i] = !inside ? factors[i] : (byte & 1) + sample_size > 1 ? 1 : 256;
    samples[i] = inside ? INT32_MAX : samples[i];
    left |= samples[i] != INT32_MAX;
  }
  *offset = start;
  return left;
}

/* Appends the entries of the vector of pixels that starts at @x. */
static void
plan_vector (Table *table, const ClikaFrameSampling *sampling, int index, ptrdiff_t x)
{
  const ClikaFrameComponent *component = &sampling->components[index];
  int32_t last_offset =
      (int32_t) clika_max (row_size (component, sampling->sample_size) - WINDOW_BYTES, 0);
  int32_t samples[VEC_LANES * 2];
  uint16_t weights[VEC_LANES * 2], factors[VEC_LANES * 2] = {0}, control[VEC_LANES * 2];
  VecWords *head = table->vectors;
  bool more = true;

  for (int i = 0; i < VEC_LANES * 2; i += 2) {
    ClikaFrameTaps taps = clika_frame_axis_taps (&component->x, x + i / 2);

    samples[i] = taps.first * component->step;
    samples[i + 1] = taps.second * component->step;
    weights[i + 1] = (uint16_t) ((int) (taps.weight * 2 * WEIGHT_ONE + 1) / 2);
    weights[i] = WEIGHT_ONE - weights[i + 1];
  }
  for (table->vectors += 2; more; table->vectors++, table->windows++) {
    more = false;
    for (ptrdiff_t part = 0; part < VEC_PICK_PARTS; part++) {
      ptrdiff_t word = part * VEC_PICK_WORDS;

      more |= plan_window (samples + word, last_offset, &table->windows->offsets[part],
                           control + word, factors + word, sampling->sample_size);
    }
    memcpy (table->vectors, control, sizeof control);
    table->windows->last = !more;
  }
  memcpy (&head[0], weights, sizeof weights);
  memcpy (&head[1], factors, sizeof factors);
}

static void
plan_row (Table table, const ClikaFrameSampling *sampling)
{
  for (ptrdiff_t x = 0; x < sampling->width; x += VEC_LANES)
    for (int i = 0; i < sampling->n_components; i++)
      plan_vector (&table, sampling, i, x);
}

/* Consumes the entries that plan_vector() made. The result is WEIGHT_ONE times too large. */
VEC_INLINE Vec
sample_vector (Table *table, const RowPair *rows, int shift)
{
  VecWords weights = table->vectors[0], factors = table->vectors[1], upper = {0}, lower = {0};

  table->vectors += 2;
  do {
    VecWords control = *table->vectors++;

    upper = vec_pick (upper, rows->upper, table->windows->offsets, control);
    lower = vec_pick (lower, rows->lower, table->windows->offsets, control);
  } while (!table->windows++->last);

  Vec above = vec_from_int (vec_dot_words (upper * factors >> shift, weights));
  Vec below = vec_from_int (vec_dot_words (lower * factors >> shift, weights));
  return vec_fma (below - above, vec_splat (rows->weight), above);
}

VEC_INLINE void
convert_row (float *output, ptrdiff_t plane_stride, const ClikaFrameSampling *sampling, Table table,
             const RowPair *rows, int n_components, int n_channels, int shift)
{
  /* A copy, which the stores below cannot be thought to change. */
  ClikaFrameSampling colors = *sampling;

  for (int c = 0; c < n_channels; c++)
    for (int i = 0; i < n_components; i++)
      colors.matrix[c][i] *= 1.0f / WEIGHT_ONE;

  for (ptrdiff_t x = 0; x < colors.width; x += VEC_LANES) {
    Vec samples[3];

    VEC_UNROLL
    for (int i = 0; i < n_components; i++)
      samples[i] = sample_vector (&table, &rows[i], shift);
    VEC_UNROLL
    for (int c = 0; c < n_channels; c++) {
      Vec value = vec_splat (colors.offset[c]);

      VEC_UNROLL
      for (int i = 0; i < n_components; i++)
        value = vec_fma (samples[i], vec_splat (colors.matrix[c][i]), value);
      value = vec_fma (vec_clip (value, 0, 255), vec_splat (colors.gain[c]),
                       vec_splat (colors.bias[c]));
      vec_store_part (output + c * plane_stride + x, value, vec_count (colors.width - x));
    }
  }
}

/* Writes row @y of the destination rectangle. */
static void
sample_row (float *output, ptrdiff_t plane_stride, int n_channels,
            const ClikaFrameSampling *sampling, Table table, ptrdiff_t y)
{
  int shift = sampling->sample_size == 1 ? 8 : CLIKA_FRAME_WIDE_SAMPLE_SHIFT;
  uint8_t padded[3][2][WINDOW_BYTES];
  RowPair rows[3] = {0};

  for (int i = 0; i < sampling->n_components; i++) {
    const ClikaFrameComponent *component = &sampling->components[i];
    ClikaFrameTaps taps = clika_frame_axis_taps (&component->y, y);
    int32_t size = row_size (component, sampling->sample_size);

    rows[i] = (RowPair){component->data + taps.first * component->stride,
                        component->data + taps.second * component->stride, taps.weight};
    if (size < WINDOW_BYTES) {
      memset (padded[i], 0, sizeof padded[i]);
      rows[i].upper = memcpy (padded[i][0], rows[i].upper, size);
      rows[i].lower = memcpy (padded[i][1], rows[i].lower, size);
    }
  }

  if (sampling->n_components == 3 && n_channels == 3)
    convert_row (output, plane_stride, sampling, table, rows, 3, 3, shift);
  else if (sampling->n_components == 3)
    convert_row (output, plane_stride, sampling, table, rows, 3, 1, shift);
  else if (n_channels == 3)
    convert_row (output, plane_stride, sampling, table, rows, 1, 3, shift);
  else
    convert_row (output, plane_stride, sampling, table, rows, 1, 1, shift);
}

/* Writes row @y of the output, borders included, as one plane for each channel. */
static void
compose_row (ClikaBlock planes, const ClikaImage *output, const ClikaFrameSampling *sampling,
             Table table, ptrdiff_t y)
{
  ClikaBlock fill = {(float *) sampling->fill, 1, 0}, right = planes;
  ptrdiff_t end = sampling->left + sampling->width;

  if (y < sampling->top || y >= sampling->top + sampling->height) {
    block_copy_floats (planes, fill, output->channels, output->width);
    return;
  }
  right.data = block_row (planes, 0) + end;
  block_copy_floats (planes, fill, output->channels, sampling->left);
  sample_row (block_row (planes, 0) + sampling->left, planes.row_stride, (int) output->channels,
              sampling, table, y - sampling->top);
  block_copy_floats (right, fill, output->channels, output->width - end);
}

static void
run_rows (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const Job *job = args;
  const ClikaImage *output = job->output;
  Scratch scratch = get_scratch (job, member);
  ClikaBlock staged = {scratch.planes, clika_ceil_div (output->width, VEC_LANES) * VEC_LANES, 1};

  for (ptrdiff_t row = begin; row < end; row++) {
    ptrdiff_t n = row / output->height, y = row % output->height;
    ClikaBlock target = {(float *) output->data + n * output->batch_stride + y * output->row_stride,
                         output->channel_stride, output->pixel_stride};

    if (row == begin || y == 0)
      plan_row (scratch.table, &job->samplings[n]);
    compose_row (output->pixel_stride == 1 ? target : staged, output, &job->samplings[n],
                 scratch.table, y);
    if (output->pixel_stride != 1)
      block_copy_floats (target, staged, output->channels, output->width);
  }
}

static void
run (const ClikaFrameSampling *samplings, const ClikaImage *output, void *scratch, ClikaTeam *team)
{
  clika_share (team, run_rows, &(Job){samplings, output, scratch}, output->batch * output->height,
               output->width * output->channels);
}

const ClikaFrameKernels CLIKA_PER_SET (clika_frame_kernels) = {scratch_size, run};
