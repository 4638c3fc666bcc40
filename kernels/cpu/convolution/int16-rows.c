/* Turns rows of inputs into scaled int16, a few at a time: one pass finds their norms, and one
 * rounds them while they are still in the nearest cache. */
#include <float.h>
#include <math.h>

#include "kernels/cpu/convolution/int16.h"
#include "kernels/cpu/convolution/zip.h"
#include "kernels/cpu/vector-shuffle.h"

/* As many as there are integer registers for. */
#define GROUP_ROWS (VEC_LANES == 4 ? 4 : 8)
/* A batch of rows fits the nearest cache. */
#define MAX_BATCH_ROWS 64
#define MAX_BATCH_FLOATS 3072
/* What an element counts for in a norm, so that it keeps to half the range. */
#define MARGIN (INT16_ROW_NORM / INT16_HALF_RANGE)
/* Gives a row of zeros a scale, and outweighs the squares that underflow. */
#define LEAST_SQUARES 1e-31f

typedef struct {
  FloatRows from;
  Int16Rows to;
  ptrdiff_t first_row, n_rows;
  ptrdiff_t ahead; /* from its inputs to the next batch's, which are fetched meanwhile */
  float squares[MAX_BATCH_ROWS], factors[MAX_BATCH_ROWS];
} Batch;

/* The last group may overlap the one before. */
// NOLINTBEGIN(bugprone-macro-parentheses): @i is declared here
#define FOR_EACH_GROUP(i, batch, size)                         \
  for (ptrdiff_t next = 0, last = (batch)->n_rows - (size), i; \
       i = clika_min (next, last), next < last + (size); next += (size))
// NOLINTEND(bugprone-macro-parentheses)

/* The low halves of the lanes of @a, then those of @b. */
VEC_INLINE Vec
join_low_halves (VecInt a, VecInt b)
{
#if defined(CLIKA_SET_AVX2)
  return (Vec) _mm256_permute4x64_epi64 (
      _mm256_packus_epi32 ((__m256i) (a & 0xffff), (__m256i) (b & 0xffff)), 0xd8);
#else
  typedef int16_t Halves __attribute__ ((vector_size (sizeof (Vec))));
#define TWO_EVEN_HALVES(lane, unused) 4 * (lane), 4 * (lane) + 2
  return (Vec) __builtin_shufflevector ((Halves) a, (Halves) b, VEC_EACH_LANE (TWO_EVEN_HALVES, 0));
#endif
}

VEC_INLINE bool
all_below (Vec x, float bound)
{
#if defined(CLIKA_SET_AVX512)
  return _mm512_cmp_ps_mask (x, vec_splat (bound), _CMP_NLT_UQ) == 0;
#elif defined(CLIKA_SET_AVX2)
  return _mm256_movemask_ps ((Vec) (x < bound)) == 0xff;
#else
  return vec_sum (vec_from_int (x < bound)) == -VEC_LANES;
#endif
}

/* For a row whose squares overflow float32. One that is not finite gets NaN. */
static __attribute__ ((noinline, cold)) float
find_large_norm (const FloatRows *from, ptrdiff_t row, double gain)
{
  const float *start = from->input + from->rows[row];
  double squares = 0;

  for (ptrdiff_t k = 0; k < from->n_taps * from->channels && isfinite (squares); k++) {
    double value = gain * start[from->terms[k]] * from->equalisers[k % from->channels];
    squares += value * value;
  }
  return sqrt (squares) <= FLT_MAX ? (float) sqrt (squares) : NAN;
}

VEC_INLINE void
add_squares (const float *const *rows, int n_rows, ptrdiff_t term, const float *equalisers,
             int lanes, Vec *squares)
{
  Vec equaliser = vec_load_part (equalisers, lanes);

  VEC_UNROLL
  for (int r = 0; r < n_rows; r++) {
    Vec x = vec_load_part (rows[r] + term, lanes) * equaliser;
    squares[r] = vec_fma (x, x, squares[r]);
  }
}

VEC_INLINE void
find_rows (const FloatRows *from, ptrdiff_t first_row, int n_rows, const float **rows)
{
  VEC_UNROLL
  for (int r = 0; r < n_rows; r++) {
    rows[r] = from->input + from->rows[first_row + r];
    KEEP_IN_REGISTER (rows[r]);
  }
}

