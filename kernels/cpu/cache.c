#include "kernels/cpu/cache.h"

#include <unistd.h>

/* For a system that does not tell. */
#define DEFAULT_CACHE_SIZE (512L * 1024)

ptrdiff_t
clika_cpu_get_cache_size (void)
{
#ifdef _SC_LEVEL2_CACHE_SIZE
  long size = sysconf (_SC_LEVEL2_CACHE_SIZE);
  if (size > 0)
    return size;
#endif
  return DEFAULT_CACHE_SIZE;
}
