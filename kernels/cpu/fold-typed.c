/* Reductions of float64 and of integers. Where the outputs are neighbours, whole rows are joined to
 * their totals. Otherwise each output's elements are folded in runs, which are first made
 * contiguous if they are not. */
#include "kernels/cpu/block.h"
#include "kernels/cpu/doubles.h"
#include "kernels/cpu/fold.h"
#include "kernels/cpu/share.h"
#include "kernels/cpu/term.h"

/* The most totals that are joined at once, and the most elements in a run that is converted. */
#define STRIP 2048
#define GATHERED_BYTES (STRIP * 8L)
/* The outputs whose runs are gathered together fill a cache line. */
#define GROUP_BYTES 64

typedef struct {
  const ClikaFold *fold;
  ClikaFoldKind kind; /* for a position, the maximum or minimum */
  bool finds_position, is_across;
  /* What is folded: float64 for a mean or a norm, and ordered integers for a float's position. */
  ClikaNumber type;
  ptrdiff_t size, input_size;
  ptrdiff_t group, groups_in_row; /* of outputs */
} Job;

typedef struct {
  _Alignas(Vec) char totals[STRIP * sizeof (double)], converted[STRIP * sizeof (double)];
  _Alignas(Vec) char gathered[GATHERED_BYTES];
  int64_t positions[GROUP_BYTES];
} Buffers;

/* Joins @count elements to @total, which starts from them if it @is_first. Returns whether an
 * extreme has changed. */
typedef bool (*FoldFunc) (ClikaFoldKind kind, void *total, const void *run, ptrdiff_t count,
                          bool is_first);

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types. */
#define DEFINE_FOLD(name, Type, Wrapping)                                                     \
  static bool fold_##name (ClikaFoldKind kind, void *total, const void *run, ptrdiff_t count, \
                           bool is_first)                                                     \
  {                                                                                           \
    const Type *x = run;                                                                      \
    bool selects = kind == CLIKA_FOLD_MAX || kind == CLIKA_FOLD_MIN;                          \
    Type before = !is_first ? *(Type *) total : selects ? x[0] : kind == CLIKA_FOLD_PRODUCT;  \
    Type extreme = before;                                                                    \
    Wrapping wrapped = (Wrapping) before;                                                     \
                                                                                              \
    if (kind == CLIKA_FOLD_MAX)                                                               \
      for (ptrdiff_t i = 0; i < count; i++)                                                   \
        extreme = x[i] > extreme ? x[i] : extreme;                                            \
    else if (kind == CLIKA_FOLD_MIN)                                                          \
      for (ptrdiff_t i = 0; i < count; i++)                                                   \
        extreme = x[i] < extreme ? x[i] : extreme;                                            \
    else if (kind == CLIKA_FOLD_PRODUCT)                                                      \
      for (ptrdiff_t i = 0; i < count; i++)                                                   \
        wrapped = (Wrapping) (1U * wrapped * (Wrapping) x[i]);                                \
    else                                                                                      \
      for (ptrdiff_t i = 0; i < count; i++)                                                   \
        wrapped += (Wrapping) x[i];                                                           \
    *(Type *) total = selects ? extreme : (Type) wrapped;                                     \
    return is_first || extreme != before;                                                     \
  }

DEFINE_FOLD (int8, int8_t, uint8_t)
DEFINE_FOLD (int16, int16_t, uint16_t)
DEFINE_FOLD (int32, int32_t, uint32_t)
DEFINE_FOLD (int64, int64_t, uint64_t)
DEFINE_FOLD (uint8, uint8_t, uint8_t)
DEFINE_FOLD (uint16, uint16_t, uint16_t)
DEFINE_FOLD (uint32, uint32_t, uint32_t)

/* A run is short enough for its positions to fit @Type. */
#define FIND_FIRST(Type)                                          \
  do {                                                            \
    Type wanted = *(const Type *) element, first = STRIP;         \
    for (Type i = 0; i < (Type) count; i++) {                     \
      Type place = ((const Type *) run)[i] == wanted ? i : STRIP; \
      first = place < first ? place : first;                      \
    }                                                             \
    return first;                                                 \
  } while (0)
/* NOLINTEND(bugprone-macro-parentheses) */

static ptrdiff_t
find_first (const void *element, const void *run, ptrdiff_t count, ptrdiff_t size)
{
  if (size == 2)
    FIND_FIRST (uint16_t);
  if (size == 4)
    FIND_FIRST (uint32_t);
  if (size == 8)
    FIND_FIRST (int64_t);
  return (const char *) memchr (run, *(const uint8_t *) element, count) - (const char *) run;
}

static bool
fold_float64 (ClikaFoldKind kind, void *total, const void *run, ptrdiff_t count, bool is_first)
{
  double x = clika_doubles_fold (kind, run, count), *sum = total;

  if (is_first || isnan (x))
    *sum = x;
  else if (kind == CLIKA_FOLD_MAX || kind == CLIKA_FOLD_MIN)
    *sum = (kind == CLIKA_FOLD_MAX ? x > *sum : x < *sum) ? x : *sum;
  else
    *sum = kind == CLIKA_FOLD_PRODUCT ? *sum * x : *sum + x;
  return true;
}