/* The lanes of @squares[r] add up to the sum of the squares of row @first_row + r. */
VEC_INLINE void
sum_squares (const FloatRows *from, ptrdiff_t first_row, int n_rows, Vec *squares)
{
  const ptrdiff_t *terms = from->terms, channels = from->channels;
  const float *rows[GROUP_ROWS];

  find_rows (from, first_row, n_rows, rows);
  VEC_UNROLL
  for (int r = 0; r < n_rows; r++)
    squares[r] = vec_splat (LEAST_SQUARES);
  for (ptrdiff_t tap = 0; tap < from->n_taps; tap++, terms += channels) {
    ptrdiff_t c = 0;
    for (; c + VEC_LANES <= channels; c += VEC_LANES)
      add_squares (rows, n_rows, terms[c], from->equalisers + c, VEC_LANES, squares);
    if (c < channels)
      add_squares (rows, n_rows, terms[c], from->equalisers + c, (int) (channels - c), squares);
  }
}

VEC_INLINE void
measure (Batch *batch, int n_rows)
{
  FOR_EACH_GROUP (i, batch, n_rows) {
    Vec squares[VEC_LANES], parts[VEC_LANES];

    sum_squares (&batch->from, batch->first_row + i, n_rows, squares);
    VEC_UNROLL
    for (int r = 0; r < n_rows; r++)
      parts[r] = squares[r];

    Vec total = sum_each (squares, n_rows);
    /* No element's square is above the sum in its lane. */
    if (CAN_TAKE_TRIPLES && batch->to.form.n_triples > 0)
      total = vec_max (fold_each (FOLD_MAX, parts, n_rows) * (MARGIN * MARGIN), total);
    memcpy (batch->squares + i, &total, n_rows * sizeof (float));
  }
}

/* Sets the rows' scales, and the factors that are their inverses. */
static void
choose_scales (Batch *batch)
{
  for (ptrdiff_t i = 0; i < batch->n_rows; i += VEC_LANES) {
    int lanes = vec_count (batch->n_rows - i);
    Vec norms = vec_sqrt (vec_load_part (batch->squares + i, lanes));

    if (__builtin_expect (!all_below (norms, INFINITY), 0)) {
      float each[VEC_LANES];

      vec_store (each, norms);
      for (int r = 0; r < lanes; r++)
        if (!isfinite (each[r]))
          each[r] = find_large_norm (&batch->from, batch->first_row + i + r, MARGIN);
      norms = vec_load (each);
    }
    vec_store_part (batch->to.scales + batch->first_row + i, norms * (1 / INT16_ROW_NORM), lanes);
    vec_store (batch->factors + i, INT16_ROW_NORM / norms);
  }
}

/* Rounds @count channels, up to two vectors of them, in each row. */
VEC_INLINE void
round_channels (const float *const *rows, int n_rows, const ptrdiff_t *terms,
                const float *equalisers, int count, const Vec *factors, float *to, ptrdiff_t stride,
                ptrdiff_t ahead)
{
  bool has_two = count > VEC_LANES;
  int lanes = has_two ? VEC_LANES : count, more_lanes = count - lanes;
  ptrdiff_t term = terms[0], next_term = has_two ? terms[VEC_LANES] : 0;
  Vec equaliser = vec_load_part (equalisers, lanes);
  Vec next_equaliser = vec_load_part (equalisers + lanes, more_lanes);

  VEC_UNROLL
  for (int r = 0; r < n_rows; r++, to += stride) {
    VecInt first =
        round_to_low_half (vec_load_part (rows[r] + term, lanes) * equaliser, factors[r]);
    VecInt second =
        has_two ? round_to_low_half (
                      vec_load_part (rows[r] + next_term, more_lanes) * next_equaliser, factors[r])
                : first;

    __builtin_prefetch (rows[r] + term + ahead);
    if (has_two)
      __builtin_prefetch (rows[r] + next_term + ahead);
    KEEP_IN_REGISTER (to);
    Vec pairs = join_low_halves (first, second);
    memcpy (to, &pairs, has_two ? sizeof pairs : sizeof pairs / 2);
  }
}

