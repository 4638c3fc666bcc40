/* The PTX that the emulator replaces, with stand-ins where an older GPU lacks it. Shared
 * memory is addressed by its 32-bit offset. */
#pragma once

#include <cstdint>
#include <cuda_runtime.h>
#include <type_traits>

/* Every thread calls this before it touches anything but weights. From Hopper on, a kernel starts
 * while the one before it still runs, and this waits for that one's results. */
static __device__ __forceinline__ void
await_inputs ()
{
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

static __device__ __forceinline__ void
store_shared (unsigned to, uint4 bits)
{
  asm volatile("st.shared.v4.b32 [%0], {%1,%2,%3,%4};" ::"r"(to), "r"(bits.x), "r"(bits.y),
               "r"(bits.z), "r"(bits.w)
               : "memory");
}

static __device__ __forceinline__ void
prefetch (const void *from)
{
  asm volatile("prefetch.global.L2 [%0];" ::"l"(from));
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

/* Needed after anything but another product has written a register that a product uses. */
static __device__ __forceinline__ void
begin_warpgroup_products ()
{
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
#define LIST_8 "%0,%1,%2,%3,%4,%5,%6,%7"
#define LIST_32                                                                                    \
  LIST_8 ",%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29," \
         "%30,%31"
#define LIST_40 LIST_32 ",%32,%33,%34,%35,%36,%37,%38,%39"
#define LIST_64                                                                                    \
  LIST_40 ",%40,%41,%42,%43,%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%" \
          "61,%62,%63"
#define WGMMA(columns) "wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32.f16.f16 "

/* After the sums come the operands: two @tiles, or four @registers and a tile. */
#define MULTIPLY(columns, list, tiles, registers, ...)                                \
  if constexpr (std::is_array_v<Left>)                                                \
    asm volatile(WGMMA (columns) "{" list "}, " registers ", 1, 1, 1, 0;"             \
                 : __VA_ARGS__                                                        \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(describe_tile (b)) \
                 : "memory");                                                         \
  else                                                                                \
    asm volatile(WGMMA (columns) "{" list "}, " tiles ", 1, 1, 1, 0, 0;"              \
                 : __VA_ARGS__                                                        \
                 : "l"(describe_tile (a)), "l"(describe_tile (b))                     \
                 : "memory")

/* Starts sums (64 x N) += a (64 x 16) b (16 x N), by four warps. N is a multiple of 16. @a is an
 * address like @b, or else each warp has 16 of its rows as for multiply_by_warp(). */
template <int N, typename Left>
static __device__ __forceinline__ void
multiply_by_warpgroup (float *sums, const Left &a, unsigned b)
{
  constexpr int DONE = N >= 128 ? 128 : N >= 80 ? 80 : N >= 64 ? 64 : 16;

  if constexpr (DONE == 128) {
    MULTIPLY (128, LIST_64, "%64, %65", "{%64,%65,%66,%67}, %68", SUMS_32 (0), SUMS_32 (32));
  } else if constexpr (DONE == 80) {
    MULTIPLY (80, LIST_40, "%40, %41", "{%40,%41,%42,%43}, %44", SUMS_32 (0), SUMS_8 (32));
  } else if constexpr (DONE == 64) {
    MULTIPLY (64, LIST_32, "%32, %33", "{%32,%33,%34,%35}, %36", SUMS_32 (0));
  } else {
    MULTIPLY (16, LIST_8, "%8, %9", "{%8,%9,%10,%11}, %12", SUMS_8 (0));
  }
  if constexpr (N > DONE)
    multiply_by_warpgroup<N - DONE> (sums + DONE / 2, a, b + DONE * 128);
}

#undef MULTIPLY
#undef WGMMA
#undef LIST_64
#undef LIST_40
#undef LIST_32
#undef LIST_8
#undef SUMS_32
#undef SUMS_8