static void
cast (ClikaNumber to, void *result, ClikaNumber from, const void *run, ptrdiff_t count)
{
  clika_term_apply (&(ClikaTerm){CLIKA_TERM_CAST, .type = from, .result_type = to}, result,
                    (const void *[3]){run}, count);
}

/* Integers in the order of the doubles, with NaN last. */
static void
to_keys (int64_t *keys, const double *run, ptrdiff_t count)
{
  for (ptrdiff_t i = 0; i < count; i++) {
    int64_t bits;

    memcpy (&bits, run + i, sizeof bits);
    keys[i] = isnan (run[i]) ? INT64_MAX : bits < 0 ? -(bits & INT64_MAX) : bits;
  }
}

static const void *
convert (const Job *job, const void *run, ptrdiff_t count, void *converted)
{
  if (job->type == job->fold->type)
    return run;
  if (job->finds_position)
    to_keys (converted, run, count);
  else
    cast (job->type, converted, job->fold->type, run, count);
  return converted;
}

/* One output's elements from @start on. */
static void
fold_run (const Job *job, Buffers *buffers, ptrdiff_t output, const void *elements, ptrdiff_t start,
          ptrdiff_t count)
{
  static const FoldFunc by_type[] = {
      [CLIKA_NUMBER_FLOAT64] = fold_float64, [CLIKA_NUMBER_INT8] = fold_int8,
      [CLIKA_NUMBER_INT16] = fold_int16,     [CLIKA_NUMBER_INT32] = fold_int32,
      [CLIKA_NUMBER_INT64] = fold_int64,     [CLIKA_NUMBER_UINT8] = fold_uint8,
      [CLIKA_NUMBER_UINT16] = fold_uint16,   [CLIKA_NUMBER_UINT32] = fold_uint32,
  };
  bool is_first = start == 0;
  ptrdiff_t winner = job->finds_position ? clika_find_extreme (job->fold, elements, count) : -1;

  if (winner >= 0) {
    elements = (const char *) elements + winner * job->input_size;
    start += winner;
    count = 1;
  }

  const void *run = convert (job, elements, count, buffers->converted);
  void *total = (char *) buffers->totals + output * job->size;

  if (by_type[job->type](job->kind, total, run, count, is_first) && job->finds_position)
    buffers->positions[output] = start + find_first (total, run, count, job->size);
}

/* The rows of @block are the outputs, and its columns the last reduced axis. */
static void
fold_along (const Job *job, Buffers *buffers, ClikaBlock block, ptrdiff_t n_outputs, ptrdiff_t done)
{
  const ClikaLoops *reduced = &job->fold->reduced;
  ptrdiff_t length = reduced->shape[reduced->rank - 1];
  bool gathers = block.column_stride != 1;
  ptrdiff_t longest = job->finds_position || job->type != job->fold->type ? STRIP : length;

  if (gathers)
    longest = clika_min (longest, GATHERED_BYTES / (n_outputs * job->input_size));
  for (ptrdiff_t start = 0; start < length; start += longest) {
    ptrdiff_t count = clika_min (length - start, longest);
    ClikaBlock runs = block;

    runs.data = (char *) block.data + start * block.column_stride * job->input_size;
    if (gathers) {
      ClikaBlock gathered = {buffers->gathered, count, 1};

      clika_block_copy (gathered, runs, n_outputs, count, job->input_size);
      runs = gathered;
    }
    for (ptrdiff_t i = 0; i < n_outputs; i++)
      fold_run (job, buffers, i, (char *) runs.data + i * runs.row_stride * job->input_size,
                done + start, count);
  }
}

static void
fold_across (const Job *job, Buffers *buffers, ClikaBlock block, ptrdiff_t n_outputs,
             ptrdiff_t done)
{
  const ClikaLoops *reduced = &job->fold->reduced;
  const ClikaTerm square = {CLIKA_TERM_BINARY, job->type, .binary = CLIKA_BINARY_MULTIPLY};
  const ClikaTerm join = {CLIKA_TERM_BINARY, job->type,
                          .binary = job->kind == CLIKA_FOLD_PRODUCT ? CLIKA_BINARY_MULTIPLY
                                    : job->kind == CLIKA_FOLD_MAX   ? CLIKA_BINARY_MAX
                                    : job->kind == CLIKA_FOLD_MIN   ? CLIKA_BINARY_MIN
                                                                    : CLIKA_BINARY_ADD};

  for (ptrdiff_t i = 0; i < reduced->shape[reduced->rank - 1]; i++) {
    void *elements = (char *) block.data + i * block.column_stride * job->input_size;

    if (block.row_stride != 1) {
      clika_block_copy ((ClikaBlock){buffers->gathered, 0, 1},
                        (ClikaBlock){elements, 0, block.row_stride}, 1, n_outputs, job->input_size);
      elements = buffers->gathered;
    }

    const void *row = convert (job, elements, n_outputs, buffers->converted);
    if (job->kind == CLIKA_FOLD_SUM_OF_SQUARES) {
      clika_term_apply_to_any (&square, buffers->converted, (const void *[3]){row, row}, n_outputs);
      row = buffers->converted;
    }
    if (done + i == 0)
      memcpy (buffers->totals, row, n_outputs * job->size);
    else
      clika_term_apply_to_any (&join, buffers->totals, (const void *[3]){buffers->totals, row},
                               n_outputs);
  }
}

