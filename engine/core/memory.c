#include "engine/core/memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/core/error.h"

#define HUGE_PAGE ((gsize) 2 << 20)

gpointer
clika_memory_allocate (gsize size, GError **error)
{
  gboolean huge = size >= HUGE_PAGE;
  gpointer memory = NULL;

  /* Linux may grant more than there is, and kill the process when it is touched. */
  if ((huge && size / sysconf (_SC_PAGESIZE) > (gsize) sysconf (_SC_PHYS_PAGES)) ||
      posix_memalign (&memory, huge ? HUGE_PAGE : CLIKA_ALIGNMENT, MAX (size, 1)) != 0) {
    g_autofree char *amount = g_format_size (size);
    g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_OUT_OF_MEMORY, "cannot allocate %s", amount);
    return NULL;
  }
  /* Feature maps are walked at large strides, which small pages turn into TLB misses. */
  if (huge)
    madvise (memory, size / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
  return memory;
}
