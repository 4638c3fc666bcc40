/* The depthwise and grouped layers that cannot slide. For a block of outputs and a vector of
 * channels, the inputs are copied into a patch, with their padding and already in the lanes of
 * their outputs. The sums then meet no edge and no shuffle, and read only the nearest cache. */
#include "kernels/cpu/convolution/depthwise.h"
#include "kernels/cpu/convolution/split.h"
#include "kernels/cpu/vector-shuffle.h"

#define STRIP 8
/* In vectors of outputs. */
#define MAX_BLOCK 256
#define MAX_BLOCK_WIDTH 16
#define MIN_BLOCK_HEIGHT 4
#define PATCH_VECTORS (32768 / (ptrdiff_t) sizeof (Vec))
/* With fewer taps, a block that needs no padding is read where it lies. */
#define MIN_COPIED_TAPS 8

/* One axis of the blocks. Output i and tap k meet at slot i * @output_step + k * @tap_step of the
 * patch. Windows that lie far apart, or whose taps do, share no slots. */
typedef struct {
  ptrdiff_t n_blocks, length;
  ptrdiff_t n_slots, output_step, tap_step;
  bool shares_slots;
} Side;

typedef struct {
  const ClikaConv *conv;
  Side down, across;
  ptrdiff_t n_planes;
  ptrdiff_t n_pixels; /* in a vector; several where they are small */
  ptrdiff_t slot_floats, row_floats, plane_floats, n_terms;
  ClikaSplit split; /* its rows are the blocks */
  void *scratch;
} Patches;

typedef struct {
  ptrdiff_t n, y, x, height, width;
  bool is_copied;
  /* Where each vector of outputs has its window, its place and its residual. */
  ptrdiff_t count, windows[MAX_BLOCK], outputs[MAX_BLOCK], residuals[MAX_BLOCK];
  ptrdiff_t *terms;
  float *patch;
} Block;

static Side
cut_side (const ClikaConvAxis *axis, ptrdiff_t size, ptrdiff_t longest)
{
  ptrdiff_t n_blocks = clika_ceil_div (size, longest), length = clika_ceil_div (size, n_blocks);
  ptrdiff_t reach = (length - 1) * axis->stride + (axis->kernel - 1) * axis->dilation + 1;

  if (reach <= length * axis->kernel)
    return (Side){n_blocks, length, reach, axis->stride, axis->dilation, true};
  return (Side){n_blocks, length, length * axis->kernel, 1, length, false};
}

/* The input position that a slot holds, in a block that starts at output @first. */
static ptrdiff_t
find_source (const Side *side, const ClikaConvAxis *axis, ptrdiff_t first, ptrdiff_t slot)
{
  return first * axis->stride - axis->pad +
         (side->shares_slots
              ? slot
              : slot % side->length * axis->stride + slot / side->length * axis->dilation);
}

static Patches
lay_out (const ClikaConv *conv, ptrdiff_t n_pixels)
{
  const ClikaImage *output = &conv->output;
  ptrdiff_t height = clika_min (output->height, MAX_BLOCK / MAX_BLOCK_WIDTH);
  Patches patches = {
      .conv = conv,
      .across = cut_side (&conv->x, output->width, MAX_BLOCK / height * n_pixels),
      .n_planes = count_planes (conv),
      .n_pixels = n_pixels,
      .slot_floats = n_pixels > 1 ? conv->groups : VEC_LANES,
  };

  patches.n_terms = patches.n_planes * conv->y.kernel * conv->x.kernel;
  patches.row_floats = round_up (patches.across.n_slots * patches.slot_floats, VEC_LANES);
  do {
    patches.down = cut_side (&conv->y, output->height, height);
    patches.plane_floats = patches.down.n_slots * patches.row_floats;
    height /= 2;
  } while (height >= MIN_BLOCK_HEIGHT &&
           patches.n_planes * patches.plane_floats > PATCH_VECTORS * VEC_LANES);
  return patches;
}

