/* Any convolution as a matrix product: a row for each output pixel, a term for each weight. Windows
 * are read where they lie. Only those that reach into the padding are copied, with their zeros.
 * In int16, a block's windows are then rounded into rows of their own, each with its scale. */
#include <math.h>

#include "kernels/cpu/convolution/int16.h"
#include "kernels/cpu/convolution/split.h"
#include "kernels/cpu/convolution/tile.h"

#define MAX_BLOCK_PIXELS 480

typedef struct {
  const ClikaConv *conv;
  void (*multiply) (const PanelProduct *product);
  ptrdiff_t inputs, outputs; /* channels in a group */
  ptrdiff_t depth, panel_channels, panels_per_group;
  ptrdiff_t n_taps;
  PackedLayout packed;
  bool paired;
  ClikaSplit split;
  ptrdiff_t int16_floats, copies_size;
  void *scratch;

  /* In a member's scratch. */
  ptrdiff_t *window_terms, *copy_terms;
  const float *equalisers; /* times the gates, if there are any */
  float *int16_rows, *copies;
} Direct;

/* Pixels whose windows are read the same way. */
typedef struct {
  ptrdiff_t count;
  ptrdiff_t input[MAX_BLOCK_PIXELS], output[MAX_BLOCK_PIXELS], residual[MAX_BLOCK_PIXELS];
} PixelList;

typedef struct {
  PixelList in_place, copied;
  struct {
    ptrdiff_t n, y, x;
  } corners[MAX_BLOCK_PIXELS]; /* of the copied windows, in the input */
  /* Of the int16 rows: those in place, then the copied. */
  float scales[MAX_BLOCK_PIXELS];
  uint32_t excesses[MAX_BLOCK_PIXELS];
} Block;

/* The outputs along an axis whose windows need no padding. */
typedef struct {
  ptrdiff_t first, end;
} Interior;

static Interior
find_interior (const ClikaConvAxis *axis, ptrdiff_t input_size, ptrdiff_t output_size)
{
  ptrdiff_t n_starts = input_size + axis->pad - (axis->kernel - 1) * axis->dilation;
  ptrdiff_t first =
      clika_min (clika_ceil_div (clika_max (axis->pad, 0), axis->stride), output_size);

  return (Interior){
      first, clamp (clika_ceil_div (clika_max (n_starts, 0), axis->stride), first, output_size)};
}

/* Float32 has no equalisers to take the gates, so its pixels are copied to meet them. */
static bool
copies_all (const ClikaConv *conv)
{
  return conv->is_gated && !conv->method.is_int16;
}

static bool
has_padding (const ClikaConv *conv)
{
  Interior rows = find_interior (&conv->y, conv->input.height, conv->output.height);
  Interior columns = find_interior (&conv->x, conv->input.width, conv->output.width);

  return rows.end - rows.first < conv->output.height ||
         columns.end - columns.first < conv->output.width;
}

static Direct
lay_out (const ClikaConv *conv)
{
  Direct direct = {.conv = conv,
                   .inputs = conv->input.channels / conv->groups,
                   .outputs = conv->output.channels / conv->groups,
                   .paired = has_paired_terms (conv),
                   .panel_channels = (ptrdiff_t) conv->method.panel_vectors * VEC_LANES};
  ptrdiff_t tile_rows = count_tile_rows (conv);

  direct.n_taps = conv->y.kernel * conv->x.kernel;
  direct.depth = direct.n_taps * direct.inputs;
  direct.packed =
      lay_out_packed (conv, conv->groups * round_up (direct.outputs, VEC_LANES), direct.n_taps);
  direct.panels_per_group = clika_ceil_div (direct.outputs, direct.panel_channels);

  /* A block's input stays in the cache while the panels pass over it. */
  ptrdiff_t window_size = direct.depth * (ptrdiff_t) sizeof (float);
  ptrdiff_t pixel_size = clika_max (window_size, direct.outputs * (ptrdiff_t) sizeof (float));
  ptrdiff_t most = pixel_size <= conv->method.cache_size / 8 / MAX_BLOCK_PIXELS
                       ? MAX_BLOCK_PIXELS
                       : MAX_BLOCK_PIXELS / 2;
  ptrdiff_t max_rows = clamp (conv->method.cache_size / 4 / window_size, 64, most);
  direct.split = (ClikaSplit){
      .n_rows = count_pixels (&conv->output),
      .n_panels = conv->groups * direct.panels_per_group,
      .max_rows = max_rows / tile_rows * tile_rows,
      .granule = count_granule_rows (conv),
      .rows_per_panel = (double) (direct.packed.panel_depth * direct.panel_channels) /
                        (double) (conv->input.channels + conv->output.channels),
  };

  ptrdiff_t block_rows = clika_min (direct.split.max_rows, direct.split.n_rows);
  if (has_padding (conv) || copies_all (conv))
    direct.copies_size = round_up (block_rows * window_size, CACHE_LINE);
  if (conv->method.is_int16)
    direct.int16_floats = block_rows * int16_row_stride (direct.packed.form.depth);
  return direct;
}

