/* The tuned CPU kernels. The same sources are compiled once for each instruction set, and each
 * compilation fills one table, so that callers never test the CPU's flags. */
#pragma once

#include "kernels/cpu/attention.h"
#include "kernels/cpu/convolution.h"
#include "kernels/cpu/copy.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/formula.h"
#include "kernels/cpu/frame-warp.h"
#include "kernels/cpu/frame.h"
#include "kernels/cpu/instance-norm.h"
#include "kernels/cpu/int8.h"
#include "kernels/cpu/matmul.h"
#include "kernels/cpu/pool.h"
#include "kernels/cpu/recurrent.h"
#include "kernels/cpu/reduction.h"
#include "kernels/cpu/resize.h"
#include "kernels/cpu/rows.h"
#include "kernels/cpu/sampling.h"
#include "kernels/cpu/softmax.h"

typedef struct {
  const char *name; /* "avx512", "avxvnni", "avx2", "neon" or "baseline" */

  /* Runs independent multiply-adds, and returns how many operations that was. */
  double (*spin_fma) (long rounds);

  /* One member for each family, whose own header defines the structure. table.c fills them. */
  const ClikaAttentionKernels *attention;
  const ClikaConvKernels *convolution;
  const ClikaCopyKernels *copy;
  const ClikaElementwiseKernels *elementwise;
  const ClikaFormulaKernels *formula;
  const ClikaFrameKernels *frame;
  const ClikaInstanceNormKernels *instance_norm;
  const ClikaInt8Kernels *int8;
  const ClikaMatMulKernels *matmul;
  const ClikaPoolKernels *pool;
  const ClikaRecurrentKernels *recurrent;
  const ClikaReductionKernels *reduction;
  const ClikaResizeKernels *resize;
  const ClikaRowKernels *rows;
  const ClikaSamplingKernels *sampling;
  const ClikaSoftmaxKernels *softmax;
  const ClikaWarpKernels *warp;
} ClikaCpuKernels;

/* NULL when this CPU or this build lacks the set. A NULL @name gives the widest that there is. */
const ClikaCpuKernels *clika_cpu_kernels_find (const char *name);

/* The sets that this CPU has, widest first; NULL past the last. */
const ClikaCpuKernels *clika_cpu_kernels_get (int index);
