/* Winograd convolution. A task transforms a block of tiles, multiplies them by the weights, one
 * matrix product for each point, and transforms them back, all within the core's cache.
 *
 * The block is laid out as [tile][vector of channels][slot]. Point p's inputs are in slot p + 1 and
 * its products go to slot p, whose inputs have just been used: that halves the block, and the
 * stores find their lines in the nearest cache.
 *
 * In int16, a point's inputs are rounded just before their product, with a scale for each tile.
 *
 * Each group is a layer of its own. A task takes its tiles through several of them in turn. */
#include "kernels/cpu/convolution/winograd.h"

#include <math.h>

#include "kernels/cpu/convolution/int16.h"
#include "kernels/cpu/convolution/split.h"
#include "kernels/cpu/convolution/tile.h"

#define MAX_BLOCK_TILES 64

typedef struct {
  const ClikaConv *whole;
  ClikaConv conv; /* one group of it */
  const WinogradVariant *variant;
  ptrdiff_t tiles_down, tiles_across;
  ptrdiff_t n_points, n_slots, tile_vectors;
  ptrdiff_t panel_channels, panels_per_group;
  PackedLayout packed;
  ClikaSplit split;
  void *scratch;

  /* A member's own. */
  ptrdiff_t *rows, *terms;
  WinogradPixels pixels;
} Winograd;

/* A dilated axis is as many interleaved plain ones. */
static ptrdiff_t
count_tiles (ptrdiff_t size, ptrdiff_t outputs, ptrdiff_t dilation)
{
  ptrdiff_t span = outputs * dilation;
  return size / span * dilation + clika_min (size % span, dilation);
}

static ptrdiff_t
tile_start (ptrdiff_t index, ptrdiff_t outputs, ptrdiff_t dilation)
{
  return dilation == 1 ? index * outputs : index / dilation * outputs * dilation + index % dilation;
}

/* The weights are a matrix for each point, in panels. */
static ptrdiff_t
find_column (const ClikaConv *conv, ptrdiff_t point, ptrdiff_t channel)
{
  return point * round_up (conv->output.channels, VEC_LANES) + channel;
}

static PackedLayout
get_packed_layout (const ClikaConv *conv)
{
  const WinogradVariant *variant = conv->method.algorithm->variant;

  return lay_out_packed (conv, find_column (conv, (ptrdiff_t) variant->points * variant->points, 0),
                         1);
}

static const float *
skip_floats (const void *data, ptrdiff_t count)
{
  return data ? (const float *) data + count : NULL;
}

static ClikaConv
get_group (const ClikaConv *whole, ptrdiff_t group)
{
  ClikaConv conv = *whole;

  conv.groups = 1;
  conv.input.channels /= whole->groups;
  conv.output.channels /= whole->groups;
  conv.residual.channels /= whole->groups;
  if (group > 0) {
    ptrdiff_t output = group * conv.output.channels;

    conv.input.data = (float *) conv.input.data + group * conv.input.channels;
    conv.output.data = (float *) conv.output.data + output;
    conv.residual.data = (float *) skip_floats (conv.residual.data, output);
    conv.bias = skip_floats (conv.bias, output);
    conv.packed += group * get_packed_layout (&conv).end;
  }
  return conv;
}

static size_t
packed_size (const ClikaConv *whole)
{
  ClikaConv conv = get_group (whole, 0);

  return whole->groups * get_packed_layout (&conv).end * sizeof (float);
}

