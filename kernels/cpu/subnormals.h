/* Multiplying a subnormal float, one under 1e-38, takes many CPUs a hundred times as long, and
 * trained weights are often full of them. Kernels that mostly multiply take them as zeros. */
#pragma once

#include <stdint.h>
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

typedef uint64_t ClikaFloatMode;

static inline void
clika_set_float_mode (ClikaFloatMode mode)
{
#if defined(__x86_64__)
  _mm_setcsr ((unsigned) mode);
#elif defined(__aarch64__)
  __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
#else
  (void) mode;
#endif
}

/* For this thread, which may be someone else's: returns the mode to set again afterwards. */
static inline ClikaFloatMode
clika_flush_subnormals (void)
{
  ClikaFloatMode before = 0;

#if defined(__x86_64__)
  const unsigned in_results = 1U << 15, in_operands = 1U << 6;

  before = _mm_getcsr ();
  clika_set_float_mode (before | in_results | in_operands);
#elif defined(__aarch64__)
  __asm__ volatile("mrs %0, fpcr" : "=r"(before));
  clika_set_float_mode (before | 1U << 24);
#endif
  return before;
}