static size_t
packed_size (const ClikaConv *conv)
{
  return lay_out (conv).packed.end * sizeof (float);
}

static double
estimate (const ClikaConv *conv)
{
  if (conv->transposed)
    return INFINITY;

  Direct direct = lay_out (conv);
  size_t size = direct.packed.equalisers * sizeof (float);
  double n_pixels = (double) direct.split.n_rows;
  double pixel_cycles = 2 * (double) clika_ceil_div (conv->output.channels, VEC_LANES);

  if (conv->method.is_int16)
    pixel_cycles =
        (double) conv->groups * estimate_scaling (direct.n_taps, direct.inputs, direct.outputs);
  if (copies_all (conv))
    pixel_cycles += 3 + 2 * (double) clika_ceil_div (direct.inputs, VEC_LANES);
  /* A tile of one vector has more loads than multiplications. */
  double slowness = conv->method.panel_vectors == 1 && !has_paired_terms (conv) ? 1.3 : 1;
  return estimate_product (
             slowness * n_pixels *
                 (double) (conv->groups * clika_ceil_div (direct.outputs, VEC_LANES)) *
                 count_multiplies (&direct.packed),
             size) +
         n_pixels * pixel_cycles;
}

/* Packs the weights of one group. */
static void
pack_group (const Direct *direct, const PanelSource *source, ptrdiff_t group, float *packed)
{
  bool is_int16 = direct->conv->method.is_int16;
  float *equalisers = is_int16 ? packed + direct->packed.equalisers + group * direct->depth : NULL;

  if (is_int16) {
    clika_int16_equalise (source, direct->n_taps, equalisers);
    for (ptrdiff_t k = direct->inputs; k < direct->depth; k++)
      equalisers[k] = equalisers[k - direct->inputs];
  }
  for (ptrdiff_t first = 0; first < direct->outputs; first += direct->panel_channels) {
    ptrdiff_t column = group * round_up (direct->outputs, VEC_LANES) + first;
    float *panel = packed + column * direct->packed.panel_depth;
    PanelSource part = *source;

    part.data += first * source->channel_stride;
    part.n_channels = clika_min (direct->panel_channels, direct->outputs - first);
    if (is_int16)
      clika_int16_pack_panel (&part, direct->n_taps, equalisers, direct->packed.form, panel);
    else
      clika_panel_pack (&part, direct->n_taps, panel);
  }
}

static void
pack (const ClikaConv *conv, const ClikaConvWeights *weights, float *packed)
{
  Direct direct = lay_out (conv);
  PanelTaps taps = {conv->y.kernel, conv->x.kernel, weights->y_stride, weights->x_stride};
  bool is_dense = weights->x_stride == 1 && weights->y_stride == conv->x.kernel &&
                  weights->input_stride == direct.n_taps;
  PanelSource source = {weights->data,
                        direct.outputs,
                        direct.depth,
                        weights->output_stride,
                        is_dense ? 1 : weights->input_stride,
                        is_dense || direct.n_taps == 1 ? NULL : &taps};

  for (ptrdiff_t group = 0; group < conv->groups; group++) {
    source.data = weights->data + group * weights->group_stride;
    pack_group (&direct, &source, group, packed);
  }
  if (direct.paired)
    clika_panel_pair_terms (packed, packed_size (conv));
}