static Winograd
lay_out (const ClikaConv *whole)
{
  const ClikaConv group = get_group (whole, 0), *conv = &group;
  const WinogradVariant *variant = conv->method.algorithm->variant;
  Winograd winograd = {
      .whole = whole,
      .conv = group,
      .variant = variant,
      .tiles_down = count_tiles (conv->output.height, variant->outputs, conv->y.dilation),
      .tiles_across = count_tiles (conv->output.width, variant->outputs, conv->x.dilation),
      .n_points = (ptrdiff_t) variant->points * variant->points,
      .panel_channels = (ptrdiff_t) conv->method.panel_vectors * VEC_LANES,
      .packed = get_packed_layout (conv),
  };
  ptrdiff_t tile_rows = count_tile_rows (conv);

  winograd.panels_per_group = clika_ceil_div (conv->output.channels, winograd.panel_channels);
  /* An odd number, so that a point's vectors spread over the sets of the cache. */
  winograd.n_slots = (winograd.n_points + 1) | 1;
  winograd.tile_vectors =
      winograd.n_slots *
      clika_ceil_div (clika_max (conv->input.channels, conv->output.channels), VEC_LANES);

  /* Weights that fit in the cache beside a small block stay there. Larger ones are fetched again
   * for each block, which should then be large. */
  ptrdiff_t cache_size = conv->method.cache_size;
  ptrdiff_t tile_size = winograd.tile_vectors * (ptrdiff_t) sizeof (Vec);
  ptrdiff_t max_tiles = (ptrdiff_t) packed_size (whole) < cache_size * 5 / 8
                            ? (conv->method.is_int16 ? 24 : 16)
                            : clamp (cache_size / 2 / tile_size, 24, MAX_BLOCK_TILES - tile_rows);
  winograd.split = (ClikaSplit){
      .n_rows = conv->output.batch * winograd.tiles_down * winograd.tiles_across,
      .n_panels = whole->groups * winograd.panels_per_group,
      .max_rows = round_up (max_tiles, tile_rows),
      .granule = count_granule_rows (conv),
      .rows_per_panel = (double) winograd.panel_channels / 2 / (double) whole->groups,
  };
  return winograd;
}

static double
estimate (const ClikaConv *whole)
{
  const ClikaConv group = get_group (whole, 0), *conv = &group;
  const WinogradVariant *variant = conv->method.algorithm->variant;

  if (conv->transposed || conv->y.kernel != 3 || conv->x.kernel != 3 ||
      conv->y.stride != variant->stride || conv->x.stride != variant->stride ||
      conv->input.channels <= CLIKA_CONV_STRIDED_CHANNELS)
    return INFINITY;

  Winograd winograd = lay_out (whole);
  double n_tiles = (double) (whole->groups * winograd.split.n_rows);
  ptrdiff_t n_transforms = clika_ceil_div (conv->input.channels, VEC_LANES) +
                           clika_ceil_div (conv->output.channels, VEC_LANES);
  double point_cycles = 3 * (double) n_transforms + (whole->groups > 1 ? 2 : 0);
  size_t size = whole->groups * winograd.packed.equalisers * sizeof (float);

  if (conv->method.is_int16)
    point_cycles += estimate_scaling (1, conv->input.channels, conv->output.channels);
  return estimate_product (
             n_tiles *
                 (double) (winograd.n_points * clika_ceil_div (conv->output.channels, VEC_LANES)) *
                 count_multiplies (&winograd.packed),
             size) +
         n_tiles * (double) winograd.n_points * point_cycles;
}

static ptrdiff_t
panel_offset (const Winograd *winograd, ptrdiff_t point, ptrdiff_t first_channel)
{
  return find_column (&winograd->conv, point, first_channel) * winograd->packed.panel_depth;
}

typedef enum {
  STORE_FLOATS,
  MEASURE_INT16,
  STORE_INT16,
} PackingPass;

/* One pass over the kernels of a vector of output channels, from @output on. @columns has an entry
 * for each point. */
