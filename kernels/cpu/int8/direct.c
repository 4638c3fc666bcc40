/* A quantised layer as a matrix product: a row for each output pixel, and a term for each lane of
 * its window. A task stages the patch that its pixels read, unless it can be read where it lies. A
 * lane may reach past its pixel's channels, where its weights stand for zero. */
#include "kernels/cpu/convolution/split.h"
#include "kernels/cpu/int8/tile.h"
#include "kernels/cpu/vector-shuffle.h"

/* The pixels that one pass over the panels computes. */
#define MAX_BLOCK_PIXELS 240
/* The pixels of a task. Each stages the rows around its own once more. */
#define MAX_TASK_PIXELS (8 * MAX_BLOCK_PIXELS)

typedef struct {
  const ClikaInt8Layer *layer;
  ptrdiff_t inputs, outputs; /* channels in a group */
  ptrdiff_t tap_lanes, depth, element_size;
  ptrdiff_t panel_channels, panels_per_group;
  ptrdiff_t vector_size; /* bytes of packed weights for a vector of channels */
  bool is_staged;
  bool stages_rows; /* or, where they are too long, a part of one */
  ClikaSplit split;
  ptrdiff_t staged_size;
  ptrdiff_t *terms; /* @depth for each member */
  uint8_t *staged;  /* @staged_size for each member */
} Direct;

typedef struct {
  ptrdiff_t count;
  ptrdiff_t input[MAX_BLOCK_PIXELS], output[MAX_BLOCK_PIXELS];
  ptrdiff_t residual[MAX_BLOCK_PIXELS], other[MAX_BLOCK_PIXELS];
  uint32_t window_sums[MAX_BLOCK_PIXELS];
} Block;

/* The input of some pixels, in bytes: the window of output (y, x) starts at
 * @data + @offset + y * stride * @row_stride + x * stride * @pixel_stride. */
typedef struct {
  const uint8_t *data;
  ptrdiff_t offset, row_stride, pixel_stride;
} Source;

static bool
can_read_in_place (const ClikaInt8Layer *layer)
{
  const ClikaConv *conv = &layer->conv;
  Patch all =
      find_patch (conv, (Patch){.height = conv->output.height, .width = conv->output.width});

  return layer->method.lane_terms == 4 && QUAD_SHIFT == 0 &&
         conv->input.channels > CLIKA_CONV_STRIDED_CHANNELS &&
         conv->input.channels / conv->groups % 4 == 0 && all.top >= 0 && all.left >= 0 &&
         all.top + all.height <= conv->input.height && all.left + all.width <= conv->input.width;
}

static Direct
lay_out (const ClikaInt8Layer *layer)
{
  const ClikaConv *conv = &layer->conv;
  Direct direct = {.layer = layer,
                   .inputs = conv->input.channels / conv->groups,
                   .outputs = conv->output.channels / conv->groups,
                   .element_size = 4 / layer->method.lane_terms,
                   .panel_channels = (ptrdiff_t) layer->method.panel_vectors * VEC_LANES,
                   .is_staged = !can_read_in_place (layer)};
  ptrdiff_t tile_rows = INT8_TILE_ROWS (layer->method.panel_vectors), width = conv->output.width;

  direct.tap_lanes = clika_ceil_div (direct.inputs, layer->method.lane_terms);
  direct.depth = conv->y.kernel * conv->x.kernel * direct.tap_lanes;
  direct.vector_size = (ptrdiff_t) sizeof (PackedColumns) + direct.depth * VEC_BYTES;
  direct.panels_per_group = clika_ceil_div (direct.outputs, direct.panel_channels);

  ptrdiff_t pixel_size =
      conv->y.stride * conv->x.stride * conv->input.channels * direct.element_size;
  ptrdiff_t max_rows =
      clamp (layer->method.cache_size / 8 / pixel_size, MAX_BLOCK_PIXELS, MAX_TASK_PIXELS);
  ptrdiff_t n_vectors = conv->groups * clika_ceil_div (direct.outputs, VEC_LANES);
  direct.split = (ClikaSplit){
      .n_rows = count_pixels (&conv->output),
      .n_panels = conv->groups * direct.panels_per_group,
      .max_rows = max_rows / tile_rows * tile_rows,
      .granule = tile_rows,
      .rows_per_panel = (double) (4 * direct.depth * direct.panel_channels) /
                        (double) (conv->input.channels + conv->output.channels),
      .cycles = estimate_product ((double) count_pixels (&conv->output) *
                                      (double) (n_vectors * (direct.depth + 4)),
                                  n_vectors * direct.vector_size),
  };

  direct.stages_rows = width <= max_rows;
  Patch largest = {
      .height = direct.stages_rows ? clika_min (max_rows / width + 2, conv->output.height) : 1,
      .width = clika_min (width, max_rows)};
  if (direct.is_staged)
    direct.staged_size = get_staged_size (conv, largest, direct.element_size);
  return direct;
}