/* The two tables of terms, and the gated equalisers. */
static ptrdiff_t
terms_size (const Direct *direct)
{
  return round_up (direct->depth * (ptrdiff_t) (2 * sizeof (ptrdiff_t) + sizeof (float)),
                   CACHE_LINE);
}

static ptrdiff_t
member_scratch_size (const Direct *direct)
{
  return terms_size (direct) + direct->int16_floats * (ptrdiff_t) sizeof (float) +
         direct->copies_size;
}

static size_t
scratch_size (const ClikaConv *conv, int team_size)
{
  Direct direct = lay_out (conv);

  return clika_scratch_for_team (member_scratch_size (&direct), team_size);
}

/* Adds outputs @x to @end of a row. */
static void
list_pixels (const Direct *direct, Block *block, bool copied, ptrdiff_t n, ptrdiff_t y, ptrdiff_t x,
             ptrdiff_t end)
{
  const ClikaConv *conv = direct->conv;
  PixelList *list = copied ? &block->copied : &block->in_place;
  ptrdiff_t at = list->count, count = end - x;
  ptrdiff_t top = y * conv->y.stride - conv->y.pad, left = x * conv->x.stride - conv->x.pad;

  if (count <= 0)
    return;
  list->count += count;
  fill_sequence (list->output + at, count, pixel_offset (&conv->output, n, y, x),
                 conv->output.pixel_stride);
  if (conv->residual.data)
    fill_sequence (list->residual + at, count, pixel_offset (&conv->residual, n, y, x),
                   conv->residual.pixel_stride);
  if (!copied) {
    fill_sequence (list->input + at, count, pixel_offset (&conv->input, n, top, left),
                   conv->x.stride * conv->input.pixel_stride);
    return;
  }
  fill_sequence (list->input + at, count, at * direct->depth, direct->depth);
  for (ptrdiff_t i = 0; i < count; i++) {
    block->corners[at + i].n = n;
    block->corners[at + i].y = top;
    block->corners[at + i].x = left + i * conv->x.stride;
  }
}

static bool
has_gaps_between_rows (const ClikaImage *image)
{
  return image->row_stride != image->width * image->pixel_stride;
}

/* Whether a whole image can be taken for one row. */
static bool
is_one_run (const ClikaConv *conv)
{
  const ClikaImage *input = &conv->input, *output = &conv->output;

  return conv->y.kernel * conv->x.kernel * conv->y.stride * conv->x.stride == 1 && !conv->y.pad &&
         !conv->x.pad && input->height == output->height && input->width == output->width &&
         !has_gaps_between_rows (input) && !has_gaps_between_rows (output) &&
         !has_gaps_between_rows (&conv->residual);
}

static void
join_rows (ClikaImage *image)
{
  image->width *= image->height;
  image->row_stride *= image->height;
  image->height = 1;
}

static void
list_block (const Direct *direct, const ClikaShare *share, Block *block)
{
  const ClikaConv *conv = direct->conv;
  ptrdiff_t height = conv->output.height, width = conv->output.width;
  Interior rows =
      copies_all (conv) ? (Interior){0, 0} : find_interior (&conv->y, conv->input.height, height);
  Interior columns = find_interior (&conv->x, conv->input.width, width);
  ptrdiff_t x = share->first_row % width, y = share->first_row / width % height;
  ptrdiff_t n = share->first_row / width / height;

  block->in_place.count = block->copied.count = 0;
  for (ptrdiff_t left = share->n_rows; left > 0; x = 0) {
    ptrdiff_t end = clika_min (width, x + left);
    ptrdiff_t inner = y >= rows.first && y < rows.end ? clamp (columns.first, x, end) : end;
    ptrdiff_t inner_end = clamp (columns.end, inner, end);

    list_pixels (direct, block, true, n, y, x, inner);
    list_pixels (direct, block, false, n, y, inner, inner_end);
    list_pixels (direct, block, true, n, y, inner_end, end);
    left -= end - x;
    if (++y == height) {
      y = 0;
      n++;
    }
  }
}