VEC_INLINE void
pass_over_kernels (const Winograd *winograd, const PanelSource *source, ptrdiff_t output,
                   PackingPass pass, Int16Columns *columns, float *packed)
{
  ptrdiff_t inputs = winograd->conv.input.channels;
  ptrdiff_t first = output / winograd->panel_channels * winograd->panel_channels;
  ptrdiff_t width =
      round_up (clika_min (winograd->panel_channels, source->n_channels - first), VEC_LANES);
  ptrdiff_t point_step = panel_offset (winograd, 1, 0);
  float *panel = packed + panel_offset (winograd, 0, first) + output - first;
  Vec taps[9 * VEC_LANES], points[WINOGRAD_MAX_POINTS * WINOGRAD_MAX_POINTS];

  for (ptrdiff_t input = 0; input < inputs; input++) {
    Vec *kernel = taps + input % VEC_LANES * 9;

    for (ptrdiff_t i = 0; kernel == taps && i < 9L * VEC_LANES && 9 * input + i < source->n_terms;
         i += VEC_LANES)
      clika_panel_load_square (source, 9 * input + i, output, taps + i);
    for (int tap = 0; pass != STORE_FLOATS && tap < 9; tap++)
      kernel[tap] *= 1 / packed[winograd->packed.equalisers + input];
    winograd->variant->transform_kernel (kernel, points);
    for (ptrdiff_t p = 0; p < winograd->n_points; p++) {
      if (pass == STORE_FLOATS)
        vec_store (panel + p * point_step + input * width, points[p]);
      else if (pass == MEASURE_INT16)
        columns_measure (&columns[p], points[p]);
      else
        columns_store (&columns[p], points[p], input,
                       panel + p * point_step +
                           find_panel_row (winograd->packed.form, input / 2) * width);
    }
  }
  for (ptrdiff_t p = 0; pass == STORE_INT16 && p < winograd->n_points; p++)
    clika_int16_finish_panel (&columns[p], winograd->packed.form, panel + p * point_step, width);
}

static void
pack_group (const ClikaConv *conv, const float *weights, ptrdiff_t output_stride, float *packed)
{
  Winograd winograd = lay_out (conv);
  PanelSource source = {weights, conv->output.channels, 9 * conv->input.channels, output_stride, 1,
                        NULL};

  if (!conv->method.is_int16) {
    for (ptrdiff_t output = 0; output < conv->output.channels; output += VEC_LANES)
      pass_over_kernels (&winograd, &source, output, STORE_FLOATS, NULL, packed);
    if (has_paired_terms (conv))
      clika_panel_pair_terms (packed, packed_size (conv));
    return;
  }

  clika_int16_equalise (&source, 9, packed + winograd.packed.equalisers);
  for (ptrdiff_t output = 0; output < conv->output.channels; output += VEC_LANES) {
    Int16Columns columns[WINOGRAD_MAX_POINTS * WINOGRAD_MAX_POINTS] = {0};

    pass_over_kernels (&winograd, &source, output, MEASURE_INT16, columns, packed);
    for (ptrdiff_t p = 0; p < winograd.n_points; p++)
      columns_choose_scales (&columns[p], winograd.packed.form);
    pass_over_kernels (&winograd, &source, output, STORE_INT16, columns, packed);
  }
}

static void
pack (const ClikaConv *whole, const ClikaConvWeights *weights, float *packed)
{
  ClikaConv conv = get_group (whole, 0);

  for (ptrdiff_t group = 0; group < whole->groups; group++)
    pack_group (&conv, weights->data + group * weights->group_stride, weights->output_stride,
                packed + group * get_packed_layout (&conv).end);
}

static ptrdiff_t
tables_size (const ClikaConv *conv)
{
  return round_up ((MAX_BLOCK_TILES + conv->input.channels) * (ptrdiff_t) sizeof (ptrdiff_t),
                   CACHE_LINE);
}

/* The tiles, and after them one point's int16 rows. */
static ptrdiff_t
block_vectors (const Winograd *winograd)
{
  ptrdiff_t row_vectors = winograd->conv.method.is_int16
                              ? int16_row_stride (winograd->packed.form.depth) / VEC_LANES
                              : 0;

  return clika_min (winograd->split.max_rows, winograd->split.n_rows) *
         (winograd->tile_vectors + row_vectors);
}

static ptrdiff_t
member_scratch_size (const Winograd *winograd)
{
  return tables_size (&winograd->conv) + block_vectors (winograd) * (ptrdiff_t) sizeof (Vec);
}

