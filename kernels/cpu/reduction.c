/* Where the reduced elements are many and close together, the lanes run along them and are folded
 * at the end. Otherwise each lane has an output of its own, for which short rows are transposed. */
#include "kernels/cpu/reduction.h"

#include "kernels/cpu/convolution/panel.h"
#include "kernels/cpu/fold.h"
#include "kernels/cpu/prefetch.h"
#include "kernels/cpu/share.h"
#include "kernels/cpu/vector-functions.h"
#include "kernels/cpu/vector-shuffle.h"
#include "kernels/cpu/vector-wide.h"

#define CHAINS 4
/* A sum starts afresh after this many vectors, which bounds its rounding error. */
#define RUN_VECTORS 256
/* A matrix is folded down its columns in bands of this many rows and vectors. */
#define BAND_ROWS 8
#define BAND_VECTORS 256
#define MAX_SHORT_ROW 128

/* The elements of up to VEC_LANES outputs. */
typedef struct {
  const ClikaFold *fold;
  const float *first;
  bool is_along;
  int lanes;             /* the outputs */
  ptrdiff_t lane_stride; /* from one lane's element to the next */
} Group;

VEC_INLINE Vec
load_lanes (const float *first, ptrdiff_t stride, int lanes)
{
  Vec x = vec_zero ();

  if (stride == 1)
    return vec_load_swept (first, lanes * (int) sizeof *first);
  if (stride == 2 && lanes == VEC_LANES)
    return vec_load_every_other (first, sizeof *first);
  VEC_UNROLL
  for (int i = 0; i < VEC_LANES; i++)
    x[i] = first[(i < lanes ? i : 0) * stride];
  return x;
}

VEC_INLINE Vec
get_neutral (ClikaFoldKind kind)
{
  return vec_splat (clika_fold_get_neutral (kind));
}

VEC_INLINE Vec
prepare (ClikaFoldKind kind, Vec x, Vec peak)
{
  return kind == CLIKA_FOLD_SUM_OF_SIZES     ? vec_abs (x)
         : kind == CLIKA_FOLD_SUM_OF_SQUARES ? x * x
         : kind == CLIKA_FOLD_LOG_SUM_EXP    ? vec_exp (x - peak)
                                             : x;
}

VEC_INLINE Vec
join (ClikaFoldKind kind, Vec a, Vec b)
{
  return kind == CLIKA_FOLD_PRODUCT ? a * b
         : kind == CLIKA_FOLD_MAX   ? vec_max_or_nan (a, b)
         : kind == CLIKA_FOLD_MIN   ? -vec_max_or_nan (-a, -b)
                                    : a + b;
}

/* Folds @count vectors that lie @step apart. */
VEC_INLINE Vec
fold_run (ClikaFoldKind kind, const float *first, ptrdiff_t step, ptrdiff_t count,
          ptrdiff_t lane_stride, int lanes, Vec peak)
{
  Vec chains[CHAINS];
  ptrdiff_t i = 0;

  VEC_UNROLL
  for (int c = 0; c < CHAINS; c++)
    chains[c] = get_neutral (kind);
  for (; lane_stride == 1 && lanes == VEC_LANES && i + 2L * CHAINS <= count; i += 2L * CHAINS) {
    VEC_UNROLL
    for (ptrdiff_t c = 0; c < CHAINS; c++) {
      const float *pair = first + (i + 2 * c) * step;

      if (step == VEC_LANES) {
        clika_prefetch_ahead (pair);
        clika_prefetch_ahead (pair + step);
      }
      chains[c] = join (kind, chains[c],
                        join (kind, prepare (kind, vec_load (pair), peak),
                              prepare (kind, vec_load (pair + step), peak)));
    }
  }
  if (i > 0)
    chains[0] = join (kind, join (kind, chains[0], chains[1]), join (kind, chains[2], chains[3]));
  for (; i < count; i++)
    chains[0] = join (kind, chains[0],
                      prepare (kind, load_lanes (first + i * step, lane_stride, lanes), peak));
  return chains[0];
}