VEC_INLINE void
round_group (const FloatRows *from, ptrdiff_t first_row, int n_rows, const float *row_factors,
             float *to, ptrdiff_t stride, ptrdiff_t ahead)
{
  const ptrdiff_t *terms = from->terms, channels = from->channels, n_taps = from->n_taps;
  const float *rows[GROUP_ROWS], *equalisers = from->equalisers;
  Vec factors[GROUP_ROWS];

  find_rows (from, first_row, n_rows, rows);
  VEC_UNROLL
  for (int r = 0; r < n_rows; r++)
    factors[r] = vec_splat (row_factors[r]);

  to += first_row * stride;
  for (ptrdiff_t tap = 0; tap < n_taps; tap++, terms += channels, to += (channels + 1) / 2) {
    ptrdiff_t c = 0;
    for (; c + 2L * VEC_LANES <= channels; c += 2L * VEC_LANES)
      round_channels (rows, n_rows, terms + c, equalisers + c, 2 * VEC_LANES, factors, to + c / 2,
                      stride, ahead);

    /* Apart, so that each is compiled knowing how many vectors it has. */
    int rest = (int) (channels - c);
    if (rest > VEC_LANES)
      /* NOLINTNEXTLINE(bugprone-branch-clone) */
      round_channels (rows, n_rows, terms + c, equalisers + c, rest, factors, to + c / 2, stride,
                      ahead);
    else if (rest > 0)
      round_channels (rows, n_rows, terms + c, equalisers + c, rest, factors, to + c / 2, stride,
                      ahead);
  }
}

VEC_INLINE void
find_excesses (const float *rows, int n_rows, Int16Form form, uint32_t *excesses)
{
  ptrdiff_t stride = int16_row_stride (form.depth);
  Vec sums[VEC_LANES];

  VEC_UNROLL
  for (int r = 0; r < n_rows; r++)
    sums[r] = vec_zero ();
  for (ptrdiff_t k = 0; k < form.n_triples; k += VEC_LANES) {
    int lanes = vec_count (form.n_triples - k);
    const float *row = rows + k;

    VEC_UNROLL
    for (int r = 0; r < n_rows; r++, row += stride) {
      KEEP_IN_REGISTER (row);
      sums[r] =
          add_int16_products (vec_load_part (row, lanes), vec_load (row + form.n_triples), sums[r]);
    }
  }

  Vec folded = fold_each (FOLD_INTEGER_SUM, sums, n_rows);
  memcpy (excesses, &folded, n_rows * sizeof *excesses);
}

VEC_INLINE void
round_rows (Batch *batch, int n_rows)
{
  FOR_EACH_GROUP (i, batch, n_rows)
    round_group (&batch->from, batch->first_row + i, n_rows, batch->factors + i, batch->to.terms,
                 int16_row_stride (batch->to.form.depth), batch->ahead);
}

VEC_INLINE void
sum_excesses (Batch *batch, int n_rows)
{
  FOR_EACH_GROUP (i, batch, n_rows)
    find_excesses (batch->to.terms +
                       (batch->first_row + i) * int16_row_stride (batch->to.form.depth),
                   n_rows, batch->to.form, batch->to.excesses + batch->first_row + i);
}

/* As a function of its own, a pass has the integer registers to itself. */
#define DEFINE_PASS(name)                                           \
  static __attribute__ ((noinline)) void name##_pass (Batch *batch) \
  {                                                                 \
    if (batch->n_rows >= GROUP_ROWS)                                \
      name (batch, GROUP_ROWS);                                     \
    else                                                            \
      name (batch, 1);                                              \
  }
DEFINE_PASS (measure)
DEFINE_PASS (round_rows)
DEFINE_PASS (sum_excesses)

/* Each pass covers a batch, so that none waits for the roots, divisions or stores of the last. */
void
clika_int16_quantise (const FloatRows *from, const Int16Rows *to, ptrdiff_t first_row)
{
  ptrdiff_t most = MAX_BATCH_ROWS;
  Batch batch;

  while (most > GROUP_ROWS && most * from->n_taps * from->channels > MAX_BATCH_FLOATS)
    most /= 2;
  batch.from = *from;
  batch.to = (Int16Rows){to->form, to->terms + first_row * int16_row_stride (to->form.depth),
                         to->scales + first_row, to->excesses + first_row};
  for (ptrdiff_t row = 0; row < from->n_rows; row += batch.n_rows) {
    batch.first_row = row;
    batch.n_rows = clika_min (most, from->n_rows - row);
    batch.ahead = row + most < from->n_rows ? from->rows[row + most] - from->rows[row] : 0;
    measure_pass (&batch);
    choose_scales (&batch);
    round_rows_pass (&batch);
    if (CAN_TAKE_TRIPLES && to->form.n_triples > 0)
      sum_excesses_pass (&batch);
  }
}
