/* A quantised layer with one channel in each group. The bytes of a few taps are interleaved, so
 * that a lane multiplies them at once. The sums are in blocked order, which narrowing undoes. */
#include "kernels/cpu/int8/finish.h"

/* The pixels that go to clika_int8_finish() together. */
#define RUN_PIXELS (MAX_INT8_SUMS / 4)
/* Of a task, which keeps its patch in the cache however long the rows are. */
#define MAX_STRIP_PIXELS 1024

typedef struct {
  const ClikaInt8Layer *layer;
  ptrdiff_t n_lanes;
  ptrdiff_t row_places; /* what a row of the kernel takes of the lanes */
  bool slides;
  ptrdiff_t block_size; /* bytes of packed weights for a vector of bytes */
  /* The channels repeat this often in such a vector, which can then hold as many pixels. */
  ptrdiff_t repeats;
  Patch largest; /* of the outputs that are staged at once */
  ptrdiff_t n_strips, staged_size;
  char *scratch;
} Depthwise;

/* One vector of channels, in a rectangle of outputs. */
typedef struct {
  const Depthwise *depthwise;
  Patch outputs;
  const uint8_t *input;
  ptrdiff_t row_step, pixel_step; /* between the windows of neighbouring outputs */
  const ptrdiff_t *taps;
  const VecInt *weights; /* four for each lane of taps */
  Columns columns;
} Sweep;

static Depthwise
lay_out (const ClikaInt8Layer *layer)
{
  const ClikaConv *conv = &layer->conv;
  Depthwise depthwise = {.layer = layer};
  ptrdiff_t width = clika_min (conv->output.width, MAX_STRIP_PIXELS);
  ptrdiff_t row_size = conv->y.stride * conv->x.stride * width * conv->groups;

  depthwise.slides = layer->method.lane_terms == 4 && conv->y.kernel == 3 && conv->x.kernel == 3 &&
                     conv->y.dilation == 1 && conv->y.stride <= 2;
  depthwise.row_places = depthwise.slides ? 4 : conv->x.kernel;
  depthwise.n_lanes =
      clika_ceil_div (conv->y.kernel * depthwise.row_places, layer->method.lane_terms);
  depthwise.block_size = 4 * ((ptrdiff_t) sizeof (PackedColumns) + depthwise.n_lanes * VEC_BYTES);
  depthwise.repeats = clika_max (VEC_BYTES / conv->groups, 1);
  depthwise.n_strips = clika_ceil_div (conv->output.width, width);
  depthwise.largest =
      (Patch){.height = clika_min (clika_max (layer->method.cache_size / 16 / row_size, 8),
                                   conv->output.height),
              .width = width};
  depthwise.staged_size = get_staged_size (conv, depthwise.largest, 1);
  return depthwise;
}

static size_t
packed_size (const ClikaInt8Layer *layer)
{
  return clika_ceil_div (layer->conv.groups, VEC_BYTES) * lay_out (layer).block_size;
}

static void
pack (const ClikaInt8Layer *layer, const ClikaInt8Weights *weights, void *packed)
{
  Depthwise depthwise = lay_out (layer);
  ptrdiff_t width = layer->conv.x.kernel;
  Column column = {0, depthwise.n_lanes, layer->conv.y.kernel, width, depthwise.row_places, width,
                   1};

  memset (packed, 0, packed_size (layer));
  for (ptrdiff_t i = 0; i < layer->conv.groups * depthwise.repeats; i++) {
    PackedColumns *block =
        (PackedColumns *) ((char *) packed + i / VEC_BYTES * depthwise.block_size);
    ptrdiff_t v = i / 4 % 4, lane = i % VEC_BYTES / 16 * 4 + i % 4;

    column.channel = i % layer->conv.groups;
    clika_int8_pack_column (layer, weights, &column, (int) lane, block + v,
                            (VecInt *) (block + 4) + v, 4);
  }
}

static ptrdiff_t
get_member_size (const Depthwise *depthwise)
{
  return depthwise->staged_size +
         round_up (4 * depthwise->n_lanes * (ptrdiff_t) sizeof (ptrdiff_t), CACHE_LINE);
}

