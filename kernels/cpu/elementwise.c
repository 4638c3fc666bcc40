/* The arithmetic only ever sees rows that are contiguous or constant. An operand of any other
 * layout passes through a buffer, a tile at a time. */
#include "kernels/cpu/elementwise.h"

#include <math.h>

#include "kernels/cpu/block.h"
#include "kernels/cpu/term.h"
#include "kernels/cpu/vector-functions.h"

#define TILE_ELEMENTS 2048
#define FEW_ROWS 8

typedef struct {
  int n_operands; /* 2 for an activation */
  ClikaBinary binary;
  int whole_exponent; /* of a power; 0 when it is not known to be one */
  ClikaActivation activation;
} Job;

VEC_INLINE Vec
raise_to (Vec base, Vec exponent, int whole_exponent, int count)
{
  Vec power = base;

  if (whole_exponent == 0) {
    Vec logarithm = exponent * vec_log (base);

    /* The logarithm's rounding grows with it. It is NaN for a negative base. */
    if (vec_all ((vec_abs (logarithm) < 16.0f) | (vec_lane_numbers () >= count)))
      return vec_exp (logarithm);
    for (int i = 0; i < count; i++)
      power[i] = powf (base[i], exponent[i]);
  }
  for (int i = 1; i < whole_exponent; i++)
    power *= base;
  return power;
}

VEC_INLINE void
combine_vector (float *output, const float *first, const float *second, int count,
                ClikaBinary binary, int whole_exponent)
{
  Vec a = vec_load_part (first, count), b = vec_load_part (second, count), result = {0};

  switch (binary) {
  case CLIKA_BINARY_ADD:
    result = a + b;
    break;
  case CLIKA_BINARY_SUBTRACT:
    result = a - b;
    break;
  case CLIKA_BINARY_MULTIPLY:
    result = a * b;
    break;
  case CLIKA_BINARY_DIVIDE:
    result = a / b;
    break;
  case CLIKA_BINARY_POWER:
    result = raise_to (a, b, whole_exponent, count);
    break;
  case CLIKA_BINARY_MAX:
    result = vec_max_or_nan (a, b);
    break;
  case CLIKA_BINARY_MIN:
    result = -vec_max_or_nan (-a, -b);
    break;
  case CLIKA_BINARY_PRELU:
    result = vec_select (a < 0.0f, a * b, a);
    break;
  }
  vec_store_part (output, result, count);
}

/* A constant row is read from @repeated, again and again, since its column stride is 0. */
VEC_INLINE const float *
get_row (ClikaBlock block, ptrdiff_t row, float *repeated)
{
  if (block.column_stride != 0)
    return block_row (block, row);
  vec_store (repeated, vec_splat (*block_row (block, row)));
  return repeated;
}

VEC_INLINE void
combine_rows (ClikaTile tile, ClikaBinary binary, int whole_exponent)
{
  ptrdiff_t a_step = tile.blocks[1].column_stride * VEC_LANES;
  ptrdiff_t b_step = tile.blocks[2].column_stride * VEC_LANES;
  _Alignas(Vec) float repeated[2][VEC_LANES];

  for (ptrdiff_t row = 0; row < tile.rows; row++) {
    float *output = block_row (tile.blocks[0], row);
    const float *a = get_row (tile.blocks[1], row, repeated[0]);
    const float *b = get_row (tile.blocks[2], row, repeated[1]);
    ptrdiff_t i = 0;

    for (; i + VEC_LANES <= tile.columns; i += VEC_LANES, a += a_step, b += b_step)
      combine_vector (output + i, a, b, VEC_LANES, binary, whole_exponent);
    if (i < tile.columns)
      combine_vector (output + i, a, b, (int) (tile.columns - i), binary, whole_exponent);
  }
}

