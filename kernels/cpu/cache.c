#include "kernels/cpu/cache.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* For a system that does not tell. */
#define DEFAULT_CACHE_SIZE (512L * 1024)

/* The C library knows it on x86, and on Arm only the kernel does. */
static ptrdiff_t
ask_system (void)
{
#ifdef _SC_LEVEL2_CACHE_SIZE
  long size = sysconf (_SC_LEVEL2_CACHE_SIZE);
  if (size > 0)
    return size;
#endif
  FILE *file = fopen ("/sys/devices/system/cpu/cpu0/cache/index2/size", "re");
  char line[32];
  long kibibytes = file && fgets (line, sizeof line, file) ? strtol (line, NULL, 10) : 0;

  if (file)
    fclose (file);
  return kibibytes > 0 ? kibibytes * 1024 : DEFAULT_CACHE_SIZE;
}

ptrdiff_t
clika_cpu_get_cache_size (void)
{
  static atomic_ptrdiff_t size;

  if (size == 0)
    size = ask_system ();
  return size;
}