static size_t
scratch_size (const ClikaInt8Layer *layer, int team_size)
{
  Depthwise depthwise = lay_out (layer);

  return team_size * get_member_size (&depthwise);
}

VEC_INLINE void
sum_window (const Sweep *sweep, const uint8_t *window, int lane_terms, VecSums sums[4])
{
  const VecInt *weights = sweep->weights, *end = weights + 4 * sweep->depthwise->n_lanes;
  const ptrdiff_t *taps = sweep->taps;

  VEC_UNROLL
  for (int v = 0; v < 4; v++)
    sums[v] = sweep->columns.starts[v];
  do {
    VecBytes first = bytes_load (window + taps[0]), second = bytes_load (window + taps[1]);
    VecInt lanes[4];

    if (lane_terms == 4)
      bytes_interleave (first, second, bytes_load (window + taps[2]), bytes_load (window + taps[3]),
                        lanes);
    else
      bytes_interleave (first, (VecBytes){0}, second, (VecBytes){0}, lanes);
    VEC_UNROLL
    for (int v = 0; v < 4; v++)
      sums[v] = add_products (lane_terms, sums[v], lanes[v], weights[v]);
    taps += lane_terms;
  } while ((weights += 4) < end);
}

/* Where the next vector of a column of outputs goes. */
typedef struct {
  Outlet outlet;
  ptrdiff_t row_stride;
} Cursor;

/* How many pixels a vector gets, when they are rounded in registers. */
VEC_INLINE ptrdiff_t
count_vector_pixels (const Sweep *sweep)
{
  const ClikaConv *conv = &sweep->columns.layer->conv;

  return conv->x.stride == 1 && conv->output.pixel_stride == conv->groups
             ? sweep->depthwise->repeats
             : 1;
}

VEC_INLINE Cursor
start_column (const Sweep *sweep, ptrdiff_t x, ptrdiff_t n_pixels)
{
  const ClikaImage *output = &sweep->columns.layer->conv.output;
  Patch at = sweep->outputs;
  Cursor cursor = {get_outlet (&sweep->columns), output->row_stride};

  cursor.outlet.output += pixel_offset (output, at.n, at.top, at.left + x);
  cursor.outlet.count *= (int) clika_min (n_pixels, at.width - x);
  return cursor;
}

VEC_INLINE void
store_and_descend (Cursor *cursor, const Columns *columns, const VecSums sums[4])
{
  Outlet *outlet = &cursor->outlet;
  VecInt lanes[4];

  VEC_UNROLL
  for (int v = 0; v < 4; v++)
    lanes[v] = vec_round_to_int (scale_sums (columns, v, sums[v]));
  bytes_store_part (outlet->output,
                    bytes_look_up (bytes_narrow (lanes, outlet->zero), outlet->table),
                    outlet->count);
  outlet->output += cursor->row_stride;
}

VEC_INLINE void
sweep_to_bytes (const Sweep *sweep, int lane_terms)
{
  for (ptrdiff_t x = 0, n_pixels = count_vector_pixels (sweep); x < sweep->outputs.width;
       x += n_pixels) {
    Cursor cursor = start_column (sweep, x, n_pixels);

    for (ptrdiff_t y = 0; y < sweep->outputs.height; y++) {
      VecSums sums[4];

      sum_window (sweep, sweep->input + y * sweep->row_step + x * sweep->pixel_step, lane_terms,
                  sums);
      store_and_descend (&cursor, &sweep->columns, sums);
    }
  }
}

/* Interleaves three neighbouring taps, and moves to the next row. */
VEC_INLINE void
read_row (const uint8_t **row, ptrdiff_t tap_step, ptrdiff_t row_step, VecInt lanes[4])
{
  VecBytes last = bytes_load (*row + 2 * tap_step);

  bytes_interleave (bytes_load (*row), bytes_load (*row + tap_step), last, last, lanes);
  *row += row_step;
}

