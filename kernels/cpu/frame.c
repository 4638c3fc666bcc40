/* Every row of the output takes its samples from the same columns, so a table is made first of
 * how to pick them out of a source row: for each vector of pixels and each component, the few
 * windows of bytes that hold them, and a shuffle for each window. A lane then has a pixel's left
 * and right samples side by side, and one multiplication blends them.
 *
 * Packed RGB would need the same many windows three times. There the table has an offset for each
 * pixel instead, at which one load finds all six samples. */
#include "kernels/cpu/frame.h"

#include "kernels/cpu/prefetch.h"
#include "kernels/cpu/share.h"
#include "kernels/cpu/vector-math.h"
#include "kernels/cpu/vector-pick.h"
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
 * and then a control for each of @windows. Before those, each vector of the first @n_packed pixels
 * has its weights and its offsets. */
typedef struct {
  VecWords *vectors;
  Windows *windows;
  ptrdiff_t n_packed;
  int first; /* of those pixels, the component that comes first in memory */
} Table;

typedef enum {
  FORM_GRAY,
  FORM_NARROW,
  FORM_WIDE,
  FORM_PACKED,
} Form;

/* Part of a row of the output. */
typedef struct {
  float *data;
  ptrdiff_t channel_stride; /* 1 when the channels are interleaved */
  int n_channels;
} Target;

typedef struct {
  const ClikaFrameSampling *samplings;
  const ClikaImage *output;
  char *scratch;
} Job;

/* The two rows of a component that an output row lies between. */
typedef struct {
  const uint8_t *upper, *lower;
  float weight;
  const uint8_t *next_upper, *next_lower; /* those of the next output row */
} RowPair;

static size_t
count_table_vectors (ptrdiff_t width)
{
  return (size_t) clika_ceil_div (width, VEC_LANES) * 3 * (1 + MAX_PICKS);
}

/* In whole vectors, with room for as many windows as there are vectors. */
static size_t
get_table_size (ptrdiff_t width)
{
  size_t n_vectors = count_table_vectors (width);

  return (n_vectors + n_vectors * sizeof (Windows) / sizeof (Vec) + 1) * sizeof (Vec);
}

/* Each member makes its own table. */
static size_t
scratch_size (const ClikaImage *output, int team_size)
{
  return get_table_size (output->width) * team_size;
}

/* Places a window at the leftmost of a part's @samples, takes all that it holds and marks them
 * INT32_MAX. Returns whether any are left. */
static bool
plan_window (int32_t *samples, int32_t last_offset, int32_t *offset, uint16_t *control, bool wide)
{
  int32_t start = last_offset, left = 0;

  for (int i = 0; i < VEC_PICK_WORDS; i++)
    start = samples[i] < start ? samples[i] : start;
  for (int i = 0; i < VEC_PICK_WORDS; i++) {
    int32_t byte = samples[i] - start;
    bool inside = byte < WINDOW_BYTES;

    control[i] = inside ? vec_pick_control (byte, wide) : VEC_PICK_NOTHING;
    samples[i] = inside ? INT32_MAX : samples[i];
    left |= samples[i] != INT32_MAX;
  }
  *offset = start;
  return left;
}

/* Appends the weights of the vector of pixels that starts at @x, and gives its samples' offsets. */
static void
plan_weights (Table *table, const ClikaFrameComponent *component, ptrdiff_t x,
              int32_t samples[VEC_LANES * 2])
{
  uint16_t weights[VEC_LANES * 2];

  for (int i = 0; i < VEC_LANES * 2; i += 2) {
    ClikaFrameTaps taps = clika_frame_axis_taps (&component->x, x + i / 2);

    samples[i] = taps.first * component->step;
    samples[i + 1] = taps.second * component->step;
    weights[i + 1] = (uint16_t) ((int) (taps.weight * 2 * WEIGHT_ONE + 1) / 2);
    weights[i] = WEIGHT_ONE - weights[i + 1];
  }
  memcpy (table->vectors++, weights, sizeof weights);
}

