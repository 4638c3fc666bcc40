#include "engine/core/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "engine/core/cores.h"
#include "engine/core/error.h"

#define HUGE_PAGE ((gsize) 2 << 20)

/* Asking what is available takes too long to do it for less. */
#define MIN_CHECKED_BYTES ((gsize) 16 << 20)

/* Linux may grant more than there is, and kill the process when it is touched. */
static gboolean
check_limit (gsize size, GError **error)
{
  const char *setting = g_getenv ("CLIKA_MEMORY_LIMIT");
  double limit = setting ? g_ascii_strtod (setting, NULL) * (1 << 20) : 0;
  gboolean is_set = limit > 0;

  if (!is_set)
    limit = clika_measure_available_memory ();
  if ((double) size <= limit)
    return TRUE;

  g_autofree char *amount = g_format_size (size), *allowed = g_format_size ((guint64) limit);
  return CLIKA_FAIL (error, OUT_OF_MEMORY, "cannot allocate %s: %s %s", amount,
                     is_set ? "CLIKA_MEMORY_LIMIT allows" : "what is available is", allowed);
}

gpointer
clika_memory_allocate (gsize size, GError **error)
{
  gboolean huge = size >= HUGE_PAGE;
  gpointer memory = NULL;

  if (size >= MIN_CHECKED_BYTES && !check_limit (size, error))
    return NULL;
  if (posix_memalign (&memory, huge ? HUGE_PAGE : CLIKA_ALIGNMENT, MAX (size, 1)) != 0) {
    g_autofree char *amount = g_format_size (size);
    g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_OUT_OF_MEMORY, "cannot allocate %s", amount);
    return NULL;
  }
  /* Feature maps are walked at large strides, which small pages turn into TLB misses. */
  if (huge)
    madvise (memory, size / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
  return memory;
}

void
clika_memory_fault_in (gpointer memory, gsize size)
{
  gsize into_page = GPOINTER_TO_SIZE (memory) % (gsize) sysconf (_SC_PAGESIZE);

  madvise ((char *) memory - into_page, into_page + size, MADV_POPULATE_WRITE);
}
