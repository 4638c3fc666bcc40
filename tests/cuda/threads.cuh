/* Put in front of every file of kernels/cuda, this lets a C++ compiler build it for the CPU. A
 * block's threads are fibres that take turns, and change over wherever they wait for each other. */
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#include <cuda_fp16.h>
#include <cuda_runtime.h>

#undef __shared__
#undef __launch_bounds__
#undef __grid_constant__
#define __shared__ thread_local
#define __launch_bounds__(threads)
#define __grid_constant__
#define __noinline__

using std::min;

extern uint3 threadIdx, blockIdx, blockDim;

/* The kernels' dynamic shared memory, and how much of it the launch asked for. */
extern thread_local float table[];
extern size_t shared_size;

/* @args points to the kernel's one argument. */
void run_grid (const void *kernel, dim3 blocks, int threads, size_t shared_bytes, const void *args);

void __syncthreads ();

/* Each lane of a warp gives some words, and gets those of all 32. */
constexpr int LANE_WORDS = 6;
using WarpWords = uint32_t[32][LANE_WORDS];
const WarpWords &exchange_in_warp (std::initializer_list<uint32_t> words);

inline float
__shfl_xor_sync (unsigned, float value, int distance)
{
  const WarpWords &all = exchange_in_warp ({__builtin_bit_cast(uint32_t, value)});
  return __builtin_bit_cast(float, all[threadIdx.x % 32 ^ distance][0]);
}

inline unsigned long long
__shfl_xor_sync (unsigned, unsigned long long value, int distance)
{
  const WarpWords &all = exchange_in_warp ({(uint32_t) value, (uint32_t) (value >> 32)});
  const uint32_t *other = all[threadIdx.x % 32 ^ distance];
  return (unsigned long long) other[1] << 32 | other[0];
}

inline unsigned
__float_as_uint (float x)
{
  return __builtin_bit_cast(unsigned, x);
}

inline float
__uint_as_float (unsigned bits)
{
  return __builtin_bit_cast(float, bits);
}

inline unsigned
__umulhi (unsigned a, unsigned b)
{
  return (uint64_t) a * b >> 32;
}

inline float
rsqrtf (float x)
{
  return 1 / sqrtf (x);
}

inline unsigned
__cvta_generic_to_shared (const void *pointer)
{
  return (const char *) pointer - (const char *) table;
}

inline int
atomicAdd (int *sum, int term)
{
  return (*sum += term) - term;
}