static size_t
scratch_size (const ClikaConv *conv, int team_size)
{
  Winograd winograd = lay_out (conv);

  return clika_scratch_for_team (member_scratch_size (&winograd), team_size);
}

static void
list_tiles (const Winograd *winograd, const ClikaShare *share, WinogradTile *tiles)
{
  const ClikaConv *conv = &winograd->conv;
  ptrdiff_t column = share->first_row % winograd->tiles_across;
  ptrdiff_t row = share->first_row / winograd->tiles_across % winograd->tiles_down;
  ptrdiff_t n = share->first_row / winograd->tiles_across / winograd->tiles_down;

  for (ptrdiff_t i = 0; i < share->n_rows; i++) {
    tiles[i] = (WinogradTile){n, tile_start (row, winograd->variant->outputs, conv->y.dilation),
                              tile_start (column, winograd->variant->outputs, conv->x.dilation)};
    if (++column == winograd->tiles_across) {
      column = 0;
      if (++row == winograd->tiles_down) {
        row = 0;
        n++;
      }
    }
  }
}

/* A narrow group is done too soon for its tiles to fetch the next one's weights. Unless this
 * is inlined, GCC drops it as having no effect. */
VEC_INLINE void
fetch_next_group (const Winograd *winograd, ptrdiff_t point)
{
  const float *weights = winograd->conv.packed + winograd->packed.end;

  for (ptrdiff_t i = panel_offset (winograd, point, 0); i < panel_offset (winograd, point + 1, 0);
       i += CACHE_LINE / sizeof *weights)
    __builtin_prefetch (weights + i, 0, 2);
}

/* Multiplies a block's @n_tiles for output channels @first to @end. */
static void
multiply_points (const Winograd *winograd, Vec *block, ptrdiff_t n_tiles, ptrdiff_t first,
                 ptrdiff_t end, Fetcher *fetcher)
{
  static const ClikaEpilogue plain;
  const ClikaConv *conv = &winograd->conv;
  float scales[MAX_BLOCK_TILES];
  uint32_t excesses[MAX_BLOCK_TILES];
  Int16Rows int16_rows = {winograd->packed.form,
                          (float *) (block + n_tiles * winograd->tile_vectors), scales, excesses};
  PanelProduct product = {
      .rows = winograd->rows,
      .terms = winograd->terms,
      .n_rows = n_tiles,
      .depth = winograd->packed.panel_depth,
      .paired = has_paired_terms (conv),
      .to = {.output_pixels = winograd->rows,
             .output_step = winograd->n_slots * VEC_LANES,
             .epilogue = &plain},
      .fetcher = fetcher,
  };

  for (ptrdiff_t point = 0; point < winograd->n_points; point++) {
    product.input = (const float *) (block + point + 1);
    if (winograd->whole->groups > 1 && conv->output.channels <= 2L * VEC_LANES)
      fetch_next_group (winograd, point);
    if (conv->method.is_int16)
      clika_int16_quantise (&(FloatRows){product.input, winograd->rows, winograd->terms, n_tiles, 1,
                                         conv->input.channels,
                                         conv->packed + winograd->packed.equalisers},
                            &int16_rows, 0);
    for (ptrdiff_t channel = first; channel < end; channel += winograd->panel_channels) {
      ptrdiff_t next = channel + winograd->panel_channels;

      product.weights = conv->packed + panel_offset (winograd, point, channel);
      product.channels = round_up (clika_min (next, end) - channel, VEC_LANES);
      product.to.output =
          (float *) (block + (channel - first) / VEC_LANES * winograd->n_slots + point);
      product.next_weights =
          conv->packed + (next < end
                              ? panel_offset (winograd, point, next)
                              : panel_offset (winograd, (point + 1) % winograd->n_points, first));

      if (conv->method.is_int16)
        clika_int16_multiply (&product, &int16_rows);
      else
        clika_panel_multiply (&product);
    }
  }
}

