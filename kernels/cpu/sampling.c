#include "kernels/cpu/sampling.h"

#include "kernels/cpu/vector-reduce.h"

#define CHAINS 4

static void
blend (float *result, const float *image, const ClikaBlendShare *shares, ptrdiff_t n_shares,
       ptrdiff_t length, bool adds)
{
  const ptrdiff_t step = (ptrdiff_t) CHAINS * VEC_LANES;
  ptrdiff_t i = 0;

  for (; i + step <= length; i += step) {
    Vec sums[CHAINS] = {0};

    for (const ClikaBlendShare *share = shares; share < shares + n_shares; share++) {
      VEC_UNROLL
      for (ptrdiff_t c = 0; c < CHAINS; c++)
        sums[c] = vec_fma (vec_splat (share->weight),
                           vec_load (image + share->offset + i + c * VEC_LANES), sums[c]);
    }
    VEC_UNROLL
    for (ptrdiff_t c = 0; c < CHAINS; c++)
      vec_store (result + i + c * VEC_LANES,
                 adds ? sums[c] + vec_load (result + i + c * VEC_LANES) : sums[c]);
  }
  for (; i < length; i += VEC_LANES) {
    int lanes = vec_count (length - i);
    Vec sum = adds ? vec_load_part (result + i, lanes) : vec_zero ();

    for (const ClikaBlendShare *share = shares; share < shares + n_shares; share++)
      sum = vec_fma (vec_splat (share->weight), vec_load_part (image + share->offset + i, lanes),
                     sum);
    vec_store_part (result + i, sum, lanes);
  }
}

static bool
overlaps (const float *box, const float *others, ptrdiff_t stride, ptrdiff_t count, float threshold)
{
  for (ptrdiff_t i = 0; i < count; i += VEC_LANES) {
    int lanes = vec_count (count - i);
    Vec shared = vec_splat (1), area = vec_load_part (others + CLIKA_BOX_AREA * stride + i, lanes);

    for (ptrdiff_t low = CLIKA_BOX_TOP, high = CLIKA_BOX_BOTTOM; low <= CLIKA_BOX_LEFT;
         low++, high++)
      shared *= vec_max (
          vec_zero (),
          vec_min (vec_splat (box[high]), vec_load_part (others + high * stride + i, lanes)) -
              vec_max (vec_splat (box[low]), vec_load_part (others + low * stride + i, lanes)));

    VecInt is_over = shared / (box[CLIKA_BOX_AREA] + area - shared) > threshold;
    if (vec_sum (vec_keep (vec_from_int (is_over), lanes)) != 0)
      return true;
  }
  return false;
}

const ClikaSamplingKernels CLIKA_PER_SET (clika_sampling_kernels) = {blend, overlaps};