/* Less than a vector of elements. */
VEC_INLINE Vec
fold_part (ClikaFoldKind kind, const float *first, ptrdiff_t stride, int count, Vec peak)
{
  return vec_select (vec_lane_numbers () < count,
                     prepare (kind, load_lanes (first, stride, count), peak), get_neutral (kind));
}

/* Leaves the fold of all lanes in each. */
VEC_INLINE Vec
fold_lanes (ClikaFoldKind kind, Vec x)
{
  if (kind != CLIKA_FOLD_PRODUCT && kind != CLIKA_FOLD_MAX && kind != CLIKA_FOLD_MIN)
    return vec_splat (vec_sum (x));
  VEC_UNROLL
  for (int distance = VEC_LANES / 2; distance > 0; distance /= 2)
    x = join (kind, x, vec_permute (x, vec_lane_numbers () ^ distance));
  return x;
}

VEC_INLINE Vec
fold_as (ClikaFoldKind kind, const Group *group, Vec peak)
{
  const ClikaLoops *reduced = &group->fold->reduced;
  int last = reduced->rank - 1, width = group->is_along ? VEC_LANES : 1;
  ptrdiff_t length = reduced->shape[last], stride = reduced->operands[0].strides[last];
  Vec total = get_neutral (kind);

  for (ptrdiff_t row = 0, rows = count_items (reduced, last); row < rows; row++) {
    const float *first = group->first + find_offset (reduced, 0, last, row);
    int head = group->is_along && stride == 1 ? count_unaligned (first, length, sizeof *first) : 0;
    ptrdiff_t count = group->is_along ? (length - head) / VEC_LANES : length;
    int tail = (int) (length - head - count * width);

    if (head > 0)
      total = join (kind, total, fold_part (kind, first, 1, head, peak));
    for (ptrdiff_t i = 0; i < count; i += RUN_VECTORS)
      total = join (kind, total,
                    fold_run (kind, first + head + i * width * stride, width * stride,
                              clika_min (count - i, RUN_VECTORS), group->lane_stride,
                              group->is_along ? VEC_LANES : group->lanes, peak));
    if (tail > 0)
      total = join (kind, total,
                    fold_part (kind, first + (length - tail) * stride, stride, tail, peak));
  }
  return group->is_along ? fold_lanes (kind, total) : total;
}