/* @from is NULL for padding. */
static void
copy_pixel (float *to, const float *from, ptrdiff_t channels, ptrdiff_t channel_stride)
{
  if (from && channel_stride != 1) {
    for (ptrdiff_t c = 0; c < channels; c++)
      to[c] = from[c * channel_stride];
    return;
  }
  for (ptrdiff_t c = 0; c < channels; c += VEC_LANES) {
    int count = vec_count (channels - c);
    vec_store_part (to + c, from ? vec_load_part (from + c, count) : vec_zero (), count);
  }
}

static void
multiply_channels (float *to, const float *from, const float *gates, ptrdiff_t channels)
{
  for (ptrdiff_t c = 0; c < channels; c += VEC_LANES) {
    int count = vec_count (channels - c);
    vec_store_part (to + c, vec_load_part (from + c, count) * vec_load_part (gates + c, count),
                    count);
  }
}

static void
copy_windows (const Direct *direct, const Block *block, const float *input, float *to)
{
  const ClikaConv *conv = direct->conv;

  for (ptrdiff_t i = 0; conv->is_gated && i < block->copied.count; i++)
    multiply_channels (to + i * direct->inputs,
                       input +
                           pixel_offset (&conv->input, 0, block->corners[i].y, block->corners[i].x),
                       conv->gates, direct->inputs);
  for (ptrdiff_t i = 0; !conv->is_gated && i < block->copied.count; i++) {
    for (ptrdiff_t ky = 0; ky < conv->y.kernel; ky++) {
      for (ptrdiff_t kx = 0; kx < conv->x.kernel; kx++, to += direct->inputs) {
        ptrdiff_t y = block->corners[i].y + ky * conv->y.dilation;
        ptrdiff_t x = block->corners[i].x + kx * conv->x.dilation;
        bool exists = is_within (y, conv->input.height) && is_within (x, conv->input.width);
        copy_pixel (to,
                    exists ? input + pixel_offset (&conv->input, block->corners[i].n, y, x) : NULL,
                    direct->inputs, conv->input.channel_stride);
      }
    }
  }
}

static void
multiply_list (const Direct *direct, PanelProduct *product, const PixelList *list,
               const float *input, const ptrdiff_t *terms)
{
  product->input = input;
  product->terms = terms;
  product->rows = list->input;
  product->n_rows = list->count;
  product->to.output_pixels = list->output;
  product->to.residual_pixels = list->residual;
  direct->multiply (product);
}

/* Rounds a group's windows into @to. The copied ones' places in the output and the residual are
 * listed after the others', so that one product serves all. */
static void
quantise_block (const Direct *direct, Block *block, ptrdiff_t group, const float *input,
                const float *copies, const Int16Rows *to)
{
  PixelList *first = &block->in_place, *second = &block->copied;
  FloatRows rows = {input,
                    first->input,
                    direct->window_terms,
                    first->count,
                    direct->n_taps,
                    direct->inputs,
                    direct->equalisers + group * direct->depth};

  /* Taps of whole vectors need not be told apart. */
  if (direct->inputs % VEC_LANES == 0) {
    rows.n_taps = 1;
    rows.channels = direct->depth;
  }
  clika_int16_quantise (&rows, to, 0);
  rows.input = copies;
  rows.rows = second->input;
  rows.terms = direct->copy_terms;
  rows.n_rows = second->count;
  clika_int16_quantise (&rows, to, first->count);
  memcpy (first->output + first->count, second->output, second->count * sizeof (ptrdiff_t));
  memcpy (first->residual + first->count, second->residual, second->count * sizeof (ptrdiff_t));
}

static inline PanelProduct
describe_panel (const Direct *direct, ptrdiff_t panel)
{
  const ClikaConv *conv = direct->conv;
  ptrdiff_t group = panel / direct->panels_per_group;
  ptrdiff_t first = panel % direct->panels_per_group * direct->panel_channels;
  ptrdiff_t channel = group * direct->outputs + first;
  ptrdiff_t column = group * round_up (direct->outputs, VEC_LANES) + first;

  return (PanelProduct){
      .depth = direct->packed.panel_depth,
      .weights = conv->packed + column * direct->packed.panel_depth,
      .channels = clika_min (direct->panel_channels, direct->outputs - first),
      .paired = direct->paired,
      .bias = conv->bias ? conv->bias + channel : NULL,
      .to = {.output = (float *) conv->output.data + channel,
             .output_step = VEC_LANES,
             .residual = conv->residual.data ? (float *) conv->residual.data + channel : NULL,
             .epilogue = &conv->epilogue},
  };
}

