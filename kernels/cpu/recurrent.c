/* The inputs of all steps are multiplied first, as one matrix. Each step then multiplies the states
 * and finishes the cells. A gate's units are padded to whole vectors, so only what enters and
 * leaves the layer needs a mask. */
#include "kernels/cpu/recurrent.h"

#include "kernels/cpu/share.h"
#include "kernels/cpu/vector-math.h"

#define PANEL_VECTORS 4
#define PANEL_WIDTH ((ptrdiff_t) PANEL_VECTORS * VEC_LANES)
#define TILE_ROWS (VEC_REGISTERS == 32 ? 6 : 3)
/* The rows that pass through the weights together, while a panel is in the cache. */
#define BLOCK_ROWS 48
/* A step this narrow waits for its own results, so two directions take turns to fill the time. */
#define MAX_TURN_TAKING_UNITS 32

/* In panels of columns, each with its bias and then its @depth rows. */
typedef struct {
  float *data;
  ptrdiff_t depth, columns;
} Matrix;

/* The matrices of a direction, in the order in which they are packed. */
enum {
  FROM_INPUT,
  FROM_HIDDEN,
  FROM_RESET, /* the last gate's, where it has a product of its own */
  N_MATRICES,
};

/* Each part of the scratch memory has a row for each direction and item, and @from_input for each
 * step too. */
typedef struct {
  const ClikaRecurrent *layer;
  ptrdiff_t units, columns; /* padded: of one gate, and of all */
  Matrix matrices[2][N_MATRICES];
  ptrdiff_t packed_size, scratch_size;
  float *from_input, *from_hidden, *hidden, *cell;
} Job;

static float *
take (float *memory, ptrdiff_t *used, ptrdiff_t count)
{
  *used += count;
  return memory ? memory + *used - count : NULL;
}

static Job
lay_out (const ClikaRecurrent *layer, const float *packed, float *scratch)
{
  static const int gates[] = {1, 3, 3, 4};
  ptrdiff_t units = clika_ceil_div (layer->hidden, VEC_LANES) * VEC_LANES;
  ptrdiff_t columns = gates[layer->cell] * units, rows = layer->directions * layer->batch;
  ptrdiff_t apart = layer->cell == CLIKA_CELL_GRU_RESET_FIRST ? units : 0;
  Job job = {.layer = layer, .units = units, .columns = columns};

  for (ptrdiff_t direction = 0; direction < layer->directions; direction++) {
    Matrix *matrices = job.matrices[direction];

    matrices[FROM_INPUT] = (Matrix){NULL, layer->inputs, columns};
    matrices[FROM_HIDDEN] = (Matrix){NULL, layer->hidden, columns - apart};
    matrices[FROM_RESET] = (Matrix){NULL, layer->hidden, apart};
    for (int i = 0; i < N_MATRICES; i++)
      matrices[i].data =
          take ((float *) packed, &job.packed_size, (matrices[i].depth + 1) * matrices[i].columns);
  }
  job.from_input = take (scratch, &job.scratch_size, layer->steps * rows * columns);
  job.from_hidden = take (scratch, &job.scratch_size, rows * columns);
  job.hidden = take (scratch, &job.scratch_size, rows * units);
  job.cell = take (scratch, &job.scratch_size, rows * units);
  return job;
}

static size_t
packed_size (const ClikaRecurrent *layer)
{
  return lay_out (layer, NULL, NULL).packed_size * sizeof (float);
}

static size_t
scratch_size (const ClikaRecurrent *layer)
{
  return lay_out (layer, NULL, NULL).scratch_size * sizeof (float);
}

/* @weights and @bias have a row for each unit of each gate, of which the matrix takes those from
 * @first_row. */
static void
pack_matrix (const Job *job, const Matrix *matrix, const float *weights, const float *bias,
             ptrdiff_t first_row)
{
  for (ptrdiff_t column = 0; column < matrix->columns; column++) {
    ptrdiff_t first = column - column % PANEL_WIDTH, unit = column % job->units;
    ptrdiff_t width = clika_min (matrix->columns - first, PANEL_WIDTH);
    ptrdiff_t row = first_row + column / job->units * job->layer->hidden + unit;
    float *to = matrix->data + first * matrix->depth + column;
    bool exists = unit < job->layer->hidden;

    to[0] = exists && bias ? bias[row] : 0;
    for (ptrdiff_t k = 0; k < matrix->depth; k++)
      to[(k + 1) * width] = exists ? weights[row * matrix->depth + k] : 0;
  }
}

