/* What the module calls of cuBLASLt, as its header describes it. The emulator also goes by that
 * library's name. */
#if __has_include(<cublasLt.h>)

#pragma GCC visibility push(default)
#include <cublasLt.h>
#pragma GCC visibility pop

#include "kernels/cuda/elements.cuh"

/* Column-major. */
struct Layout {
  bool half;
  int rows, columns, pitch;
};

struct Operands {
  Elements a, b, d;
  Layout of_a, of_b, of_d;
  bool transposes_a;
  float alpha;
};

cublasStatus_t
cublasLtCreate (cublasLtHandle_t *handle)
{
  static char context;
  *handle = (cublasLtHandle_t) &context;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t
cublasLtMatrixLayoutInit_internal (cublasLtMatrixLayout_t layout, size_t, cudaDataType type,
                                   uint64_t rows, uint64_t columns, int64_t pitch)
{
  *(Layout *) layout = {type == CUDA_R_16F, (int) rows, (int) columns, (int) pitch};
  return pitch >= (int64_t) rows ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t
cublasLtMatmulDescInit_internal (cublasLtMatmulDesc_t operation, size_t, cublasComputeType_t,
                                 cudaDataType_t)
{
  operation->data[0] = CUBLAS_OP_N;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t
cublasLtMatmulDescSetAttribute (cublasLtMatmulDesc_t operation,
                                cublasLtMatmulDescAttributes_t attribute, const void *value,
                                size_t size)
{
  if (attribute != CUBLASLT_MATMUL_DESC_TRANSA || size != sizeof (int32_t))
    abort ();
  operation->data[0] = *(const int32_t *) value;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t
cublasLtMatmulPreferenceInit_internal (cublasLtMatmulPreference_t, size_t)
{
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t
cublasLtMatmulPreferenceSetAttribute (cublasLtMatmulPreference_t,
                                      cublasLtMatmulPreferenceAttributes_t, const void *, size_t)
{
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t
cublasLtMatmulAlgoGetHeuristic (cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t,
                                cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                cublasLtMatrixLayout_t, cublasLtMatmulPreference_t, int wanted,
                                cublasLtMatmulHeuristicResult_t *results, int *count)
{
  std::fill_n (results, *count = wanted, cublasLtMatmulHeuristicResult_t{});
  return CUBLAS_STATUS_SUCCESS;
}

/* A block takes a column. */
static void
multiply_column (Operands product)
{
  int pitch = product.of_a.pitch, ignored;

  await_inputs ();
  for (int row = threadIdx.x; row < product.of_d.rows; row += blockDim.x) {
    float sum = 0;
    for (int k = 0; k < product.of_b.rows; k++)
      sum += product.a.get (product.transposes_a ? row * pitch + k : k * pitch + row) *
             product.b.get (blockIdx.x * product.of_b.pitch + k);
    product.d.set (blockIdx.x * product.of_d.pitch + row, product.alpha * sum, &ignored);
  }
}

/* The algorithms were promised an alignment of 16 bytes. */
static Elements
find_elements (const void *data, const Layout &layout)
{
  if ((uintptr_t) data % 16 != 0 || layout.pitch % (layout.half ? 8 : 4) != 0)
    abort ();
  return {const_cast<void *> (data), layout.half};
}

cublasStatus_t
cublasLtMatmul (cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void *alpha, const void *a,
                cublasLtMatrixLayout_t a_layout, const void *b, cublasLtMatrixLayout_t b_layout,
                const void *beta, const void *, cublasLtMatrixLayout_t, void *d,
                cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t *, void *, size_t,
                cudaStream_t stream)
{
  const Layout &of_a = *(Layout *) a_layout, &of_b = *(Layout *) b_layout,
               &of_d = *(Layout *) d_layout;
  bool transposes_a = operation->data[0] == CUBLAS_OP_T;
  Operands product = {find_elements (a, of_a),
                      find_elements (b, of_b),
                      find_elements (d, of_d),
                      of_a,
                      of_b,
                      of_d,
                      transposes_a,
                      *(const float *) alpha};
  void *arguments[] = {&product};

  if ((transposes_a ? of_a.columns : of_a.rows) != of_d.rows ||
      (transposes_a ? of_a.rows : of_a.columns) != of_b.rows || of_b.columns != of_d.columns ||
      *(const float *) beta != 0)
    abort ();
  return cudaLaunchKernel ((const void *) multiply_column, of_d.columns, 32, arguments, 0, stream)
             ? CUBLAS_STATUS_EXECUTION_FAILED
             : CUBLAS_STATUS_SUCCESS;
}

#endif