/* How many pixels a vector could hold, if the images are dense. */
static ptrdiff_t
count_small_pixels (const ClikaConv *conv)
{
  ptrdiff_t count = clika_max (VEC_LANES / conv->groups, 1);

  return has_one_channel_a_group (conv) && conv->z.kernel == 0 && conv->x.stride == 1 &&
                 conv->x.dilation == 1 && conv->output.width >= count
             ? count
             : 1;
}

bool
clika_depthwise_has_small_pixels (const ClikaConv *conv)
{
  ptrdiff_t channels = conv->groups;

  return count_small_pixels (conv) > 1 && conv->input.pixel_stride == channels &&
         conv->output.pixel_stride == channels &&
         (!conv->residual.data || conv->residual.pixel_stride == channels);
}

/* The patch, a vector to read past it, and the table of terms. */
static ptrdiff_t
member_scratch_size (const Patches *patches)
{
  return (patches->n_planes * patches->plane_floats + VEC_LANES) * (ptrdiff_t) sizeof (float) +
         patches->n_terms * (ptrdiff_t) sizeof (ptrdiff_t);
}

size_t
clika_depthwise_patches_size (const ClikaConv *conv, int team_size)
{
  Patches plain = lay_out (conv, 1), small = lay_out (conv, count_small_pixels (conv));

  return clika_scratch_for_team (
      clika_max (member_scratch_size (&plain), member_scratch_size (&small)), team_size);
}

static bool
is_inside (const ClikaConvAxis *axis, ptrdiff_t first, ptrdiff_t length, ptrdiff_t size)
{
  ptrdiff_t start = first * axis->stride - axis->pad;

  return start >= 0 &&
         start + (length - 1) * axis->stride + (axis->kernel - 1) * axis->dilation < size;
}

/* The slices of a volume come innermost, since neighbouring ones read the same inputs. */
static void
place_block (const Patches *patches, ptrdiff_t index, Block *block)
{
  const ClikaConv *conv = patches->conv;
  const ClikaImage *output = &conv->output;
  ptrdiff_t n_down = patches->down.n_blocks, n_across = patches->across.n_blocks;
  bool is_volume = conv->z.kernel > 0;
  ptrdiff_t place = is_volume ? index / output->batch : index % (n_down * n_across);

  block->n = is_volume ? index % output->batch : index / (n_down * n_across);
  block->y = place / n_across * output->height / n_down;
  block->x = place % n_across * output->width / n_across;
  block->height = (place / n_across + 1) * output->height / n_down - block->y;
  block->width = (place % n_across + 1) * output->width / n_across - block->x;
  block->is_copied = is_volume || patches->n_terms >= MIN_COPIED_TAPS || conv->groups < VEC_LANES ||
                     !has_one_channel_a_group (conv) ||
                     !is_inside (&conv->y, block->y, block->height, conv->input.height) ||
                     !is_inside (&conv->x, block->x, block->width, conv->input.width);
}

/* Lists where a row's vectors start. A last one of small pixels overlaps the one before. */
static void
list_row (const Patches *patches, const Block *block, ptrdiff_t first, ptrdiff_t pixel_step,
          ptrdiff_t count, ptrdiff_t *offsets)
{
  fill_sequence (offsets, count, first, patches->n_pixels * pixel_step);
  offsets[count - 1] = first + (block->width - patches->n_pixels) * pixel_step;
}

static void
list_block (const Patches *patches, Block *block)
{
  const ClikaConv *conv = patches->conv;
  const Side *down = &patches->down, *across = &patches->across;
  ptrdiff_t in_row = clika_ceil_div (block->width, patches->n_pixels);
  ptrdiff_t row = block->is_copied ? patches->row_floats : conv->input.row_stride;
  ptrdiff_t column = block->is_copied ? patches->slot_floats : conv->input.pixel_stride;
  Side y = block->is_copied ? *down
                            : (Side){.output_step = conv->y.stride, .tap_step = conv->y.dilation};
  Side x = block->is_copied ? *across
                            : (Side){.output_step = conv->x.stride, .tap_step = conv->x.dilation};

  for (ptrdiff_t i = 0; i < patches->n_planes * conv->y.kernel; i++)
    fill_sequence (block->terms + i * conv->x.kernel, conv->x.kernel,
                   i / conv->y.kernel * patches->plane_floats +
                       i % conv->y.kernel * y.tap_step * row,
                   x.tap_step * column);
  block->count = block->height * in_row;
  for (ptrdiff_t i = 0; i < block->height; i++) {
    list_row (patches, block, i * y.output_step * row, x.output_step * column, in_row,
              block->windows + i * in_row);
    list_row (patches, block, pixel_offset (&conv->output, block->n, block->y + i, block->x),
              conv->output.pixel_stride, in_row, block->outputs + i * in_row);
    if (conv->residual.data)
      list_row (patches, block, pixel_offset (&conv->residual, block->n, block->y + i, block->x),
                conv->residual.pixel_stride, in_row, block->residuals + i * in_row);
  }
}

