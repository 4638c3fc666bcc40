/* Takes the place of the real header: what the PTX manual says that those instructions do. */
#pragma once

#include <deque>
#include <optional>

void await_inputs ();

/* Stops at an access outside what the launch asked for. */
static inline char *
find_shared (unsigned address)
{
  if (address % 16 != 0 || address + 16 > shared_size)
    abort ();
  return (char *) table + address;
}

static inline void
store_shared (unsigned to, uint4 bits)
{
  memcpy (find_shared (to), &bits, sizeof bits);
}

static inline void
prefetch (const void *from)
{
  (void) *(const volatile char *) from;
}

/* This thread's asynchronous work of one kind. The last group is still open. */
template <typename Work>
static inline std::deque<std::vector<Work>> &
get_groups ()
{
  static std::vector<std::deque<std::vector<Work>>> groups (256, {{}});
  return groups[threadIdx.x];
}

template <typename Work>
static inline void
complete_groups (size_t pending)
{
  for (auto &groups = get_groups<Work> (); groups.size () > pending + 1; groups.pop_front ())
    for (Work work : groups.front ())
      complete (work);
}

/* A copy spoils its destination at once, and arrives as late as it may. */
struct Copy {
  unsigned to;
  uint4 bits;
};

static inline void
complete (Copy copy)
{
  store_shared (copy.to, copy.bits);
}

static inline void
copy_async (unsigned to, const void *from, bool wanted)
{
  get_groups<Copy> ().back ().push_back ({to, wanted ? *(const uint4 *) from : uint4{}});
  store_shared (to, {~0U, ~0U, ~0U, ~0U});
}

static inline void
commit_copies ()
{
  get_groups<Copy> ().emplace_back ();
}

template <int PENDING>
static inline void
await_copies ()
{
  complete_groups<Copy> (PENDING);
}

/* Lane i gives the address of row i % 8 of matrix i / 8, and gets a pair from row i / 4 of each. */
static inline void
load_matrices (unsigned (&x)[4], unsigned from)
{
  const WarpWords &addresses = exchange_in_warp ({from});
  int lane = threadIdx.x % 32;

  for (int i = 0; i < 4; i++)
    memcpy (&x[i], find_shared (addresses[8 * i + lane / 4][0]) + lane % 4 * 4, 4);
}

/* The same addresses, and a pair from column i / 4. */
static inline void
load_transposed_matrices (unsigned (&x)[4], unsigned from)
{
  const WarpWords &addresses = exchange_in_warp ({from});
  int lane = threadIdx.x % 32;

  for (int i = 0; i < 8; i++)
    memcpy ((char *) x + 2 * i,
            find_shared (addresses[i / 2 * 8 + lane % 4 * 2 + i % 2][0]) + lane / 4 * 2, 2);
}

static inline float
read_half (const void *halves, int index)
{
  static const std::vector<float> values = [] {
    std::vector<float> all;
    for (int bits = 0; bits < 1 << 16; bits++)
      all.push_back (__half2float (__half_raw{(unsigned short) bits}));
    return all;
  }();
  return values[((const uint16_t *) halves)[index]];
}

static inline void
multiply_by_warp (float *sums, const unsigned (&a)[4], unsigned b0, unsigned b1)
{
  const WarpWords &all = exchange_in_warp ({a[0], a[1], a[2], a[3], b0, b1});
  int lane = threadIdx.x % 32;

  for (int i = 0; i < 4; i++) {
    int row = lane / 4 + i / 2 * 8, column = lane % 4 * 2 + i % 2;
    for (int k = 0; k < 16; k++)
      sums[i] += read_half (&all[row % 8 * 4 + k % 8 / 2][row / 8 + k / 8 * 2], k % 2) *
                 read_half (&all[column * 4 + k % 8 / 2][4 + k / 8], k % 2);
  }
}

constexpr bool HAS_WARPGROUPS = true;

#define publish_to_warpgroups() ((void) 0)
#define pin_sums(sums) ((void) 0)
#define begin_warpgroup_products() ((void) 0)

/* A product reads shared memory as late as it may. */
struct WarpgroupProduct {
  float *sums;
  int columns;
  std::optional<unsigned> a;
  unsigned b;
  uint32_t rows[2][8]; /* this lane's of a left operand that came in registers */
};

template <int N>
static inline void
multiply_by_warpgroup (float *sums, unsigned a, unsigned b)
{
  get_groups<WarpgroupProduct> ().back ().push_back ({sums, N, a, b});
}

template <int N>
static inline void
multiply_by_warpgroup (float *sums, const unsigned (&a)[4], unsigned b)
{
  const WarpWords &all = exchange_in_warp ({a[0], a[1], a[2], a[3]});
  WarpgroupProduct product = {sums, N, {}, b};

  for (int row = 0; row < 2; row++)
    for (int pair = 0; pair < 8; pair++)
      product.rows[row][pair] = all[threadIdx.x % 32 / 4 * 4 + pair % 4][row + pair / 4 * 2];
  get_groups<WarpgroupProduct> ().back ().push_back (product);
}

static inline void
commit_warpgroup_products ()
{
  get_groups<WarpgroupProduct> ().emplace_back ();
}

/* The 128-byte swizzle: bits 7 to 9 of an address flip bits 4 to 6. */
static inline const char *
find_swizzled (unsigned tile, int row, int vector)
{
  unsigned address = tile + row * 128 + vector * 16;
  return find_shared (address ^ (address >> 3 & 0x70));
}

static inline void
complete (WarpgroupProduct product)
{
  auto [sums, columns, a, b, rows] = product;
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32 % 4;

  for (int i = 0; i < columns / 2; i++) {
    int row = warp * 16 + lane / 4 + i / 2 % 2 * 8, column = i / 4 * 8 + lane % 4 * 2 + i % 2;
    for (int vector = 0; vector < 2; vector++) {
      const void *left =
          a ? find_swizzled (*a, row, vector) : (void *) &rows[i / 2 % 2][4 * vector];
      const char *right = find_swizzled (b, column, vector);
      for (int k = 0; k < 8; k++)
        sums[i] += read_half (left, k) * read_half (right, k);
    }
  }
}

template <int PENDING>
static inline void
await_warpgroup_products (auto &)
{
  complete_groups<WarpgroupProduct> (PENDING);
}
