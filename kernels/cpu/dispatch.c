/* Which instruction sets this CPU has. */
#include "kernels/cpu/kernels.h"

#include <string.h>
#if defined(__x86_64__) && !defined(CLIKA_ONLY_BASELINE)
#include <cpuid.h>
#endif

extern const ClikaCpuKernels clika_cpu_kernels_avx512, clika_cpu_kernels_avxvnni,
    clika_cpu_kernels_avx2, clika_cpu_kernels_neon, clika_cpu_kernels_baseline;

#if defined(__x86_64__) && !defined(CLIKA_ONLY_BASELINE)
/* __builtin_cpu_supports() does not know it in every compiler. */
static bool
has_avx_vnni (void)
{
  unsigned a, b, c, d;

  return __get_cpuid_count (7, 1, &a, &b, &c, &d) && (a & bit_AVXVNNI);
}
#endif

const ClikaCpuKernels *
clika_cpu_kernels_get (int index)
{
  const ClikaCpuKernels *sets[4];
  int n_sets = 0;

#if defined(__x86_64__) && !defined(CLIKA_ONLY_BASELINE)
  if (__builtin_cpu_supports ("avx512f") && __builtin_cpu_supports ("avx512bw") &&
      __builtin_cpu_supports ("avx512dq") && __builtin_cpu_supports ("avx512vl"))
    sets[n_sets++] = &clika_cpu_kernels_avx512;
  if (__builtin_cpu_supports ("avx2") && __builtin_cpu_supports ("fma")) {
    if (has_avx_vnni ())
      sets[n_sets++] = &clika_cpu_kernels_avxvnni;
    sets[n_sets++] = &clika_cpu_kernels_avx2;
  }
#endif
#if defined(__aarch64__)
  sets[n_sets++] = &clika_cpu_kernels_neon;
#else
  sets[n_sets++] = &clika_cpu_kernels_baseline;
#endif
  return index < n_sets ? sets[index] : NULL;
}

const ClikaCpuKernels *
clika_cpu_kernels_find (const char *name)
{
  for (int i = 0;; i++) {
    const ClikaCpuKernels *kernels = clika_cpu_kernels_get (i);
    if (!kernels || !name || strcmp (kernels->name, name) == 0)
      return kernels;
  }
}