static void
pack (const ClikaRecurrent *layer, const float *weights, const float *recurrence, const float *bias,
      float *packed)
{
  Job job = lay_out (layer, packed, NULL);
  ptrdiff_t rows = job.columns / job.units * layer->hidden;

  for (ptrdiff_t direction = 0; direction < layer->directions; direction++) {
    const Matrix *matrices = job.matrices[direction];
    /* The biases of the recurrence follow those of the input. */
    const float *own = bias ? bias + 2 * direction * rows : NULL,
                *second = bias ? own + rows : NULL;

    pack_matrix (&job, &matrices[FROM_INPUT], weights, own, 0);
    pack_matrix (&job, &matrices[FROM_HIDDEN], recurrence, second, 0);
    pack_matrix (&job, &matrices[FROM_RESET], recurrence, second, 2 * layer->hidden);
    weights += rows * layer->inputs;
    recurrence += rows * layer->hidden;
  }
}

typedef struct {
  const float *const *rows;
  ptrdiff_t n_rows, step; /* between a row's elements */
  float *sums;
  ptrdiff_t sums_stride;
} Product;

VEC_INLINE void
multiply_tile (const Product *product, ptrdiff_t row, const float *panel, ptrdiff_t depth,
               float *to, int n_rows, int n_vectors)
{
  Vec sums[TILE_ROWS][PANEL_VECTORS];

  VEC_UNROLL
  for (int r = 0; r < n_rows; r++) {
    VEC_UNROLL
    for (ptrdiff_t v = 0; v < n_vectors; v++)
      sums[r][v] = vec_load (panel + v * VEC_LANES);
  }
  for (ptrdiff_t k = 0, at = 0; k < depth; k++, at += product->step) {
    panel += (ptrdiff_t) n_vectors * VEC_LANES;
    VEC_UNROLL
    for (int r = 0; r < n_rows; r++) {
      Vec x = vec_splat (product->rows[row + r][at]);

      VEC_UNROLL
      for (ptrdiff_t v = 0; v < n_vectors; v++)
        sums[r][v] = vec_fma (x, vec_load (panel + v * VEC_LANES), sums[r][v]);
    }
  }
  VEC_UNROLL
  for (int r = 0; r < n_rows; r++) {
    VEC_UNROLL
    for (ptrdiff_t v = 0; v < n_vectors; v++)
      vec_store (to + (row + r) * product->sums_stride + v * VEC_LANES, sums[r][v]);
  }
}

VEC_INLINE void
multiply_panel (const Product *product, const Matrix *matrix, ptrdiff_t column, int n_vectors)
{
  const float *panel = matrix->data + column * (matrix->depth + 1);
  float *to = product->sums + column;
  ptrdiff_t row = 0;

  for (; row + TILE_ROWS <= product->n_rows; row += TILE_ROWS)
    multiply_tile (product, row, panel, matrix->depth, to, TILE_ROWS, n_vectors);
  for (; row + 2 <= product->n_rows; row += 2)
    multiply_tile (product, row, panel, matrix->depth, to, 2, n_vectors);
  if (row < product->n_rows)
    multiply_tile (product, row, panel, matrix->depth, to, 1, n_vectors);
}

/* Going through a large matrix @backwards every other time starts on what the cache still has. */
static void
multiply (const Product *product, const Matrix *matrix, bool backwards)
{
  ptrdiff_t n_panels = matrix->columns / PANEL_WIDTH, column = n_panels * PANEL_WIDTH;

  for (ptrdiff_t i = 0; i < n_panels; i++)
    multiply_panel (product, matrix, (backwards ? n_panels - 1 - i : i) * PANEL_WIDTH,
                    PANEL_VECTORS);

  ptrdiff_t left = (matrix->columns - column) / VEC_LANES;
  if (left == 3)
    multiply_panel (product, matrix, column, 3);
  else if (left == 2)
    multiply_panel (product, matrix, column, 2);
  else if (left == 1)
    multiply_panel (product, matrix, column, 1);
}

static float *
vector_at (ClikaVectors vectors, ptrdiff_t time, ptrdiff_t direction, ptrdiff_t item)
{
  return vectors.data + time * vectors.time_stride + direction * vectors.direction_stride +
         item * vectors.item_stride;
}

/* An item of the work is a block of rows in one direction. */
static void
multiply_inputs (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const Job *job = args;
  const ClikaRecurrent *layer = job->layer;
  ptrdiff_t n_rows = layer->steps * layer->batch, n_blocks = clika_ceil_div (n_rows, BLOCK_ROWS);
  const float *rows[BLOCK_ROWS];

  (void) member;
  for (ptrdiff_t block = begin; block < end; block++) {
    ptrdiff_t direction = block / n_blocks, first = block % n_blocks * BLOCK_ROWS;
    ptrdiff_t time = first / layer->batch, item = first % layer->batch;
    Product product = {rows, clika_min (n_rows - first, BLOCK_ROWS), layer->input_stride,
                       job->from_input + (direction * n_rows + first) * job->columns, job->columns};

    for (ptrdiff_t i = 0; i < product.n_rows; i++) {
      rows[i] = vector_at (layer->input, time, 0, item);
      item = item + 1 < layer->batch ? item + 1 : 0;
      time += item == 0;
    }
    multiply (&product, &job->matrices[direction][FROM_INPUT], block % 2);
  }
}