VEC_INLINE void
add_row (VecSums to[4], const VecSums from[4], const VecInt lanes[4], const VecInt weights[4])
{
  VEC_UNROLL
  for (int v = 0; v < 4; v++)
    to[v] = add_quads (from[v], lanes[v], weights[v]);
}

/* A 3x3 kernel slides down each column, so that a row of the input is interleaved only once. */
VEC_INLINE void
slide (const Sweep *sweep, int stride)
{
  ptrdiff_t tap_step = sweep->taps[1], row_step = sweep->taps[4], height = sweep->outputs.height;
  const VecSums *starts = sweep->columns.starts;
  VecInt weights[3][4], lanes[4];

  memcpy (weights, sweep->weights, sizeof weights);
  for (ptrdiff_t x = 0, n_pixels = count_vector_pixels (sweep); x < sweep->outputs.width;
       x += n_pixels) {
    const uint8_t *row = sweep->input + x * sweep->pixel_step;
    Cursor cursor = start_column (sweep, x, n_pixels);
    /* The outputs that have met one, two and three rows. */
    VecSums begun[4], halfway[4], done[4];

    read_row (&row, tap_step, row_step, lanes);
    add_row (begun, starts, lanes, weights[0]);
    if (stride == 1) {
      read_row (&row, tap_step, row_step, lanes);
      add_row (halfway, begun, lanes, weights[1]);
      add_row (begun, starts, lanes, weights[0]);
    }
    for (ptrdiff_t y = 0; y < height; y++) {
      if (stride == 2) {
        read_row (&row, tap_step, row_step, lanes);
        add_row (halfway, begun, lanes, weights[1]);
      }
      read_row (&row, tap_step, row_step, lanes);
      add_row (done, halfway, lanes, weights[2]);
      if (stride == 1)
        add_row (halfway, begun, lanes, weights[1]);
      add_row (begun, starts, lanes, weights[0]);
      store_and_descend (&cursor, &sweep->columns, done);
    }
  }
}

/* Takes four vectors out of blocked order. */
VEC_INLINE void
unblock (const Vec from[4], Vec *to)
{
  VEC_UNROLL
  for (ptrdiff_t i = 0; i < VEC_LANES; i++)
    memcpy ((float *) to + 4 * i, (const float *) &from[i % 4] + i / 4 * 4, 4 * sizeof (float));
}

VEC_INLINE void
sweep_generally (const Sweep *sweep, int lane_terms)
{
  const ClikaInt8Layer *layer = sweep->depthwise->layer;
  const ClikaImage *images[] = {&layer->conv.output, &layer->conv.residual, &layer->other};
  int n_vectors = (int) clika_ceil_div (sweep->columns.count, VEC_LANES);
  Patch outputs = sweep->outputs;
  ptrdiff_t places[3][RUN_PIXELS];
  Vec values[MAX_INT8_SUMS];

  for (ptrdiff_t y = 0; y < outputs.height; y++)
    for (ptrdiff_t x = 0; x < outputs.width; x += RUN_PIXELS) {
      ptrdiff_t count = clika_min (outputs.width - x, RUN_PIXELS);

      for (ptrdiff_t p = 0; p < count; p++) {
        VecSums sums[4];
        Vec blocked[4];

        sum_window (sweep, sweep->input + y * sweep->row_step + (x + p) * sweep->pixel_step,
                    lane_terms, sums);
        VEC_UNROLL
        for (int v = 0; v < 4; v++)
          blocked[v] = get_values (&sweep->columns, v, sums[v]);
        unblock (blocked, values + p * n_vectors);
      }
      for (int i = 0; i < 3; i++)
        fill_sequence (places[i], count,
                       pixel_offset (images[i], outputs.n, outputs.top + y, outputs.left + x),
                       images[i]->pixel_stride);
      clika_int8_finish (&sweep->columns, values, n_vectors,
                         &(Places){places[0], places[1], places[2]}, 0, (int) count);
    }
}

/* Each has the registers to itself. */
#define DEFINE_SWEEP(name, function, constant)             \
  ONE_REGISTER_A_SUM static void name (const Sweep *sweep) \
  {                                                        \
    function (sweep, constant);                            \
  }