/* Where the panel that starts with channel @first of a group lies in the packed weights. */
static ptrdiff_t
find_panel (const Direct *direct, ptrdiff_t group, ptrdiff_t first)
{
  return (group * clika_ceil_div (direct->outputs, VEC_LANES) + first / VEC_LANES) *
         direct->vector_size;
}

static size_t
packed_size (const ClikaInt8Layer *layer)
{
  Direct direct = lay_out (layer);

  return find_panel (&direct, layer->conv.groups, 0);
}

static void
pack (const ClikaInt8Layer *layer, const ClikaInt8Weights *weights, void *packed)
{
  Direct direct = lay_out (layer);
  Column column = {.n_lanes = direct.depth,
                   .n_runs = direct.depth / direct.tap_lanes,
                   .run_length = direct.inputs,
                   .run_places = direct.tap_lanes * layer->method.lane_terms,
                   .run_stride = 1,
                   .step = weights->input_stride};

  memset (packed, 0, packed_size (layer));
  for (; column.channel < layer->conv.output.channels; column.channel++) {
    ptrdiff_t channel = column.channel % direct.outputs;
    ptrdiff_t first = channel - channel % direct.panel_channels, v = (channel - first) / VEC_LANES;
    ptrdiff_t n_vectors =
        clika_ceil_div (clika_min (direct.panel_channels, direct.outputs - first), VEC_LANES);
    PackedColumns *panel =
        (PackedColumns *) ((char *) packed +
                           find_panel (&direct, column.channel / direct.outputs, first));

    clika_int8_pack_column (layer, weights, &column, (int) (channel % VEC_LANES), panel + v,
                            (VecInt *) (panel + n_vectors) + v, n_vectors);
  }
}

static ptrdiff_t
get_terms_size (const Direct *direct)
{
  return round_up (direct->depth * (ptrdiff_t) sizeof (ptrdiff_t), CACHE_LINE);
}

static size_t
scratch_size (const ClikaInt8Layer *layer, int team_size)
{
  Direct direct = lay_out (layer);

  return team_size * (get_terms_size (&direct) + direct.staged_size);
}

/* For @count outputs of image @n, from its pixel @first on. */
static Source
find_source (const Direct *direct, ptrdiff_t n, ptrdiff_t first, ptrdiff_t count, uint8_t *staged)
{
  const ClikaConv *conv = &direct->layer->conv;
  ptrdiff_t width = conv->output.width;
  Patch outputs = {n, first / width, 0, (first % width + count - 1) / width + 1, width};

  if (!direct->is_staged)
    return (Source){conv->input.data, pixel_offset (&conv->input, n, -conv->y.pad, -conv->x.pad),
                    conv->input.row_stride, conv->input.pixel_stride};
  if (outputs.height == 1) {
    outputs.left = first % width;
    outputs.width = count;
  }

  Patch patch = find_patch (conv, outputs);
  ptrdiff_t step = get_staged_pitch (conv) * direct->element_size;
  clika_int8_stage (direct->layer, patch, direct->element_size, staged);
  return (Source){
      staged, -(outputs.top * conv->y.stride * patch.width + outputs.left * conv->x.stride) * step,
      patch.width * step, step};
}