void
clika_tile_combine (const ClikaTile *tile, ClikaBinary binary, int whole_exponent)
{
#define COMBINE_AS(name)                                       \
  case CLIKA_BINARY_##name:                                    \
    combine_rows (*tile, CLIKA_BINARY_##name, whole_exponent); \
    break

  switch (binary) {
    COMBINE_AS (ADD);
    COMBINE_AS (SUBTRACT);
    COMBINE_AS (MULTIPLY);
    COMBINE_AS (DIVIDE);
    COMBINE_AS (POWER);
    COMBINE_AS (MAX);
    COMBINE_AS (MIN);
    COMBINE_AS (PRELU);
  }
}

VEC_INLINE void
activate_rows (ClikaTile tile, ClikaActivation activation)
{
  ptrdiff_t step = tile.blocks[1].column_stride * VEC_LANES;
  _Alignas(Vec) float repeated[VEC_LANES];

  for (ptrdiff_t row = 0; row < tile.rows; row++) {
    float *output = block_row (tile.blocks[0], row);
    const float *input = get_row (tile.blocks[1], row, repeated);
    ptrdiff_t i = 0;

    for (; i + VEC_LANES <= tile.columns; i += VEC_LANES, input += step)
      vec_store (output + i, vec_activate (vec_load (input), activation));
    if (i < tile.columns) {
      int count = (int) (tile.columns - i);

      vec_store_part (output + i, vec_activate (vec_load_part (input, count), activation), count);
    }
  }
}

void
clika_tile_activate (const ClikaTile *tile, ClikaActivation activation)
{
  float alpha = activation.alpha, beta = activation.beta;

#define ACTIVATE_AS(name)                                                           \
  case CLIKA_ACTIVATION_##name:                                                     \
    activate_rows (*tile, (ClikaActivation){CLIKA_ACTIVATION_##name, alpha, beta}); \
    break

  switch (activation.kind) {
    ACTIVATE_AS (NONE);
    ACTIVATE_AS (CLIP);
    ACTIVATE_AS (LEAKY_RELU);
    ACTIVATE_AS (SIGMOID);
    ACTIVATE_AS (SILU);
    ACTIVATE_AS (HARD_SIGMOID);
    ACTIVATE_AS (HARD_SWISH);
    ACTIVATE_AS (TANH);
    ACTIVATE_AS (GELU);
    ACTIVATE_AS (ELU);
    ACTIVATE_AS (MISH);
    ACTIVATE_AS (ERF);
    ACTIVATE_AS (EXP);
    ACTIVATE_AS (SQRT);
  }
}

/* Whether the arithmetic can use @block where it lies. */
static bool
is_usable (ClikaBlock block, const ClikaTile *tile, bool is_input, bool as_one_row)
{
  return (block.column_stride == 1 || (block.column_stride == 0 && is_input)) &&
         (!as_one_row || block.row_stride == block.column_stride * tile->columns);
}

static void
run_in_place (const void *args, const ClikaTile *tile, int member)
{
  const Job *job = args;

  (void) member;
  if (job->n_operands == 2)
    clika_tile_activate (tile, job->activation);
  else
    clika_tile_combine (tile, job->binary, job->whole_exponent);
}

static void
run_tile (const void *args, const ClikaTile *tile, int member)
{
  const Job *job = args;
  /* Rows that would leave most lanes idle are joined into one. */
  bool as_one_row = tile->rows > FEW_ROWS && tile->columns <= VEC_LANES / 2;
  _Alignas(Vec) float buffers[3][TILE_ELEMENTS];
  ClikaTile staged = *tile;

  for (int i = 0; i < job->n_operands; i++) {
    if (is_usable (tile->blocks[i], tile, i > 0, as_one_row))
      continue;
    staged.blocks[i] = (ClikaBlock){buffers[i], tile->columns, 1};
    if (i > 0)
      block_copy_floats (staged.blocks[i], tile->blocks[i], tile->rows, tile->columns);
  }
  if (as_one_row) {
    staged.rows = 1;
    staged.columns *= tile->rows;
  }
  run_in_place (job, &staged, member);
  if (staged.blocks[0].data != tile->blocks[0].data)
    block_copy_floats (tile->blocks[0], staged.blocks[0], tile->rows, tile->columns);
}

static void
run_job (const ClikaLoops *loops, const Job *job, ClikaTeam *team)
{
  ptrdiff_t capacity = clika_loops_find_unbuffered_capacity (loops, VEC_LANES / 2 + 1, team);
  ClikaTileWork work = {
      .func = capacity ? run_in_place : run_tile,
      .args = job,
      .element_size = sizeof (float),
      .capacity = capacity ? capacity : TILE_ELEMENTS,
      .element_cost = 3,
  };

  clika_loops_run (loops, &work, team);
}

static void
activate (const ClikaLoops *loops, ClikaActivation activation, ClikaTeam *team)
{
  run_job (loops, &(Job){2, .activation = activation}, team);
}

/* The value of operand 2 if it is the same everywhere, or else NaN. */
static float
get_constant_exponent (const ClikaLoops *loops)
{
  for (int axis = 0; axis < loops->rank; axis++)
    if (loops->shape[axis] != 1 && loops->operands[2].strides[axis] != 0)
      return NAN;
  return *(const float *) loops->operands[2].data;
}

static void
combine (const ClikaLoops *loops, ClikaBinary binary, ClikaTeam *team)
{
  float exponent = binary == CLIKA_BINARY_POWER ? get_constant_exponent (loops) : NAN;
  Job job = {3, .binary = binary, .whole_exponent = clika_as_whole_exponent (exponent)};

  if (exponent == 0.5f)
    activate (loops, (ClikaActivation){.kind = CLIKA_ACTIVATION_SQRT}, team);
  else
    run_job (loops, &job, team);
}

const ClikaElementwiseKernels CLIKA_PER_SET (clika_elementwise_kernels) = {combine, activate};
