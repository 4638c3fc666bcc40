#include "tests/kernels/harness.h"

static void
test_find (const ClikaCpuKernels *kernels)
{
  TEST_CHECK (clika_cpu_kernels_find (kernels->name) == kernels);
  TEST_CHECK (clika_cpu_kernels_find (NULL) == clika_cpu_kernels_get (0));
  TEST_CHECK (clika_cpu_kernels_find ("mmx") == NULL);
  TEST_CHECK (kernels->spin_fma (10) > 0 && kernels->spin_fma (20) == 2 * kernels->spin_fma (10));
}

int
main (void)
{
  test_run ("find", test_find, 1);
  return 0;
}