DEFINE_SWEEP (slide_by_one, slide, 1)
DEFINE_SWEEP (slide_by_two, slide, 2)
DEFINE_SWEEP (sweep_pairs_to_bytes, sweep_to_bytes, 2)
DEFINE_SWEEP (sweep_quads_to_bytes, sweep_to_bytes, 4)
DEFINE_SWEEP (sweep_pairs, sweep_generally, 2)
DEFINE_SWEEP (sweep_quads, sweep_generally, 4)

static void
run_sweep (const Sweep *sweep)
{
  static void (*const sweeps[][2]) (const Sweep *) = {{sweep_pairs, sweep_quads},
                                                      {sweep_pairs_to_bytes, sweep_quads_to_bytes},
                                                      {slide_by_one, slide_by_two}};
  const ClikaInt8Layer *layer = sweep->columns.layer;

  if (sweep->columns.is_plain && sweep->depthwise->slides)
    sweeps[2][layer->conv.y.stride - 1](sweep);
  else
    sweeps[sweep->columns.is_plain][layer->method.lane_terms == 4](sweep);
}

static void
filter_patch (const Depthwise *depthwise, Patch outputs, uint8_t *staged)
{
  const ClikaInt8Layer *layer = depthwise->layer;
  const ClikaConv *conv = &layer->conv;
  Patch patch = find_patch (conv, outputs);
  ptrdiff_t pitch = conv->groups;
  ptrdiff_t *taps = (ptrdiff_t *) (staged + depthwise->staged_size);
  Sweep sweep = {depthwise,
                 outputs,
                 .row_step = conv->y.stride * patch.width * pitch,
                 .pixel_step = conv->x.stride * pitch,
                 .taps = taps,
                 .columns.layer = layer};

  memset (taps, 0, 4 * depthwise->n_lanes * sizeof *taps);
  for (ptrdiff_t ky = 0; ky < conv->y.kernel; ky++)
    fill_sequence (taps + ky * depthwise->row_places, conv->x.kernel,
                   ky * conv->y.dilation * patch.width * pitch, conv->x.dilation * pitch);
  clika_int8_stage (layer, patch, 1, staged);

  for (ptrdiff_t first = 0; first < conv->groups; first += VEC_BYTES) {
    const PackedColumns *block =
        (const PackedColumns *) ((const char *) conv->packed +
                                 first / VEC_BYTES * depthwise->block_size);

    sweep.input = staged + first;
    sweep.weights = (const VecInt *) (block + 4);
    sweep.columns.first = first;
    sweep.columns.count = bytes_count (conv->groups - first);
    clika_int8_prepare_columns (&sweep.columns, block, 4);
    run_sweep (&sweep);
  }
}

/* An item is a row of a strip of an image. */
static void
run_rows (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const Depthwise *depthwise = args;
  const ClikaImage *output = &depthwise->layer->conv.output;
  Patch outputs = {0}, largest = depthwise->largest;

  for (ptrdiff_t row = begin; row < end; row += outputs.height) {
    ptrdiff_t strip = row / output->height;

    outputs.n = strip / depthwise->n_strips;
    outputs.top = row % output->height;
    outputs.left = strip % depthwise->n_strips * largest.width;
    outputs.height =
        clika_min (clika_min (end - row, output->height - outputs.top), largest.height);
    outputs.width = clika_min (output->width - outputs.left, largest.width);
    filter_patch (depthwise, outputs,
                  (uint8_t *) depthwise->scratch + member * get_member_size (depthwise));
  }
}

static void
run (const ClikaInt8Layer *layer, void *scratch, ClikaTeam *team)
{
  const ClikaImage *output = &layer->conv.output;
  Depthwise depthwise = lay_out (layer);

  depthwise.scratch = scratch;
  clika_share (team, run_rows, &depthwise, output->batch * depthwise.n_strips * output->height,
               depthwise.largest.width * output->channels * depthwise.n_lanes / 2);
}

const Int8Algorithm clika_int8_depthwise = {packed_size, pack, scratch_size, run};