/* Appends the entries of the vector of pixels that starts at @x. */
static void
plan_vector (Table *table, const ClikaFrameSampling *sampling, int index, ptrdiff_t x)
{
  const ClikaFrameComponent *component = &sampling->components[index];
  int32_t last_offset = (int32_t) clika_max (
      clika_frame_row_size (component, sampling->sample_size) - WINDOW_BYTES, 0);
  int32_t samples[VEC_LANES * 2];
  uint16_t control[VEC_LANES * 2];
  bool more = true;

  plan_weights (table, component, x, samples);
  for (; more; table->vectors++, table->windows++) {
    more = false;
    for (ptrdiff_t part = 0; part < VEC_PICK_PARTS; part++) {
      ptrdiff_t word = part * VEC_PICK_WORDS;

      more |= plan_window (samples + word, last_offset, &table->windows->offsets[part],
                           control + word, sampling->sample_size == 2);
    }
    memcpy (table->vectors, control, sizeof control);
    table->windows->last = !more;
  }
}

/* The first in memory of three bytes that lie side by side, in their order or against it; or -1.
 * No format subsamples one of three such. */
static int
find_first_packed (const ClikaFrameSampling *sampling)
{
  const ClikaFrameComponent *all = sampling->components;
  bool packed = sampling->n_components == 3 && sampling->sample_size == 1;

  /* A shorter row is read from copies. */
  for (int i = 0; packed && i < 3; i++)
    packed = all[i].step == all[1].step && (all[i].step == 3 || all[i].step == 4) &&
             clika_frame_row_size (&all[i], 1) >= WINDOW_BYTES;
  if (packed && all[0].data + 1 == all[1].data && all[1].data + 1 == all[2].data)
    return 0;
  return packed && all[2].data + 1 == all[1].data && all[1].data + 1 == all[0].data ? 2 : -1;
}

/* Pixels count as packed as far as their loads stay within the row. */
static Table
plan_row (Table start, const ClikaFrameSampling *sampling)
{
  Table table = start;
  ptrdiff_t x = 0;

  start.first = find_first_packed (sampling);
  for (; start.first >= 0 && x < sampling->width; x += VEC_LANES) {
    const ClikaFrameComponent *first = &sampling->components[start.first];
    int32_t samples[VEC_LANES * 2];
    VecInt offsets;
    bool fits = true;

    plan_weights (&table, first, x, samples);
    for (ptrdiff_t i = 0; i < VEC_LANES; i++) {
      offsets[i] = samples[2 * i];
      fits &= offsets[i] + VEC_PAIR_BYTES <= clika_frame_row_size (first, 3);
    }
    if (!fits) {
      table.vectors--;
      break;
    }
    *table.vectors++ = (VecWords) offsets;
  }
  for (start.n_packed = x; x < sampling->width; x += VEC_LANES)
    for (int i = 0; i < sampling->n_components; i++)
      plan_vector (&table, sampling, i, x);
  return start;
}

/* Picks from the table's next windows, and returns their control. A decoder seldom leaves a frame
 * in this core's cache, so the same windows of the next rows are asked for meanwhile. */
VEC_INLINE VecWords
pick_samples (Table *table, const RowPair *rows, VecWords *upper, VecWords *lower)
{
  const int32_t *offsets = table->windows->offsets;
  VecWords control = *table->vectors++;

  __builtin_prefetch (rows->next_upper + offsets[0], 0, 2);
  __builtin_prefetch (rows->next_lower + offsets[0], 0, 2);
  *upper = vec_pick (*upper, rows->upper, offsets, control);
  *lower = vec_pick (*lower, rows->lower, offsets, control);
  return control;
}

/* The result is WEIGHT_ONE times too large. */
VEC_INLINE Vec
interpolate (VecWords upper, VecWords lower, VecWords weights, const RowPair *rows)
{
  Vec above = vec_from_int (vec_dot_words (upper, weights));
  Vec below = vec_from_int (vec_dot_words (lower, weights));

  return vec_fma (below - above, vec_splat (rows->weight), above);
}

/* Gives each of a pixel's three bytes beside that of the pixel to its right. */
VEC_INLINE void
unpack (const Vec pair[2], int step, VecWords samples[3])
{
  VecBits left = (VecBits) pair[0], right = (VecBits) pair[1];

  if (step == 3)
    right = left >> 24 | right << 8;

  VecWords first_two = (VecWords) ((left & 0xffff) | right << 16);
  samples[0] = first_two & 0xff;
  samples[1] = first_two >> 8;
  samples[2] = (VecWords) ((left >> 16 & 0xff) | (right & 0xff0000));
}

