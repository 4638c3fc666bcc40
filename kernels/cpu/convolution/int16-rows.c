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
#define MAX_BATCH_FLOATS 4096
/* Gives a row of zeros a scale, and outweighs the squares that underflow. */
#define LEAST_SQUARES 1e-31f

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

/* For rows whose squares overflow float32. A row that is not finite gets NaN. */
static __attribute__ ((noinline, cold)) Vec
find_large_norms (const FloatRows *from, ptrdiff_t first_row, int n_rows)
{
  float norms[VEC_LANES] = {0};

  for (int r = 0; r < n_rows; r++) {
    const float *row = from->input + from->rows[first_row + r];
    double squares = 0;

    for (ptrdiff_t k = 0; k < from->n_taps * from->channels && isfinite (squares); k++) {
      double value = (double) row[from->terms[k]] * from->equalisers[k % from->channels];
      squares += value * value;
    }
    norms[r] = sqrt (squares) <= FLT_MAX ? (float) sqrt (squares) : NAN;
  }
  return vec_load (norms);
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

/* Lane r is the sum of the squares of row @first_row + r. */
VEC_INLINE Vec
sum_squares (const FloatRows *from, ptrdiff_t first_row, int n_rows)
{
  const ptrdiff_t *terms = from->terms, channels = from->channels;
  const float *rows[GROUP_ROWS];
  Vec squares[VEC_LANES];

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
  return sum_each (squares, n_rows);
}

/* Sets the scales of a group of rows, and the factors that are their inverses. */
VEC_INLINE void
measure_group (const FloatRows *from, ptrdiff_t first_row, int n_rows, float *scales,
               float *factors)
{
  Vec norms = vec_sqrt (sum_squares (from, first_row, n_rows));

  if (__builtin_expect (!all_below (norms, INFINITY), 0))
    norms = vec_select (norms < INFINITY, norms, find_large_norms (from, first_row, n_rows));

  Vec group_scales = norms * (1 / INT16_ROW_NORM), group_factors = INT16_ROW_NORM / norms;
  memcpy (scales, &group_scales, n_rows * sizeof (float));
  memcpy (factors, &group_factors, n_rows * sizeof (float));
}

/* Rounds @count channels, up to two vectors of them, in each row. */
VEC_INLINE void
round_channels (const float *const *rows, int n_rows, const ptrdiff_t *terms,
                const float *equalisers, int count, const Vec *factors, float *to, ptrdiff_t stride)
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

    KEEP_IN_REGISTER (to);
    Vec pairs = join_low_halves (first, second);
    memcpy (to, &pairs, has_two ? sizeof pairs : sizeof pairs / 2);
  }
}

VEC_INLINE void
round_group (const FloatRows *from, ptrdiff_t first_row, int n_rows, const float *row_factors,
             float *to, ptrdiff_t stride)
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
                      stride);

    /* Apart, so that each is compiled knowing how many vectors it has. */
    int rest = (int) (channels - c);
    if (rest > VEC_LANES)
      /* NOLINTNEXTLINE(bugprone-branch-clone) */
      round_channels (rows, n_rows, terms + c, equalisers + c, rest, factors, to + c / 2, stride);
    else if (rest > 0)
      round_channels (rows, n_rows, terms + c, equalisers + c, rest, factors, to + c / 2, stride);
  }
}

/* All of a batch is measured before any is rounded, so nothing waits for a root and a division. */
VEC_INLINE ptrdiff_t
quantise_groups (const FloatRows *from, ptrdiff_t row, int n_rows, float *to, float *scales)
{
  ptrdiff_t stride = int16_row_stride (from->n_taps * ((from->channels + 1) / 2));
  float factors[MAX_BATCH_ROWS];

  while (row + n_rows <= from->n_rows) {
    ptrdiff_t count = 0;

    do {
      measure_group (from, row + count, n_rows, scales + row + count, factors + count);
      count += n_rows;
    } while (row + count + n_rows <= from->n_rows && count < MAX_BATCH_ROWS &&
             (count + n_rows) * from->n_taps * from->channels <= MAX_BATCH_FLOATS);
    for (ptrdiff_t i = 0; i < count; i += n_rows)
      round_group (from, row + i, n_rows, factors + i, to, stride);
    row += count;
  }
  return row;
}

void
clika_int16_quantise (const FloatRows *from, float *to, float *scales)
{
  FloatRows rows = *from;
  ptrdiff_t row = quantise_groups (&rows, 0, GROUP_ROWS, to, scales);

  row = quantise_groups (&rows, row, 2, to, scales);
  quantise_groups (&rows, row, 1, to, scales);
}