static Winograd
set_up_member (const Winograd *shared, int member)
{
  Winograd winograd = *shared;
  const ClikaConv *conv = &winograd.conv;

  winograd.rows =
      clika_scratch_of_member (winograd.scratch, member_scratch_size (&winograd), member);
  winograd.terms = winograd.rows + MAX_BLOCK_TILES;
  fill_sequence (winograd.rows, MAX_BLOCK_TILES, 0, winograd.tile_vectors * VEC_LANES);
  for (ptrdiff_t c = 0; c < conv->input.channels; c += VEC_LANES)
    fill_sequence (winograd.terms + c, vec_count (conv->input.channels - c), c * winograd.n_slots,
                   1);
  for (ptrdiff_t i = 0, side = winograd.variant->outputs; i < side * side; i++) {
    ptrdiff_t y = i / side * conv->y.dilation, x = i % side * conv->x.dilation;
    winograd.pixels.output[i] = pixel_offset (&conv->output, 0, y, x);
    winograd.pixels.residual[i] = pixel_offset (&conv->residual, 0, y, x);
  }
  return winograd;
}

/* Computes @tiles for output channels @first to @end. */
static void
compute_block (const Winograd *winograd, const WinogradTile *tiles, ptrdiff_t n_tiles,
               ptrdiff_t first, ptrdiff_t end, Fetcher *fetcher)
{
  const ClikaConv *conv = &winograd->conv;
  Vec *block = (Vec *) ((char *) winograd->rows + tables_size (conv));

  for (ptrdiff_t i = 0; i < n_tiles; i++)
    winograd->variant->transform_input (conv, &tiles[i], block + i * winograd->tile_vectors + 1,
                                        winograd->n_slots);
  multiply_points (winograd, block, n_tiles, first, end, fetcher);
  for (ptrdiff_t i = 0; i < n_tiles; i++)
    winograd->variant->transform_output (conv, &tiles[i], &winograd->pixels,
                                         block + i * winograd->tile_vectors, winograd->n_slots,
                                         first, end);
}

static void
run_task (const void *args, ptrdiff_t task, int member)
{
  Winograd winograd = set_up_member (args, member);
  const ClikaConv *whole = winograd.whole;
  ClikaShare share = clika_split_get_share (&winograd.split, task);
  WinogradTile tiles[MAX_BLOCK_TILES];
  Fetcher fetcher;

  clika_fetcher_init (
      &fetcher, whole, &winograd.split, &share, winograd.variant->outputs * whole->y.dilation,
      share.n_rows / count_tile_rows (whole) * winograd.split.n_panels * winograd.n_points);
  list_tiles (&winograd, &share, tiles);
  for (ptrdiff_t group = share.first_panel / winograd.panels_per_group, skipped;
       (skipped = group * winograd.panels_per_group) < share.end_panel; group++) {
    winograd.conv = get_group (whole, group);
    compute_block (&winograd, tiles, share.n_rows,
                   clika_max (share.first_panel - skipped, 0) * winograd.panel_channels,
                   clika_min ((share.end_panel - skipped) * winograd.panel_channels,
                              winograd.conv.output.channels),
                   &fetcher);
  }
}

static void
run (const ClikaConv *conv, void *scratch, ClikaTeam *team)
{
  Winograd winograd = lay_out (conv);

  winograd.scratch = scratch;
  winograd.split.cycles = estimate (conv);
  clika_split_run (&winograd.split, team, run_task, &winograd);
}

#define VARIANT(index, name)                                                                 \
  {                                                                                          \
    name, estimate, packed_size, pack, scratch_size, run, &clika_winograd_variants[(index)], \
        name "-int16",                                                                       \
  }

const ClikaConvAlgorithm clika_conv_winograd[N_WINOGRAD_VARIANTS] = {
    VARIANT (0, "winograd-2"),
    VARIANT (1, "winograd-4"),
    VARIANT (2, "winograd-2-strided"),
    VARIANT (3, "winograd-4-strided"),
};