/* The samples come in the order of memory. */
VEC_INLINE void
sample_packed (Table *table, const RowPair *rows, int step, Vec samples[3])
{
  VecWords weights = *table->vectors++, upper[3], lower[3];
  const int32_t *offsets = (const int32_t *) table->vectors++;
  Vec pairs[4];

  VEC_UNROLL
  for (int i = 0; i < VEC_LANES; i += 4) {
    __builtin_prefetch (rows->next_upper + offsets[i], 0, 2);
    __builtin_prefetch (rows->next_lower + offsets[i], 0, 2);
  }
  vec_load_pairs (rows->upper, rows->lower, offsets, pairs);
  unpack (pairs, step, upper);
  unpack (pairs + 2, step, lower);
  VEC_UNROLL
  for (int i = 0; i < 3; i++)
    samples[i] = interpolate (upper[i], lower[i], weights, rows);
}

/* Consumes the entries that plan_vector() made. */
VEC_INLINE Vec
sample_vector (Table *table, const RowPair *rows, bool wide, int shift)
{
  VecWords weights = *table->vectors++, upper = {0}, lower = {0};
  VecWords controls = pick_samples (table, rows, &upper, &lower);

  while (!table->windows++->last)
    controls &= pick_samples (table, rows, &upper, &lower);
  upper = wide ? upper >> shift & CLIKA_FRAME_WIDE_MASK : vec_pick_finish_narrow (upper, controls);
  lower = wide ? lower >> shift & CLIKA_FRAME_WIDE_MASK : vec_pick_finish_narrow (lower, controls);
  return interpolate (upper, lower, weights, rows);
}

/* Stores pixels @x to @end - 1, or as many of them as a vector holds. */
VEC_INLINE void
store_pixels (Target target, ptrdiff_t x, ptrdiff_t end, Vec values[3])
{
  ptrdiff_t count = end - x;

  if (target.n_channels == 3 && target.channel_stride == 1) {
    vec_interleave_three (values);
    VEC_UNROLL
    for (ptrdiff_t i = 0; i < 3; i++) {
      clika_prefetch_ahead (target.data + 3 * x + i * VEC_LANES);
      if (count >= VEC_LANES)
        vec_store (target.data + 3 * x + i * VEC_LANES, values[i]);
      else if (3 * count > i * VEC_LANES)
        vec_store_part (target.data + 3 * x + i * VEC_LANES, values[i],
                        vec_count (3 * count - i * VEC_LANES));
    }
    return;
  }
  VEC_UNROLL
  for (int c = 0; c < 3; c++)
    if (c < target.n_channels && count >= VEC_LANES)
      vec_store (target.data + c * target.channel_stride + x, values[c]);
    else if (c < target.n_channels)
      vec_store_part (target.data + c * target.channel_stride + x, values[c], (int) count);
}

/* Converts the packed pixels or the others, and moves @position past their entries. */
VEC_INLINE void
convert_row (Target target, const ClikaFrameSampling *sampling, Table *position,
             const RowPair *rows, Form form)
{
  /* Copies, which the stores below cannot be thought to change. */
  ClikaFrameSampling colors = *sampling;
  Table table = *position;
  bool packed = form == FORM_PACKED, reversed = packed && table.first > 0;
  bool wide = form == FORM_WIDE || (form == FORM_GRAY && colors.sample_size == 2);
  int n_components = form == FORM_GRAY ? 1 : 3;
  ptrdiff_t end = colors.left + (packed ? clika_min (table.n_packed, colors.width) : colors.width);

  for (int c = 0; c < 3; c++)
    for (int i = 0; i < n_components; i++)
      colors.matrix[c][i] = sampling->matrix[c][reversed ? 2 - i : i] * (1.0f / WEIGHT_ONE);

  for (ptrdiff_t x = colors.left + (packed ? 0 : table.n_packed); x < end; x += VEC_LANES) {
    Vec samples[3], values[3];

    if (packed)
      sample_packed (&table, &rows[table.first], colors.components[0].step, samples);
    VEC_UNROLL
    for (int i = 0; !packed && i < n_components; i++)
      samples[i] = sample_vector (&table, &rows[i], wide, colors.sample_shift);
    VEC_UNROLL
    for (int c = 0; c < 3; c++) {
      Vec value = vec_splat (colors.offset[c]);

      VEC_UNROLL
      for (int i = 0; i < n_components; i++)
        value = vec_fma (samples[i], vec_splat (colors.matrix[c][i]), value);
      values[c] = vec_fma (vec_clip (value, 0, 255), vec_splat (colors.gain[c]),
                           vec_splat (colors.bias[c]));
    }
    store_pixels (target, x, end, values);
  }
  *position = table;
}

