/* The PTX that the tensor-core kernels use, with stand-ins where an older GPU lacks it. Shared
 * memory is addressed by its 32-bit offset. */
#pragma once

#include <cstdint>
#include <cuda_runtime.h>

static __device__ __forceinline__ void
store_shared (unsigned to, uint4 bits)
{
  asm volatile("st.shared.v4.b32 [%0], {%1,%2,%3,%4};" ::"r"(to), "r"(bits.x), "r"(bits.y),
               "r"(bits.z), "r"(bits.w)
               : "memory");
}

/* Copies 16 bytes, or zeros unless @wanted. */
static __device__ __forceinline__ void
copy_async (unsigned to, const void *from, bool wanted)
{
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
               "r"(wanted ? 16 : 0)
               : "memory");
#else
  store_shared (to, wanted ? *(const uint4 *) from : uint4{});
#endif
}

static __device__ __forceinline__ void
commit_copies ()
{
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

template <int PENDING>
static __device__ __forceinline__ void
await_copies ()
{
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

static __device__ __forceinline__ void
load_matrices (unsigned (&x)[4], unsigned from)
{
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
               : "r"(from)
               : "memory");
}

static __device__ __forceinline__ void
load_transposed_matrices (unsigned (&x)[4], unsigned from)
{
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
               : "r"(from)
               : "memory");
}

/* sums (16 x 8) += a (16 x 16) b (16 x 8), by one warp. */
static __device__ __forceinline__ void
multiply_by_warp (float *sums, const unsigned (&a)[4], unsigned b0, unsigned b1)
{
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#else
#pragma unroll
  for (int i = 0; i < 2; i++)
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
        "{%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[2 * i]), "r"(a[2 * i + 1]), "r"(i ? b1 : b0));
#endif
}

/* The rest is Hopper's alone. Kernels must not call it unless this is true. */
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
constexpr bool HAS_WARPGROUPS = true;
#else
constexpr bool HAS_WARPGROUPS = false;
#endif

/* Makes what this thread wrote to shared memory visible to the products after the next barrier. */
static __device__ __forceinline__ void
publish_to_warpgroups ()
{
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/* Keeps the compiler from moving its own use of the sums past this point. */
template <int BANDS, int N>
static __device__ __forceinline__ void
pin_sums (float (&sums)[BANDS][N])
{
#pragma unroll
  for (int i = 0; i < BANDS * N; i++)
    asm volatile("" : "+f"(sums[i / N][i % N])::"memory");
}

template <int BANDS, int N>
static __device__ __forceinline__ void
begin_warpgroup_products (float (&sums)[BANDS][N])
{
  pin_sums (sums);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

static __device__ __forceinline__ void
commit_warpgroup_products ()
{
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int PENDING, int BANDS, int N>
static __device__ __forceinline__ void
await_warpgroup_products (float (&sums)[BANDS][N])
{
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
  pin_sums (sums);
}

/* A tile with rows of 128 bytes, swizzled in groups of eight rows. */
static __device__ __forceinline__ uint64_t
describe_tile (unsigned address)
{
  return (address >> 4 & 0x3fff) | (uint64_t) 1 << 16 | (uint64_t) (1024 >> 4) << 32 |
         (uint64_t) 1 << 62;
}

#define SUMS_8(at)                                                                                \
  "+f"(sums[at]), "+f"(sums[at + 1]), "+f"(sums[at + 2]), "+f"(sums[at + 3]), "+f"(sums[at + 4]), \
      "+f"(sums[at + 5]), "+f"(sums[at + 6]), "+f"(sums[at + 7])
#define SUMS_32(at) SUMS_8 (at), SUMS_8 (at + 8), SUMS_8 (at + 16), SUMS_8 (at + 24)

/* Starts sums (64 x N) += a (64 x 16) b (16 x N), by four warps. N is a multiple of 16. */
template <int N>
static __device__ __forceinline__ void
multiply_by_warpgroup (float *sums, unsigned a, unsigned b)
{
  constexpr int DONE = N >= 128 ? 128 : N >= 64 ? 64 : 16;
  uint64_t tile_a = describe_tile (a), tile_b = describe_tile (b);

  if constexpr (DONE == 128)
    asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 "
                 "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"
                 "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,"
                 "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,"
                 "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63}, "
                 "%64, %65, 1, 1, 1, 0, 0;"
                 : SUMS_32 (0), SUMS_32 (32)
                 : "l"(tile_a), "l"(tile_b)
                 : "memory");
  else if constexpr (DONE == 64)
    asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 "
                 "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"
                 "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31}, "
                 "%32, %33, 1, 1, 1, 0, 0;"
                 : SUMS_32 (0)
                 : "l"(tile_a), "l"(tile_b)
                 : "memory");
  else
    asm volatile("wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 "
                 "{%0,%1,%2,%3,%4,%5,%6,%7}, %8, %9, 1, 1, 1, 0, 0;"
                 : SUMS_8 (0)
                 : "l"(tile_a), "l"(tile_b)
                 : "memory");
  if constexpr (N > DONE)
    multiply_by_warpgroup<N - DONE> (sums + DONE / 2, a, b + DONE * 128);
}

#undef SUMS_32
#undef SUMS_8