VEC_INLINE Vec
open_gate (const Job *job, Vec x)
{
  ClikaActivation gate = job->layer->gate;

  return gate.kind == CLIKA_ACTIVATION_SIGMOID ? vec_sigmoid (x)
                                               : vec_hard_sigmoid (x, gate.alpha, gate.beta);
}

/* A tanh whose error is 1e-6 of 1, not of its result. It has half the latency. */
VEC_INLINE Vec
squash (Vec x)
{
  return vec_fma (vec_sigmoid (x + x), vec_splat (2), vec_splat (-1));
}

/* One item's step in one direction, at the unit that the pointers have reached. */
typedef struct {
  const float *from_input, *from_hidden;
  float *hidden, *cell;
} Cells;

VEC_INLINE Vec
sum_gate (const Job *job, const Cells *at, ptrdiff_t gate)
{
  return vec_load (at->from_input + gate * job->units) +
         vec_load (at->from_hidden + gate * job->units);
}

VEC_INLINE Vec
finish_cells (const Job *job, const Cells *at)
{
  if (job->layer->cell == CLIKA_CELL_PLAIN)
    return squash (sum_gate (job, at, 0));

  Vec first = open_gate (job, sum_gate (job, at, 0));
  if (job->layer->cell == CLIKA_CELL_LSTM) {
    Vec cell = vec_fma (open_gate (job, sum_gate (job, at, 2)), vec_load (at->cell),
                        first * squash (sum_gate (job, at, 3)));

    vec_store (at->cell, cell);
    return open_gate (job, sum_gate (job, at, 1)) * squash (cell);
  }

  Vec reset =
      job->layer->cell == CLIKA_CELL_GRU ? open_gate (job, sum_gate (job, at, 1)) : vec_splat (1);
  Vec fresh = squash (vec_fma (reset, vec_load (at->from_hidden + 2 * job->units),
                               vec_load (at->from_input + 2 * job->units)));
  return vec_fma (first, vec_load (at->hidden) - fresh, fresh);
}

/* Some items of the batch, in one direction. */
typedef struct {
  ptrdiff_t direction, first, count;
} Group;

/* Where @item is at its @step. Past its length, that is the padding after it. */
VEC_INLINE ptrdiff_t
find_time (const ClikaRecurrent *layer, const Group *group, ptrdiff_t item, ptrdiff_t step,
           bool *is_live)
{
  ptrdiff_t length = layer->lengths ? layer->lengths[item] : layer->steps;

  *is_live = step < length;
  return *is_live && (layer->starts_backwards || group->direction == 1) ? length - 1 - step : step;
}

VEC_INLINE Cells
find_cells (const Job *job, const Group *group, ptrdiff_t item, ptrdiff_t time, ptrdiff_t unit)
{
  const ClikaRecurrent *layer = job->layer;
  ptrdiff_t row = group->direction * layer->batch + item;
  ptrdiff_t input_row = (group->direction * layer->steps + time) * layer->batch + item;

  return (Cells){job->from_input + input_row * job->columns + unit,
                 job->from_hidden + row * job->columns + unit,
                 job->hidden + row * job->units + unit, job->cell + row * job->units + unit};
}

/* Multiplies the group's rows of @states, into the sums from @column on. */
VEC_INLINE void
multiply_states (const Job *job, const Group *group, const float *states, int matrix,
                 ptrdiff_t column, ptrdiff_t step)
{
  ptrdiff_t first = group->direction * job->layer->batch + group->first;
  const float *rows[BLOCK_ROWS];

  rows[0] = states + first * job->units;
  for (ptrdiff_t i = 1; i < group->count; i++)
    rows[i] = rows[i - 1] + job->units;
  multiply (&(Product){rows, group->count, 1, job->from_hidden + first * job->columns + column,
                       job->columns},
            &job->matrices[group->direction][matrix], step % 2);
}