static Vec
fold_group (ClikaFoldKind kind, const Group *group, Vec peak)
{
#define FOLD_AS(name)     \
  case CLIKA_FOLD_##name: \
    return fold_as (CLIKA_FOLD_##name, group, peak)

  switch (kind) {
    FOLD_AS (SUM_OF_SIZES);
    FOLD_AS (SUM_OF_SQUARES);
    FOLD_AS (PRODUCT);
    FOLD_AS (MAX);
    FOLD_AS (MIN);
    FOLD_AS (LOG_SUM_EXP);
  default:
    return fold_as (CLIKA_FOLD_SUM, group, peak);
  }
}

/* Of a fold of @count elements. */
VEC_INLINE Vec
finish (ClikaFoldFinish how, Vec x, float count)
{
  return how == CLIKA_FOLD_AS_IS       ? x
         : how == CLIKA_FOLD_THEN_MEAN ? x / count
         : how == CLIKA_FOLD_THEN_ROOT ? vec_sqrt (x)
                                       : vec_log (x);
}

static Vec
reduce (const Group *group)
{
  const ClikaFold *fold = group->fold;

  if (fold->kind == CLIKA_FOLD_LOG_SUM_EXP) {
    Vec peak = fold_group (CLIKA_FOLD_MAX, group, vec_zero ());

    return vec_select (vec_abs (peak) < INFINITY,
                       peak + vec_log (fold_group (fold->kind, group, peak)), peak);
  }

  return finish (fold->finish, fold_group (fold->kind, group, vec_zero ()),
                 (float) count_items (&fold->reduced, fold->reduced.rank));
}

/* Integers in the order of the floats, or for a minimum in the opposite order. */
VEC_INLINE VecInt
to_keys (const ClikaFold *fold, Vec x)
{
  VecInt size = (VecInt) vec_abs (x), sign = (VecInt) x >> 31, is_nan = size > 0x7f800000;
  VecInt keys = (is_nan & INT32_MAX) | (~is_nan & ((size ^ sign) - sign));

  return fold->kind == CLIKA_FOLD_ARG_MIN ? -keys : keys;
}

static VecInt
find_winners (const Group *group)
{
  const ClikaFold *fold = group->fold;
  ptrdiff_t length = fold->reduced.shape[0], stride = fold->reduced.operands[0].strides[0];
  ptrdiff_t found = group->is_along && !fold->last_wins_ties
                        ? clika_find_extreme (fold, group->first, length)
                        : -1;
  VecInt best = INT32_MIN + (VecInt){0}, winners = (int32_t) found + (VecInt){0};

  for (ptrdiff_t i = 0; found < 0 && i < length; i++) {
    VecInt keys =
        to_keys (fold, load_lanes (group->first + i * stride, group->lane_stride, group->lanes));
    VecInt wins = fold->last_wins_ties ? keys >= best : keys > best;

    best = (wins & keys) | (~wins & best);
    winners = (wins & (int32_t) i) | (~wins & winners);
  }
  return winners;
}

/* As in a reduction of each pixel's channels. */
static bool
has_short_rows (const ClikaFold *fold)
{
  return fold->reduced.rank == 1 && fold->reduced.operands[0].strides[0] == 1 &&
         fold->reduced.shape[0] > 2 && fold->reduced.shape[0] <= MAX_SHORT_ROW &&
         fold->kept.shape[fold->kept.rank - 1] >= VEC_LANES / 2;
}

static bool
runs_along (const ClikaFold *fold)
{
  int last = fold->reduced.rank - 1;

  return fold->reduced.shape[last] >= VEC_LANES && !has_short_rows (fold) &&
         (fold->reduced.operands[0].strides[last] == 1 ||
          (fold->kind < CLIKA_FOLD_ARG_MAX && !has_close_outputs (fold)));
}

/* An item is a group, and these many make a row of outputs. */
static ptrdiff_t
count_groups (const ClikaFold *fold)
{
  return clika_ceil_div (fold->kept.shape[fold->kept.rank - 1], runs_along (fold) ? 1 : VEC_LANES);
}

static void
run_groups (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const ClikaFold *fold = args;
  const ClikaLoops *kept = &fold->kept;
  int last = kept->rank - 1;
  ptrdiff_t in_row = count_groups (fold), row = begin / in_row, place = begin % in_row;
  ptrdiff_t from_step = kept->operands[0].strides[last], to_step = kept->operands[1].strides[last];
  Group group = {.fold = fold, .is_along = runs_along (fold)};
  bool transposes = has_short_rows (fold);
  ClikaFold transposed;
  Vec columns[MAX_SHORT_ROW];

  (void) member;
  group.lane_stride =
      group.is_along ? fold->reduced.operands[0].strides[fold->reduced.rank - 1] : from_step;
  if (transposes) {
    transposed = *fold;
    transposed.reduced.operands[0].strides[0] = VEC_LANES;
    group = (Group){.fold = &transposed, .lane_stride = 1};
  }
  for (ptrdiff_t item = begin; item < end; item++) {
    ptrdiff_t column = place * (group.is_along ? 1 : VEC_LANES);
    ptrdiff_t to = find_offset (kept, 1, last, row) + column * to_step;

    group.first = (const float *) kept->operands[0].data + find_offset (kept, 0, last, row) +
                  column * from_step;
    group.lanes = group.is_along ? 1 : vec_count (kept->shape[last] - column);
    if (transposes) {
      clika_panel_pack (
          &(PanelSource){group.first, group.lanes, fold->reduced.shape[0], from_step, 1, NULL}, 1,
          (float *) columns);
      group.first = (const float *) columns;
    }
    if (fold->kind >= CLIKA_FOLD_ARG_MAX) {
      VecInt winners = find_winners (&group);

      for (int i = 0; i < group.lanes; i++)
        ((int64_t *) kept->operands[1].data)[to + i * to_step] = winners[i];
    } else {
      Vec results = reduce (&group);
      float *output = (float *) kept->operands[1].data + to;

      if (to_step == 1)
        vec_store_part (output, results, group.lanes);
      for (int i = 0; to_step != 1 && i < group.lanes; i++)
        output[i * to_step] = results[i];
    }
    place = place + 1 < in_row ? place + 1 : 0;
    row += place == 0;
  }
}

/* Up to BAND_VECTORS of neighbouring outputs, whose elements are neighbours too. */
VEC_INLINE void
fold_band (ClikaFoldKind kind, const ClikaFold *fold, float *output, const float *input,
           ptrdiff_t columns)
{
  ptrdiff_t rows = fold->reduced.shape[0], step = fold->reduced.operands[0].strides[0];
  float count = (float) rows;
  Vec totals[BAND_VECTORS], runs[BAND_VECTORS];

  for (ptrdiff_t row = 0; row < rows; row += BAND_ROWS) {
    bool is_last = row + BAND_ROWS >= rows;
    bool ends_run = is_last || (row + BAND_ROWS) % RUN_VECTORS == 0;

    for (ptrdiff_t v = 0, column = 0; column < columns; v++, column += VEC_LANES) {
      int lanes = vec_count (columns - column);
      Vec x = fold_run (kind, input + row * step + column, step, clika_min (rows - row, BAND_ROWS),
                        1, lanes, vec_zero ());

      if (row % RUN_VECTORS != 0)
        x = join (kind, runs[v], x);
      if (ends_run && row >= RUN_VECTORS)
        x = join (kind, totals[v], x);
      if (is_last)
        vec_store_swept (output + column, finish (fold->finish, x, count),
                         lanes * (int) sizeof *output);
      else
        (ends_run ? totals : runs)[v] = x;
    }
  }
}

/* An item is a vector of outputs. */
static void
run_bands (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const ClikaFold *fold = args;
  const ClikaLoops *kept = &fold->kept;
  int last = kept->rank - 1;
  ptrdiff_t in_row = count_groups (fold);

  (void) member;
  for (ptrdiff_t item = begin, count; item < end; item += count) {
    ptrdiff_t row = item / in_row, column = item % in_row * VEC_LANES;
    const float *input =
        (const float *) kept->operands[0].data + find_offset (kept, 0, last, row) + column;
    float *output = (float *) kept->operands[1].data + find_offset (kept, 1, last, row) + column;

    count = clika_min (clika_min (end - item, in_row - item % in_row), BAND_VECTORS);

    ptrdiff_t columns = clika_min (count * VEC_LANES, kept->shape[last] - column);
    if (fold->kind == CLIKA_FOLD_SUM)
      fold_band (CLIKA_FOLD_SUM, fold, output, input, columns);
    else if (fold->kind == CLIKA_FOLD_MAX)
      fold_band (CLIKA_FOLD_MAX, fold, output, input, columns);
    else
      fold_band (fold->kind, fold, output, input, columns);
  }
}

/* Walking down one column of vectors at a time would defeat the prefetcher, or end too soon. */
static bool
takes_bands (const ClikaFold *fold)
{
  const ClikaLoops *kept = &fold->kept;

  return fold->kind < CLIKA_FOLD_LOG_SUM_EXP && fold->reduced.rank == 1 && !runs_along (fold) &&
         kept->operands[0].strides[kept->rank - 1] == 1 &&
         kept->operands[1].strides[kept->rank - 1] == 1;
}

static void
run (const ClikaFold *fold, ClikaTeam *team)
{
  ptrdiff_t length = count_items (&fold->reduced, fold->reduced.rank);

  if (fold->type != CLIKA_NUMBER_FLOAT32) {
    clika_fold_typed (fold, team);
    return;
  }
  clika_share (team, takes_bands (fold) ? run_bands : run_groups, fold,
               count_items (&fold->kept, fold->kept.rank - 1) * count_groups (fold),
               length * (runs_along (fold) ? 1 : VEC_LANES));
}

const ClikaReductionKernels CLIKA_PER_SET (clika_reduction_kernels) = {run};