/* Writes row @y of the destination rectangle. */
static void
sample_row (Target target, const ClikaFrameSampling *sampling, Table table, ptrdiff_t y)
{
  uint8_t padded[3][2][WINDOW_BYTES];
  RowPair rows[3] = {0};

  for (int i = 0; i < sampling->n_components; i++) {
    const ClikaFrameComponent *component = &sampling->components[i];
    ClikaFrameTaps taps = clika_frame_axis_taps (&component->y, y);
    ClikaFrameTaps next = clika_frame_axis_taps (&component->y, y + 1);
    int32_t size = clika_frame_row_size (component, sampling->sample_size);

    rows[i] = (RowPair){component->data + taps.first * component->stride,
                        component->data + taps.second * component->stride, taps.weight,
                        component->data + next.first * component->stride,
                        component->data + next.second * component->stride};
    if (size < WINDOW_BYTES) {
      memset (padded[i], 0, sizeof padded[i]);
      rows[i].upper = memcpy (padded[i][0], rows[i].upper, size);
      rows[i].lower = memcpy (padded[i][1], rows[i].lower, size);
    }
  }

  if (table.n_packed > 0)
    convert_row (target, sampling, &table, rows, FORM_PACKED);
  if (sampling->n_components == 1)
    convert_row (target, sampling, &table, rows, FORM_GRAY);
  else if (sampling->sample_size == 2)
    convert_row (target, sampling, &table, rows, FORM_WIDE);
  else
    convert_row (target, sampling, &table, rows, FORM_NARROW);
}

static void
fill_border (Target target, const float fill[3], ptrdiff_t start, ptrdiff_t end)
{
  Vec channels[3] = {vec_splat (fill[0]), vec_splat (fill[1]), vec_splat (fill[2])};

  for (ptrdiff_t x = start; x < end; x += VEC_LANES)
    store_pixels (target, x, end, (Vec[]){channels[0], channels[1], channels[2]});
}

static void
run_rows (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const Job *job = args;
  const ClikaImage *output = job->output;
  VecWords *vectors = (VecWords *) (job->scratch + get_table_size (output->width) * member);
  Table table = {vectors, (Windows *) (vectors + count_table_vectors (output->width)), 0, -1};

  for (ptrdiff_t row = begin; row < end; row++) {
    ptrdiff_t n = row / output->height, y = row % output->height;
    const ClikaFrameSampling *sampling = &job->samplings[n];
    Target target = {(float *) output->data + n * output->batch_stride + y * output->row_stride,
                     output->channel_stride, (int) output->channels};

    if (row == begin || y == 0)
      table = plan_row (table, sampling);
    if (y < sampling->top || y >= sampling->top + sampling->height) {
      fill_border (target, sampling->fill, 0, output->width);
      continue;
    }
    fill_border (target, sampling->fill, 0, sampling->left);
    sample_row (target, sampling, table, y - sampling->top);
    fill_border (target, sampling->fill, sampling->left + sampling->width, output->width);
  }
}

static void
run (const ClikaFrameSampling *samplings, const ClikaImage *output, void *scratch, ClikaTeam *team)
{
  clika_share (team, run_rows, &(Job){samplings, output, scratch}, output->batch * output->height,
               output->width * output->channels);
}

const ClikaFrameKernels CLIKA_PER_SET (clika_frame_kernels) = {scratch_size, run};