/* A GRU has no cell state, so that memory holds the state after the reset. */
static void
reset_states (const Job *job, const Group *group, ptrdiff_t step)
{
  for (ptrdiff_t item = group->first; item < group->first + group->count; item++) {
    bool is_live;
    ptrdiff_t time = find_time (job->layer, group, item, step, &is_live);

    for (ptrdiff_t unit = 0; unit < job->units; unit += VEC_LANES) {
      Cells at = find_cells (job, group, item, time, unit);

      vec_store (at.cell, open_gate (job, sum_gate (job, &at, 1)) * vec_load (at.hidden));
    }
  }
  multiply_states (job, group, job->cell, FROM_RESET, 2 * job->units, step);
}

static void
advance (const Job *job, const Group *group, ptrdiff_t step)
{
  const ClikaRecurrent *layer = job->layer;

  multiply_states (job, group, job->hidden, FROM_HIDDEN, 0, step);
  if (layer->cell == CLIKA_CELL_GRU_RESET_FIRST)
    reset_states (job, group, step);
  for (ptrdiff_t item = group->first; item < group->first + group->count; item++) {
    bool is_live;
    ptrdiff_t time = find_time (layer, group, item, step, &is_live);
    float *output = vector_at (layer->sequence, time, group->direction, item);

    for (ptrdiff_t unit = 0; unit < job->units; unit += VEC_LANES) {
      Cells at = find_cells (job, group, item, time, unit);
      Vec hidden = vec_zero ();

      if (is_live) {
        hidden = finish_cells (job, &at);
        vec_store (at.hidden, hidden);
      }
      vec_store_part (output + unit, hidden, vec_count (layer->hidden - unit));
    }
  }
}

/* An item with no steps ends with zeros. */
static void
load_states (const Job *job, const Group *group, ClikaVectors from, float *states)
{
  const ClikaRecurrent *layer = job->layer;

  for (ptrdiff_t item = group->first; item < group->first + group->count; item++) {
    float *to = states + (group->direction * layer->batch + item) * job->units;
    bool is_live;

    find_time (layer, group, item, 0, &is_live);
    for (ptrdiff_t unit = 0; unit < job->units; unit += VEC_LANES)
      vec_store (to + unit, from.data && is_live
                                ? vec_load_part (vector_at (from, 0, group->direction, item) + unit,
                                                 vec_count (layer->hidden - unit))
                                : vec_zero ());
  }
}

static void
store_states (const Job *job, const Group *group, ClikaVectors to, const float *states)
{
  const ClikaRecurrent *layer = job->layer;

  for (ptrdiff_t item = group->first; to.data && item < group->first + group->count; item++)
    for (ptrdiff_t unit = 0; unit < job->units; unit += VEC_LANES)
      vec_store_part (
          vector_at (to, 0, group->direction, item) + unit,
          vec_load (states + (group->direction * layer->batch + item) * job->units + unit),
          vec_count (layer->hidden - unit));
}

static void
run_together (const Job *job, const Group *groups, int n_groups)
{
  for (int i = 0; i < n_groups; i++) {
    load_states (job, &groups[i], job->layer->first_hidden, job->hidden);
    load_states (job, &groups[i], job->layer->first_cell, job->cell);
  }
  for (ptrdiff_t step = 0; step < job->layer->steps; step++)
    for (int i = 0; i < n_groups; i++)
      advance (job, &groups[i], step);
  for (int i = 0; i < n_groups; i++) {
    store_states (job, &groups[i], job->layer->last_hidden, job->hidden);
    store_states (job, &groups[i], job->layer->last_cell, job->cell);
  }
}

/* An item of the work is one sequence in one direction. */
static void
run_sequences (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const Job *job = args;
  ptrdiff_t batch = job->layer->batch;
  int n_groups = 0;
  Group groups[2];

  (void) member;
  while (begin < end) {
    ptrdiff_t first = begin % batch;
    ptrdiff_t count = clika_min (clika_min (end - begin, batch - first), BLOCK_ROWS);

    groups[n_groups++] = (Group){begin / batch, first, count};
    begin += count;
    if (n_groups == 2 || begin == end || job->units > MAX_TURN_TAKING_UNITS) {
      run_together (job, groups, n_groups);
      n_groups = 0;
    }
  }
}

static void
run (const ClikaRecurrent *layer, float *scratch, ClikaTeam *team)
{
  Job job = lay_out (layer, layer->packed, scratch);
  ptrdiff_t n_rows = layer->steps * layer->batch, vectors = job.columns / VEC_LANES;

  clika_share (team, multiply_inputs, &job, layer->directions * clika_ceil_div (n_rows, BLOCK_ROWS),
               clika_min (n_rows, BLOCK_ROWS) * layer->inputs * vectors);
  clika_share (team, run_sequences, &job, layer->directions * layer->batch,
               layer->steps * layer->hidden * vectors);
}

const ClikaRecurrentKernels CLIKA_PER_SET (clika_recurrent_kernels) = {packed_size, pack,
                                                                       scratch_size, run};