/* For a block of one pixel: takes the full panels from @first on, in a few runs side by side.
 * Returns the first that is left. */
static ptrdiff_t
multiply_pixel (const Direct *direct, const Block *block, const Int16Rows *row, ptrdiff_t first,
                ptrdiff_t end)
{
  ptrdiff_t run =
      (clika_min (end, direct->outputs / direct->panel_channels) - first) / INT16_ROW_PANELS;

  for (ptrdiff_t i = 0; i < run; i++) {
    PanelProduct products[INT16_ROW_PANELS];

    for (ptrdiff_t p = 0; p < INT16_ROW_PANELS; p++) {
      products[p] = describe_panel (direct, first + p * run + i);
      products[p].to.output_pixels = block->in_place.output;
      products[p].to.residual_pixels = block->in_place.residual;
    }
    clika_int16_multiply_row (products, row);
  }
  return first + run * INT16_ROW_PANELS;
}

/* Every task fills its own tables, which is quicker than reading another core's. */
static Direct
set_up_member (const Direct *shared, int member)
{
  Direct direct = *shared;
  const ClikaConv *conv = direct.conv;
  char *scratch = clika_scratch_of_member (direct.scratch, member_scratch_size (&direct), member);
  ptrdiff_t *terms = direct.window_terms = (ptrdiff_t *) scratch;

  direct.copy_terms = direct.window_terms + direct.depth;
  direct.int16_rows = (float *) (scratch + terms_size (&direct));
  direct.copies = direct.int16_rows + direct.int16_floats;
  for (ptrdiff_t ky = 0; ky < conv->y.kernel; ky++)
    for (ptrdiff_t kx = 0; kx < conv->x.kernel; kx++, terms += direct.inputs)
      fill_sequence (terms, direct.inputs,
                     pixel_offset (&conv->input, 0, ky * conv->y.dilation, kx * conv->x.dilation),
                     conv->input.channel_stride);
  if (direct.copies_size > 0)
    fill_sequence (direct.copy_terms, direct.depth, 0, 1);

  direct.equalisers = conv->packed + direct.packed.equalisers;
  if (conv->is_gated && conv->method.is_int16) {
    float *gated = (float *) (direct.copy_terms + direct.depth);

    multiply_channels (gated, direct.equalisers, conv->gates, direct.inputs);
    direct.equalisers = gated;
  }
  return direct;
}

static void
run_task (const void *args, ptrdiff_t task, int member)
{
  const Direct own = set_up_member (args, member), *direct = &own;
  const ClikaConv *conv = direct->conv;
  ClikaShare share = clika_split_get_share (&direct->split, task);
  float *copies = direct->copies;
  Block block;
  Int16Rows int16_rows = {direct->packed.form, direct->int16_rows, block.scales, block.excesses};
  Fetcher fetcher;

  list_block (direct, &share, &block);
  clika_fetcher_init (&fetcher, conv, &direct->split, &share, 1,
                      share.n_rows / count_tile_rows (conv) * direct->split.n_panels);
  for (ptrdiff_t panel = share.first_panel; panel < share.end_panel; panel++) {
    ptrdiff_t group = panel / direct->panels_per_group;
    bool starts_group = panel % direct->panels_per_group == 0 || panel == share.first_panel;
    const float *input =
        (const float *) conv->input.data + group * direct->inputs * conv->input.channel_stride;
    PanelProduct product = describe_panel (direct, panel);

    product.fetcher = &fetcher;
    if (panel + 1 < share.end_panel)
      product.next_weights =
          product.weights + round_up (product.channels, VEC_LANES) * direct->packed.panel_depth;
    if (conv->method.is_int16) {
      if (starts_group) {
        copy_windows (direct, &block, input, copies);
        quantise_block (direct, &block, group, input, copies, &int16_rows);
      }
      ptrdiff_t rest = share.n_rows == 1 && conv->groups == 1
                           ? multiply_pixel (direct, &block, &int16_rows, panel, share.end_panel)
                           : panel;
      if (rest > panel) {
        panel = rest - 1;
        continue;
      }
      product.n_rows = share.n_rows;
      product.to.output_pixels = block.in_place.output;
      product.to.residual_pixels = block.in_place.residual;
      clika_int16_multiply (&product, &int16_rows);
      continue;
    }
    if (block.in_place.count > 0)
      multiply_list (direct, &product, &block.in_place, input, direct->window_terms);
    if (block.copied.count > 0) {
      if (starts_group)
        copy_windows (direct, &block, input, copies);
      multiply_list (direct, &product, &block.copied, copies, direct->copy_terms);
    }
  }
}