static void
list_terms (const Direct *direct, const Source *source, ptrdiff_t *terms)
{
  const ClikaConv *conv = &direct->layer->conv;

  for (ptrdiff_t ky = 0; ky < conv->y.kernel; ky++)
    for (ptrdiff_t kx = 0; kx < conv->x.kernel; kx++, terms += direct->tap_lanes)
      fill_sequence (terms, direct->tap_lanes,
                     ky * conv->y.dilation * source->row_stride +
                         kx * conv->x.dilation * source->pixel_stride,
                     4);
}

/* The last pixel is repeated to fill any tile. */
static ptrdiff_t
count_listed (const Block *block)
{
  return clika_min (round_up (block->count + INT8_TILE_ROWS (1) - 1, 4), MAX_BLOCK_PIXELS);
}

VEC_INLINE void
list_places (ptrdiff_t *places, const ClikaImage *image, ptrdiff_t n, ptrdiff_t y, ptrdiff_t x,
             ptrdiff_t count)
{
  if (image->data)
    fill_sequence (places, count, pixel_offset (image, n, y, x), image->pixel_stride);
}

static void
list_block (const Direct *direct, const Source *source, ptrdiff_t n, ptrdiff_t first, Block *block)
{
  const ClikaConv *conv = &direct->layer->conv;
  ptrdiff_t y = first / conv->output.width, x = first % conv->output.width;
  ptrdiff_t step = conv->x.stride * source->pixel_stride, last = block->count - 1;

  for (ptrdiff_t at = 0, count; at < block->count; at += count, y++, x = 0) {
    count = clika_min (conv->output.width - x, block->count - at);
    fill_sequence (block->input + at, count,
                   source->offset + y * conv->y.stride * source->row_stride + x * step, step);
    list_places (block->output + at, &conv->output, n, y, x, count);
    list_places (block->residual + at, &conv->residual, n, y, x, count);
    list_places (block->other + at, &direct->layer->other, n, y, x, count);
  }
  for (ptrdiff_t at = block->count; at < count_listed (block); at++) {
    block->input[at] = block->input[last];
    block->output[at] = block->output[last];
    block->residual[at] = conv->residual.data ? block->residual[last] : 0;
    block->other[at] = direct->layer->other.data ? block->other[last] : 0;
  }
}

/* The sum of the lanes of each of four vectors. */
VEC_INLINE void
store_totals (uint32_t to[4], Vec x[4])
{
  typedef uint32_t Quad __attribute__ ((vector_size (16)));
  Quad blocks[VEC_LANES / 4];

  vec_transpose_quads (x);
  VecSums sums = (VecSums) x[0] + (VecSums) x[1] + (VecSums) x[2] + (VecSums) x[3];
  memcpy (blocks, &sums, sizeof sums);
  VEC_UNROLL
  for (int i = 1; i < VEC_LANES / 4; i++)
    blocks[0] += blocks[i];
  memcpy (to, blocks, sizeof (Quad));
}

