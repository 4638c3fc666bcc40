/* One instruction set's table. */
#include "kernels/cpu/kernels.h"
#include "kernels/cpu/vector.h"

extern const ClikaAttentionKernels CLIKA_PER_SET (clika_attention_kernels);
extern const ClikaConvKernels CLIKA_PER_SET (clika_conv_kernels);
extern const ClikaCopyKernels CLIKA_PER_SET (clika_copy_kernels);
extern const ClikaElementwiseKernels CLIKA_PER_SET (clika_elementwise_kernels);
extern const ClikaFormulaKernels CLIKA_PER_SET (clika_formula_kernels);
extern const ClikaFrameKernels CLIKA_PER_SET (clika_frame_kernels);
extern const ClikaInstanceNormKernels CLIKA_PER_SET (clika_instance_norm_kernels);
extern const ClikaInt8Kernels CLIKA_PER_SET (clika_int8_kernels);
extern const ClikaMatMulKernels CLIKA_PER_SET (clika_matmul_kernels);
extern const ClikaPoolKernels CLIKA_PER_SET (clika_pool_kernels);
extern const ClikaRecurrentKernels CLIKA_PER_SET (clika_recurrent_kernels);
extern const ClikaReductionKernels CLIKA_PER_SET (clika_reduction_kernels);
extern const ClikaResizeKernels CLIKA_PER_SET (clika_resize_kernels);
extern const ClikaRowKernels CLIKA_PER_SET (clika_row_kernels);
extern const ClikaSamplingKernels CLIKA_PER_SET (clika_sampling_kernels);
extern const ClikaSoftmaxKernels CLIKA_PER_SET (clika_softmax_kernels);
extern const ClikaWarpKernels CLIKA_PER_SET (clika_warp_kernels);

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
    .attention = &CLIKA_PER_SET (clika_attention_kernels),
    .convolution = &CLIKA_PER_SET (clika_conv_kernels),
    .copy = &CLIKA_PER_SET (clika_copy_kernels),
    .elementwise = &CLIKA_PER_SET (clika_elementwise_kernels),
    .formula = &CLIKA_PER_SET (clika_formula_kernels),
    .frame = &CLIKA_PER_SET (clika_frame_kernels),
    .instance_norm = &CLIKA_PER_SET (clika_instance_norm_kernels),
    .int8 = &CLIKA_PER_SET (clika_int8_kernels),
    .matmul = &CLIKA_PER_SET (clika_matmul_kernels),
    .pool = &CLIKA_PER_SET (clika_pool_kernels),
    .recurrent = &CLIKA_PER_SET (clika_recurrent_kernels),
    .reduction = &CLIKA_PER_SET (clika_reduction_kernels),
    .resize = &CLIKA_PER_SET (clika_resize_kernels),
    .rows = &CLIKA_PER_SET (clika_row_kernels),
    .sampling = &CLIKA_PER_SET (clika_sampling_kernels),
    .softmax = &CLIKA_PER_SET (clika_softmax_kernels),
    .warp = &CLIKA_PER_SET (clika_warp_kernels),
};