static void
run_with (void (*multiply) (const PanelProduct *), double cycles, const ClikaConv *conv,
          void *scratch, ClikaTeam *team)
{
  Direct direct = lay_out (conv);

  direct.scratch = scratch;
  direct.multiply = multiply;
  direct.split.cycles = cycles;
  clika_split_run (&direct.split, team, run_task, &direct);
}

static void
select_image (ClikaImage *image, ptrdiff_t n)
{
  image->batch = 1;
  if (image->data)
    image->data = (float *) image->data + n * image->batch_stride;
}

static void
run (const ClikaConv *conv, void *scratch, ClikaTeam *team)
{
  ClikaConv joined = *conv;

  if (is_one_run (conv)) {
    join_rows (&joined.input);
    join_rows (&joined.output);
    join_rows (&joined.residual);
  }
  if (!conv->is_gated)
    run_with (clika_panel_multiply, estimate (conv), &joined, scratch, team);
  for (ptrdiff_t n = 0; conv->is_gated && n < conv->output.batch; n++) {
    ClikaConv one = joined;

    select_image (&one.input, n);
    select_image (&one.output, n);
    select_image (&one.residual, n);
    one.gates += n * conv->input.channels;
    run_with (clika_panel_multiply, estimate (&one), &one, scratch, team);
  }
}

/* The narrow variant differs in its tile, and in the order of its one panel. */

static size_t
narrow_packed_size (const ClikaConv *conv)
{
  return conv->y.kernel * conv->x.kernel * conv->input.channels * conv->output.channels *
         sizeof (float);
}

static double
narrow_estimate (const ClikaConv *conv)
{
  if (conv->transposed || conv->groups > 1 || conv->output.channels >= VEC_LANES ||
      conv->input.channels % VEC_LANES != 0 || conv->input.channels <= CLIKA_CONV_STRIDED_CHANNELS)
    return INFINITY;
  return (double) round_up (count_pixels (&conv->output), VEC_LANES) *
         (0.85 * (double) narrow_packed_size (conv) / sizeof (Vec) +
          4 * (double) conv->output.channels);
}

static void
narrow_pack (const ClikaConv *conv, const ClikaConvWeights *weights, float *packed)
{
  for (ptrdiff_t output = 0; output < conv->output.channels; output++)
    for (ptrdiff_t ky = 0; ky < conv->y.kernel; ky++)
      for (ptrdiff_t kx = 0; kx < conv->x.kernel; kx++, packed += conv->input.channels)
        copy_pixel (packed,
                    weights->data + output * weights->output_stride + ky * weights->y_stride +
                        kx * weights->x_stride,
                    conv->input.channels, weights->input_stride);
}

static void
narrow_run (const ClikaConv *conv, void *scratch, ClikaTeam *team)
{
  run_with (clika_narrow_multiply, narrow_estimate (conv), conv, scratch, team);
}

const ClikaConvAlgorithm clika_conv_narrow = {
    "narrow", narrow_estimate, narrow_packed_size, narrow_pack, scratch_size, narrow_run, NULL,
    NULL};
const ClikaConvAlgorithm clika_conv_direct = {"direct",     estimate, packed_size, pack,
                                              scratch_size, run,      NULL,        "direct-int16"};