/* Adds up the bytes that each row multiplies. */
ONE_REGISTER_A_SUM static void
sum_windows (const Direct *direct, const uint8_t *input, const ptrdiff_t *terms, Block *block)
{
  ptrdiff_t run = direct->tap_lanes, row_lanes = run * direct->layer->conv.x.kernel,
            depth = direct->depth;

  /* The taps of a row may lie side by side. */
  if (row_lanes > run && terms[run] == 4 * run)
    run = row_lanes;

  int last = (int) ((run - 1) % VEC_LANES + 1);
  for (ptrdiff_t first = 0, end = count_listed (block); first < end; first += 4) {
    Vec sums[4] = {0};

    for (ptrdiff_t k = 0; k < depth; k += run)
      for (ptrdiff_t i = 0; i < run; i += VEC_LANES) {
        VEC_UNROLL
        for (int r = 0; r < 4; r++) {
          const uint8_t *from = input + block->input[first + r] + terms[k] + 4 * i;
          VecBytes bytes = i + last < run ? bytes_load (from) : bytes_load_part (from, 4 * last);

          sums[r] = (Vec) add_quads ((VecSums) sums[r], (VecInt) bytes, 0x01010101 + (VecInt){0});
        }
      }
    store_totals (block->window_sums + first, sums);
  }
}

static void
multiply_block (const Direct *direct, const ClikaShare *share, const Source *source,
                const ptrdiff_t *terms, Block *block)
{
  const ClikaInt8Layer *layer = direct->layer;
  const char *packed = (const char *) layer->conv.packed;
  Int8Product product;

  product.rows = block->input;
  product.terms = terms;
  product.n_rows = block->count;
  product.depth = direct->depth;
  product.window_sums = layer->method.sums_windows ? block->window_sums : NULL;
  product.places = (Places){block->output, block->residual, block->other};
  product.columns.layer = layer;
  for (ptrdiff_t panel = share->first_panel; panel < share->end_panel; panel++) {
    ptrdiff_t group = panel / direct->panels_per_group;
    ptrdiff_t first = panel % direct->panels_per_group * direct->panel_channels;
    ptrdiff_t count = clika_min (direct->panel_channels, direct->outputs - first);
    ptrdiff_t n_vectors = clika_ceil_div (count, VEC_LANES),
              offset = find_panel (direct, group, first);

    product.input = source->data + group * direct->inputs * direct->element_size;
    product.panel = (const PackedColumns *) (packed + offset);
    product.next_panel =
        panel + 1 < share->end_panel ? packed + offset + n_vectors * direct->vector_size : NULL;
    product.columns.first = group * direct->outputs + first;
    product.columns.count = count;
    clika_int8_prepare_columns (&product.columns, product.panel, (int) n_vectors);
    if (product.window_sums && (first == 0 || panel == share->first_panel))
      sum_windows (direct, product.input, terms, block);
    clika_int8_multiply (&product);
  }
}

static void
run_task (const void *args, ptrdiff_t task, int member)
{
  const Direct *direct = args;
  const ClikaImage *output = &direct->layer->conv.output;
  ClikaShare share = clika_split_get_share (&direct->split, task);
  ptrdiff_t *terms = (ptrdiff_t *) ((char *) direct->terms + member * get_terms_size (direct));
  ptrdiff_t area = output->height * output->width;
  ptrdiff_t unit = direct->is_staged && !direct->stages_rows ? output->width : area;
  Block block;

  for (ptrdiff_t at = share.first_row, end = at + share.n_rows, count; at < end; at += count) {
    ptrdiff_t n = at / area, first = at % area;

    count = clika_min (end - at, unit - at % unit);
    Source source =
        find_source (direct, n, first, count, direct->staged + member * direct->staged_size);
    list_terms (direct, &source, terms);
    for (ptrdiff_t done = 0; done < count; done += block.count) {
      block.count = clika_min (count - done, MAX_BLOCK_PIXELS);
      list_block (direct, &source, n, first + done, &block);
      multiply_block (direct, &share, &source, terms, &block);
    }
  }
}

static void
run (const ClikaInt8Layer *layer, void *scratch, ClikaTeam *team)
{
  Direct direct = lay_out (layer);

  direct.terms = scratch;
  direct.staged = (uint8_t *) scratch + team->size * get_terms_size (&direct);
  clika_split_run (&direct.split, team, run_task, &direct);
}

const Int8Algorithm clika_int8_direct = {packed_size, pack, scratch_size, run};