/* Fills @count slots of every plane from pixels that are @step apart. */
static void
spread_groups (const Patches *patches, ptrdiff_t channel, const float *from, ptrdiff_t step,
               ptrdiff_t count, float *to)
{
  ptrdiff_t first, channels = patches->conv->input.channels;
  VecInt starts = find_groups (patches->conv, channel, &first);

  for (int plane = 0; plane < patches->n_planes; plane++, to += patches->plane_floats) {
    VecInt sources = starts + plane;

    for (int c = 0; c <= sources[VEC_LANES - 1] && first + c < channels; c += VEC_LANES) {
      int lanes = vec_count (channels - first - c);

      for (ptrdiff_t i = 0; i < count; i++) {
        Vec x = vec_permute (vec_load_part (from + i * step + first + c, lanes),
                             sources & (VEC_LANES - 1));

        vec_store (to + i * VEC_LANES,
                   c == 0 ? x : vec_select (sources >= c, x, vec_load (to + i * VEC_LANES)));
      }
    }
  }
}

static void
copy_pixels (const Patches *patches, ptrdiff_t channel, const float *from, ptrdiff_t step,
             ptrdiff_t count, float *to)
{
  const ClikaConv *conv = patches->conv;
  int lanes = vec_count (conv->groups);

  if (patches->n_pixels > 1)
    memcpy (to, from, count * conv->groups * sizeof (float));
  else if (has_one_channel_a_group (conv))
    for (ptrdiff_t i = 0; i < count; i++)
      vec_store (to + i * VEC_LANES, vec_load_part (from + i * step + channel, lanes));
  else
    spread_groups (patches, channel, from, step, count, to);
}

static void
copy_image (const Patches *patches, const Block *block, ptrdiff_t n, ptrdiff_t channel, float *to)
{
  const ClikaConv *conv = patches->conv;
  const ClikaImage *input = &conv->input;
  const Side *across = &patches->across;
  ptrdiff_t run = across->shares_slots ? across->n_slots : across->length;
  ptrdiff_t step = across->shares_slots ? 1 : conv->x.stride;

  for (ptrdiff_t slot = 0; slot < across->n_slots; slot += run) {
    ptrdiff_t left = find_source (across, &conv->x, block->x, slot);
    ptrdiff_t first = clika_ceil_div (clika_max (-left, 0), step);
    ptrdiff_t end = clika_min (clika_ceil_div (clika_max (input->width - left, 0), step), run);

    for (ptrdiff_t row = 0; first < end && row < patches->down.n_slots; row++) {
      ptrdiff_t y = find_source (&patches->down, &conv->y, block->y, row);

      if (is_within (y, input->height))
        copy_pixels (patches, channel,
                     (const float *) input->data + pixel_offset (input, n, y, left + first * step),
                     step * input->pixel_stride, end - first,
                     to + row * patches->row_floats + (slot + first) * patches->slot_floats);
    }
  }
}

/* The padding is the same for all channels, so it stays from one vector of them to the next. */
static void
fill_patch (const Patches *patches, const Block *block, ptrdiff_t channel)
{
  const ClikaConvAxis *z = &patches->conv->z;

  if (z->kernel == 0)
    copy_image (patches, block, block->n, channel, block->patch);
  for (ptrdiff_t tap = 0; tap < z->kernel; tap++) {
    ptrdiff_t slice = block->n * z->stride - z->pad + tap * z->dilation;

    if (is_within (slice, patches->conv->input.batch))
      copy_image (patches, block, slice, channel, block->patch + tap * patches->plane_floats);
  }
}

