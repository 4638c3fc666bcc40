/* What the convolution algorithms have in common. */
#pragma once

#include "kernels/cpu/convolution.h"
#include "kernels/cpu/share.h"
#include "kernels/cpu/vector.h"

struct ClikaConvAlgorithm {
  const char *name;
  /* Roughly how many cycles the layer takes, or infinity if this algorithm cannot compute it. */
  double (*estimate) (const ClikaConv *conv);
  size_t (*packed_size) (const ClikaConv *conv);
  void (*pack) (const ClikaConv *conv, const ClikaConvWeights *weights, float *packed);
  size_t (*scratch_size) (const ClikaConv *conv, int team_size);
  void (*run) (const ClikaConv *conv, void *scratch, ClikaTeam *team);
  const void *variant;    /* the algorithm's own */
  const char *int16_name; /* NULL unless it can also multiply in scaled int16 */
};

#define clika_conv_direct CLIKA_PER_SET (clika_conv_direct)
#define clika_conv_narrow CLIKA_PER_SET (clika_conv_narrow)
#define clika_conv_stem CLIKA_PER_SET (clika_conv_stem)
#define clika_conv_depthwise CLIKA_PER_SET (clika_conv_depthwise)
#define clika_conv_grouped CLIKA_PER_SET (clika_conv_grouped)
#define clika_conv_transposed CLIKA_PER_SET (clika_conv_transposed)
#define clika_conv_winograd CLIKA_PER_SET (clika_conv_winograd)

#define N_WINOGRAD_VARIANTS 4

extern const ClikaConvAlgorithm clika_conv_direct, clika_conv_narrow, clika_conv_stem,
    clika_conv_depthwise, clika_conv_grouped, clika_conv_transposed,
    clika_conv_winograd[N_WINOGRAD_VARIANTS];

#define CACHE_LINE 64

/* Hides how @pointer was computed. Otherwise the compiler hoists every address of an unrolled block
 * out of its loop, runs out of registers, and spends more on spills than the additions cost. */
#define KEEP_IN_REGISTER(pointer) __asm__("" : "+r"(pointer))

/* Has @x computed here, into a register. Otherwise the compiler repeats a load for each of its
 * uses, and puts multiplications that wait for one another side by side. */
VEC_INLINE Vec
pin (Vec x)
{
#if defined(__x86_64__)
  __asm__ volatile("" : "+v"(x));
#endif
  return x;
}

static inline ptrdiff_t
clamp (ptrdiff_t value, ptrdiff_t low, ptrdiff_t high)
{
  return clika_max (low, clika_min (value, high));
}

static inline ptrdiff_t
round_up (ptrdiff_t a, ptrdiff_t multiple)
{
  return clika_ceil_div (a, multiple) * multiple;
}

static inline bool
is_within (ptrdiff_t index, ptrdiff_t size)
{
  return (size_t) index < (size_t) size;
}

static inline ptrdiff_t
pixel_offset (const ClikaImage *image, ptrdiff_t n, ptrdiff_t y, ptrdiff_t x)
{
  return n * image->batch_stride + y * image->row_stride + x * image->pixel_stride;
}

static inline ptrdiff_t
count_pixels (const ClikaImage *image)
{
  return image->batch * image->height * image->width;
}

static inline bool
has_one_channel_a_group (const ClikaConv *conv)
{
  return conv->groups == conv->input.channels && conv->groups == conv->output.channels;
}

static inline void
fill_sequence (ptrdiff_t *values, ptrdiff_t count, ptrdiff_t first, ptrdiff_t step)
{
  typedef ptrdiff_t Offsets __attribute__ ((vector_size (sizeof (Vec))));
  const ptrdiff_t lanes = sizeof (Offsets) / sizeof *values;
  Offsets next = {0};

  VEC_UNROLL
  for (int lane = 0; lane < lanes; lane++)
    next[lane] = lane;
  for (next = next * step + first; count >= lanes; count -= lanes, values += lanes) {
    memcpy (values, &next, sizeof next);
    next += lanes * step;
  }
  for (first = next[0]; count > 0; count--, first += step) {
    *values++ = first;
    /* Keeps the compiler from preparing vectors for these few. */
    __asm__("");
  }
}

/* The cycles that a layer spends on @multiplies vector multiply-adds, while its weights arrive from
 * beyond the core's cache. The two overlap, though not perfectly. */
static inline double
estimate_product (double multiplies, size_t weight_bytes)
{
  double computing = multiplies / 2, waiting = (double) weight_bytes / 7;
  return computing > waiting ? computing + waiting / 4 : waiting + computing / 4;
}
