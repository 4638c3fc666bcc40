/* Where the reduced elements are long and contiguous, the lanes run along them and are folded at
 * the end. Otherwise each lane has an output of its own. */
#include "kernels/cpu/reduction.h"

#include "kernels/cpu/fold.h"
#include "kernels/cpu/share.h"
#include "kernels/cpu/vector-functions.h"
#include "kernels/cpu/vector-shuffle.h"

#define CHAINS 4
/* A sum starts afresh after this many vectors, which bounds its rounding error. */
#define RUN_VECTORS 256
/* A large matrix is folded down its columns in bands of this many rows and vectors. */
#define BAND_ROWS 8
#define BAND_VECTORS 64

/* The elements of up to VEC_LANES outputs. */
typedef struct {
  const ClikaFold *fold;
  const float *first;
  bool is_along;
  int lanes;             /* the outputs */
  ptrdiff_t lane_stride; /* from the elements of one to those of the next */
} Group;

VEC_INLINE Vec
load_lanes (const float *first, ptrdiff_t stride, int lanes)
{
  Vec x = vec_zero ();

  if (stride == 1)
    return vec_load_part (first, lanes);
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
  for (; lane_stride == 1 && i + CHAINS <= count; i += CHAINS) {
    VEC_UNROLL
    for (int c = 0; c < CHAINS; c++)
      chains[c] = join (kind, chains[c],
                        prepare (kind, vec_load_part (first + (i + c) * step, lanes), peak));
  }
  for (; i < count; i++)
    chains[0] = join (kind, chains[0],
                      prepare (kind, load_lanes (first + i * step, lane_stride, lanes), peak));
  return join (kind, join (kind, chains[0], chains[1]), join (kind, chains[2], chains[3]));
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
  int last = reduced->rank - 1,
      rest = group->is_along ? (int) (reduced->shape[last] % VEC_LANES) : 0;
  ptrdiff_t count = reduced->shape[last] / (group->is_along ? VEC_LANES : 1);
  ptrdiff_t step = group->is_along ? VEC_LANES : reduced->operands[0].strides[last];
  Vec total = get_neutral (kind);

  for (ptrdiff_t row = 0, rows = count_items (reduced, last); row < rows; row++) {
    const float *first = group->first + find_offset (reduced, 0, last, row);

    for (ptrdiff_t i = 0; i < count; i += RUN_VECTORS)
      total =
          join (kind, total,
                fold_run (kind, first + i * step, step, clika_min (count - i, RUN_VECTORS),
                          group->lane_stride, group->is_along ? VEC_LANES : group->lanes, peak));
    if (rest > 0)
      total = join (kind, total,
                    vec_select (vec_lane_numbers () < rest,
                                prepare (kind, vec_load_part (first + count * step, rest), peak),
                                get_neutral (kind)));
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

static Vec
finish (const ClikaFold *fold, Vec x)
{
  if (fold->finish == CLIKA_FOLD_THEN_MEAN)
    return x / (float) count_items (&fold->reduced, fold->reduced.rank);
  return fold->finish == CLIKA_FOLD_THEN_ROOT  ? vec_sqrt (x)
         : fold->finish == CLIKA_FOLD_THEN_LOG ? vec_log (x)
                                               : x;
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

  return finish (fold, fold_group (fold->kind, group, vec_zero ()));
}

/* Integers in the order of the floats, or for a minimum in the opposite order. */
VEC_INLINE VecInt
to_keys (const ClikaFold *fold, Vec x)
{
  VecInt size = (VecInt) vec_abs (x), sign = (VecInt) x >> 31, is_nan = size > 0x7f800000;
  VecInt keys = (is_nan & INT32_MAX) | (~is_nan & ((size ^ sign) - sign));

  return fold->kind == CLIKA_FOLD_ARG_MIN ? -keys : keys;
}

/* Along the elements, a last vector overlaps the one before. */
static VecInt
find_winners (const Group *group)
{
  const ClikaFold *fold = group->fold;
  ptrdiff_t length = fold->reduced.shape[0], stride = fold->reduced.operands[0].strides[0];
  ptrdiff_t width = group->is_along ? VEC_LANES : 1;
  VecInt best = INT32_MIN + (VecInt){0}, winners = {0};
  VecInt shift = group->is_along ? vec_lane_numbers () : winners;

  for (ptrdiff_t next = 0; next < length; next += width) {
    ptrdiff_t i = clika_min (next, length - width);
    VecInt keys = to_keys (fold, load_lanes (group->first + i * stride, group->lane_stride,
                                             group->is_along ? VEC_LANES : group->lanes));
    VecInt wins = fold->last_wins_ties ? keys >= best : keys > best;

    best = (wins & keys) | (~wins & best);
    winners = (wins & (shift + (int32_t) i)) | (~wins & winners);
  }
  for (int i = 1; group->is_along && i < VEC_LANES; i++)
    if (best[i] > best[0] ||
        (best[i] == best[0] && (winners[i] > winners[0]) == fold->last_wins_ties)) {
      best[0] = best[i];
      winners[0] = winners[i];
    }
  return winners;
}

static bool
runs_along (const ClikaFold *fold)
{
  int last = fold->reduced.rank - 1;

  return fold->reduced.operands[0].strides[last] == 1 && fold->reduced.shape[last] >= VEC_LANES;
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

  (void) member;
  group.lane_stride = group.is_along ? 1 : from_step;
  for (ptrdiff_t item = begin; item < end; item++) {
    ptrdiff_t column = place * (group.is_along ? 1 : VEC_LANES);
    ptrdiff_t to = find_offset (kept, 1, last, row) + column * to_step;

    group.first = (const float *) kept->operands[0].data + find_offset (kept, 0, last, row) +
                  column * from_step;
    group.lanes = group.is_along ? 1 : vec_count (kept->shape[last] - column);
    if (fold->kind >= CLIKA_FOLD_ARG_MAX) {
      VecInt winners = find_winners (&group);

      for (int i = 0; i < group.lanes; i++)
        ((int64_t *) kept->operands[1].data)[to + i * to_step] = winners[i];
    } else {
      Vec results = reduce (&group);

      for (int i = 0; i < group.lanes; i++)
        ((float *) kept->operands[1].data)[to + i * to_step] = results[i];
    }
    place = place + 1 < in_row ? place + 1 : 0;
    row += place == 0;
  }
}

/* Columns @first to @end - 1, which are at most BAND_VECTORS wide. */
VEC_INLINE void
fold_band (ClikaFoldKind kind, const ClikaFold *fold, ptrdiff_t first, ptrdiff_t end)
{
  ptrdiff_t rows = fold->reduced.shape[0], step = fold->reduced.operands[0].strides[0];
  ptrdiff_t n_vectors = clika_ceil_div (end - first, VEC_LANES);
  const float *input = (const float *) fold->kept.operands[0].data + first;
  Vec totals[BAND_VECTORS], runs[BAND_VECTORS];

  for (int v = 0; v < BAND_VECTORS; v++)
    totals[v] = runs[v] = get_neutral (kind);
  for (ptrdiff_t row = 0; row < rows; row += BAND_ROWS)
    for (ptrdiff_t v = 0; v < n_vectors; v++) {
      if (row % RUN_VECTORS == 0) {
        totals[v] = join (kind, totals[v], runs[v]);
        runs[v] = get_neutral (kind);
      }
      runs[v] = join (kind, runs[v],
                      fold_run (kind, input + row * step + v * VEC_LANES, step,
                                clika_min (rows - row, BAND_ROWS), 1,
                                vec_count (end - first - v * VEC_LANES), vec_zero ()));
    }
  for (ptrdiff_t v = 0; v < n_vectors; v++)
    vec_store_part ((float *) fold->kept.operands[1].data + first + v * VEC_LANES,
                    finish (fold, join (kind, totals[v], runs[v])),
                    vec_count (end - first - v * VEC_LANES));
}

/* An item is a vector of columns. */
static void
run_bands (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const ClikaFold *fold = args;

  (void) member;
  for (; begin < end; begin += BAND_VECTORS) {
    ptrdiff_t last =
        clika_min (clika_min (begin + BAND_VECTORS, end) * VEC_LANES, fold->kept.shape[0]);

    if (fold->kind == CLIKA_FOLD_SUM)
      fold_band (CLIKA_FOLD_SUM, fold, begin * VEC_LANES, last);
    else
      fold_band (fold->kind, fold, begin * VEC_LANES, last);
  }
}

/* Whether walking down one column of vectors would leave the cache, and defeat the prefetcher. */
static bool
needs_bands (const ClikaFold *fold)
{
  const ClikaLoops *kept = &fold->kept, *reduced = &fold->reduced;

  return fold->kind < CLIKA_FOLD_ARG_MAX && fold->kind != CLIKA_FOLD_LOG_SUM_EXP &&
         kept->rank == 1 && reduced->rank == 1 && kept->operands[0].strides[0] == 1 &&
         kept->operands[1].strides[0] == 1 && !runs_along (fold) && kept->shape[0] >= 256 &&
         reduced->shape[0] >= 256;
}

static void
run (const ClikaFold *fold, ClikaTeam *team)
{
  ptrdiff_t length = count_items (&fold->reduced, fold->reduced.rank);

  if (fold->type != CLIKA_NUMBER_FLOAT32) {
    clika_fold_typed (fold, team);
    return;
  }
  clika_share (team, needs_bands (fold) ? run_bands : run_groups, fold,
               count_items (&fold->kept, fold->kept.rank - 1) * count_groups (fold),
               length * (runs_along (fold) ? 1 : VEC_LANES));
}

const ClikaReductionKernels CLIKA_PER_SET (clika_reduction_kernels) = {run};