/* Returns the outputs, contiguous. */
static void *
finish (const Job *job, Buffers *buffers, ptrdiff_t n_outputs)
{
  const ClikaFold *fold = job->fold;
  double count = (double) count_items (&fold->reduced, fold->reduced.rank);
  double *totals = (double *) buffers->totals;

  if (job->finds_position)
    return buffers->positions;
  /* NOLINTBEGIN(clang-analyzer-core.*): no size is zero, so every total has been written. */
  for (ptrdiff_t i = 0; fold->finish == CLIKA_FOLD_THEN_MEAN && i < n_outputs; i++)
    totals[i] /= count;
  for (ptrdiff_t i = 0; fold->finish == CLIKA_FOLD_THEN_ROOT && i < n_outputs; i++)
    totals[i] = sqrt (totals[i]);
  /* NOLINTEND(clang-analyzer-core.*) */
  if (job->type == fold->type)
    return buffers->totals;
  cast (fold->type, buffers->converted, job->type, buffers->totals, n_outputs);
  return buffers->converted;
}

static void
run_groups (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const Job *job = args;
  const ClikaLoops *kept = &job->fold->kept, *reduced = &job->fold->reduced;
  int last = kept->rank - 1, inner = reduced->rank - 1;
  ptrdiff_t output_size = job->finds_position ? (ptrdiff_t) sizeof (int64_t) : job->input_size;
  ptrdiff_t from_step = kept->operands[0].strides[last], to_step = kept->operands[1].strides[last];
  Buffers buffers;

  (void) member;
  for (ptrdiff_t item = begin; item < end; item++) {
    ptrdiff_t row = item / job->groups_in_row, column = item % job->groups_in_row * job->group;
    ptrdiff_t n_outputs = clika_min (job->group, kept->shape[last] - column);
    ptrdiff_t from = find_offset (kept, 0, last, row) + column * from_step;
    ptrdiff_t to = find_offset (kept, 1, last, row) + column * to_step;

    for (ptrdiff_t i = 0, count = count_items (reduced, inner); i < count; i++) {
      ClikaBlock block = {(char *) kept->operands[0].data +
                              (from + find_offset (reduced, 0, inner, i)) * job->input_size,
                          from_step, reduced->operands[0].strides[inner]};

      (job->is_across ? fold_across : fold_along) (job, &buffers, block, n_outputs,
                                                   i * reduced->shape[inner]);
    }
    clika_block_copy ((ClikaBlock){(char *) kept->operands[1].data + to * output_size, 0, to_step},
                      (ClikaBlock){finish (job, &buffers, n_outputs), 0, 1}, 1, n_outputs,
                      output_size);
  }
}

static ClikaNumber
choose_type (const ClikaFold *fold)
{
  if (fold->kind >= CLIKA_FOLD_ARG_MAX && fold->type == CLIKA_NUMBER_FLOAT64)
    return CLIKA_NUMBER_INT64;
  return fold->finish != CLIKA_FOLD_AS_IS || fold->kind == CLIKA_FOLD_SUM_OF_SQUARES
             ? CLIKA_NUMBER_FLOAT64
             : fold->type;
}

void
clika_fold_typed (const ClikaFold *fold, ClikaTeam *team)
{
  const ClikaLoops *kept = &fold->kept, *reduced = &fold->reduced;
  ptrdiff_t n_columns = kept->shape[kept->rank - 1], length = count_items (reduced, reduced->rank);
  bool has_runs = reduced->operands[0].strides[reduced->rank - 1] == 1;
  Job job = {fold, fold->kind, fold->kind >= CLIKA_FOLD_ARG_MAX, .type = choose_type (fold)};

  job.size = clika_number_size (job.type);
  job.input_size = clika_number_size (fold->type);
  if (job.finds_position)
    job.kind = fold->kind == CLIKA_FOLD_ARG_MAX ? CLIKA_FOLD_MAX : CLIKA_FOLD_MIN;
  /* Many short runs are not worth a call each. */
  job.is_across = !job.finds_position &&
                  (has_close_outputs (fold) ? n_columns >= clika_min (CLIKA_TILE_STEP, length)
                                            : length <= 4 && n_columns >= CLIKA_TILE_STEP);
  job.group = job.is_across    ? STRIP
              : !has_runs      ? GROUP_BYTES / job.input_size
              : length > STRIP ? 1
                               : GROUP_BYTES;
  job.groups_in_row = clika_ceil_div (n_columns, job.group);
  clika_share (team, run_groups, &job, count_items (kept, kept->rank - 1) * job.groups_in_row,
               length * clika_min (job.group, n_columns));
}