/* What is the same for all of a block's outputs in one vector of channels. */
typedef struct {
  Vec bias;
  const float *input, *weights;
  int lanes;
  Destination to;
} Filter;

VEC_INLINE void
compute_strip (const Block *block, ptrdiff_t n_terms, const Filter *filter, ptrdiff_t first,
               int width)
{
  const float *windows[STRIP];
  Destination to = filter->to;
  Vec sums[STRIP];

  VEC_UNROLL
  for (int i = 0; i < width; i++) {
    windows[i] = filter->input + block->windows[first + i];
    KEEP_IN_REGISTER (windows[i]);
    sums[i] = filter->bias;
  }
  for (ptrdiff_t k = 0; k < n_terms; k++) {
    Vec tap = pin (vec_load (filter->weights + k * VEC_LANES));

    VEC_UNROLL
    for (int i = 0; i < width; i++)
      sums[i] = vec_fma (vec_load (windows[i] + block->terms[k]), tap, sums[i]);
  }
  to.output_pixels += first;
  to.residual_pixels += first;
  finish_sums (sums, (SumsShape){width, 1, ALL_PRESENT, filter->lanes}, &to);
}

static void
compute_vector (const Patches *patches, const Block *block, ptrdiff_t next)
{
  const ClikaConv *conv = patches->conv;
  ptrdiff_t channel = find_vector_start (next, conv->output.channels), i = 0;
  int lanes = vec_count (conv->output.channels);
  Filter filter = {
      conv->bias ? repeat_lanes (vec_load_part (conv->bias + channel, lanes), lanes) : vec_zero (),
      block->patch,
      conv->packed + next * patches->n_terms,
      lanes * (int) patches->n_pixels,
      {(float *) conv->output.data + channel, block->outputs, VEC_LANES,
       conv->residual.data ? (float *) conv->residual.data + channel : NULL, block->residuals,
       &conv->epilogue},
  };

  if (block->is_copied)
    fill_patch (patches, block, channel);
  else
    filter.input = (const float *) conv->input.data + channel +
                   pixel_offset (&conv->input, block->n, block->y * conv->y.stride - conv->y.pad,
                                 block->x * conv->x.stride - conv->x.pad);
  /* The last strip may overlap the one before. */
  for (; block->count >= STRIP && i < block->count; i += STRIP)
    compute_strip (block, patches->n_terms, &filter, clika_min (i, block->count - STRIP), STRIP);
  for (; i < block->count; i++)
    compute_strip (block, patches->n_terms, &filter, i, 1);
}

static void
run_task (const void *args, ptrdiff_t task, int member)
{
  const Patches *patches = args;
  ClikaShare share = clika_split_get_share (&patches->split, task);
  DepthwisePart part = take_channels (patches->conv, &patches->split, &share);
  ptrdiff_t patch_floats = patches->n_planes * patches->plane_floats + VEC_LANES;
  Block block = {
      .patch = clika_scratch_of_member (patches->scratch, member_scratch_size (patches), member)};

  block.terms = (ptrdiff_t *) (block.patch + patch_floats);
  for (ptrdiff_t i = share.first_row; i < share.first_row + share.n_rows; i++) {
    place_block (patches, i, &block);
    list_block (patches, &block);
    if (block.is_copied)
      memset (block.patch, 0, patch_floats * sizeof (float));
    for (ptrdiff_t next = part.first_channel; next < part.end_channel; next += VEC_LANES)
      compute_vector (patches, &block, next);
  }
}

void
clika_depthwise_run_patches (const ClikaConv *conv, double cycles, void *scratch, ClikaTeam *team)
{
  Patches patches =
      lay_out (conv, clika_depthwise_has_small_pixels (conv) ? count_small_pixels (conv) : 1);

  patches.scratch = scratch;
  patches.split = split_rows_and_channels (
      conv, conv->output.batch * patches.down.n_blocks * patches.across.n_blocks, cycles);
  clika_split_run (&patches.split, team, run_task, &patches);
}
