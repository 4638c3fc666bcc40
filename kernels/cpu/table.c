/* One instruction set's table. */
#include "kernels/cpu/kernels.h"
#include "kernels/cpu/vector.h"

static double
spin_fma (long rounds)
{
  enum {
    CHAINS = VEC_REGISTERS * 3 / 4
  };
  /* Volatile, so that the compiler can neither know the operands nor drop the result. */
  volatile float opaque = 0.5f;
  Vec half = vec_splat (opaque), sums[CHAINS], total = vec_zero ();

  VEC_UNROLL
  for (int i = 0; i < CHAINS; i++)
    sums[i] = vec_splat (opaque);
  for (long round = 0; round < rounds; round++) {
    VEC_UNROLL
    for (int i = 0; i < CHAINS; i++)
      sums[i] = vec_fma (sums[i], half, half);
  }
  VEC_UNROLL
  for (int i = 0; i < CHAINS; i++)
    total += sums[i];
  opaque = vec_sum (total);
  return 2.0 * VEC_LANES * CHAINS * (double) rounds;
}

const ClikaCpuKernels CLIKA_PER_SET (clika_cpu_kernels) = {
    .name = CLIKA_SET_NAME,
    .spin_fma = spin_fma,
};
