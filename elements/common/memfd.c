#include "elements/common/memfd.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* A new descriptor is the lowest that is free, so its number tells how many are in use. */
#define SHARE_OF_DESCRIPTORS 4

struct _ClikaMemfdAllocator {
  GstFdAllocator parent;
};

G_DEFINE_FINAL_TYPE (ClikaMemfdAllocator, clika_memfd_allocator, GST_TYPE_FD_ALLOCATOR)

/* Sealed, so that no other process can shrink it under our mapping. -1 on failure. */
static int
create_file (gsize size)
{
  int fd = memfd_create ("clika-frame", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  struct rlimit limit;

  if (fd < 0)
    return -1;
  if (getrlimit (RLIMIT_NOFILE, &limit) == 0 &&
      (rlim_t) fd < limit.rlim_cur / SHARE_OF_DESCRIPTORS && ftruncate (fd, (off_t) size) == 0 &&
      fcntl (fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
    return fd;
  close (fd);
  return -1;
}

static GstMemory *
allocate (GstAllocator *allocator, gsize size, GstAllocationParams *parameters)
{
  /* A mapping starts on a page, which is all the alignment that anyone asks for. */
  gsize whole = parameters->prefix + size + parameters->padding;
  int fd = create_file (whole);
  g_autoptr (GstMemory) memory =
      fd >= 0 ? gst_fd_allocator_alloc (allocator, fd, whole, GST_FD_MEMORY_FLAG_KEEP_MAPPED)
              : NULL;
  GstMapInfo map;

  if (!memory || !gst_memory_map (memory, &map, GST_MAP_READWRITE))
    return gst_allocator_alloc (NULL, size, parameters);
  madvise (map.data, whole, MADV_POPULATE_WRITE);
  gst_memory_unmap (memory, &map);
  gst_memory_resize (memory, (gssize) parameters->prefix, size);
  GST_MINI_OBJECT_FLAG_SET (memory, parameters->flags);
  return g_steal_pointer (&memory);
}

/* It keeps its parent's GST_ALLOCATOR_FLAG_CUSTOM_ALLOC, so that a copy of a frame is not given a
 * new file and new pages each time. */
static void
clika_memfd_allocator_init (ClikaMemfdAllocator *self G_GNUC_UNUSED)
{
}

static void
clika_memfd_allocator_class_init (ClikaMemfdAllocatorClass *klass)
{
  GST_ALLOCATOR_CLASS (klass)->alloc = allocate;
}

GstAllocator *
clika_memfd_allocator_new (void)
{
  return gst_object_ref_sink (g_object_new (CLIKA_TYPE_MEMFD_ALLOCATOR, NULL));
}
