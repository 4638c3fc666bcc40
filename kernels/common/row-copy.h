/* A copy between a device's memory and another. */
#pragma once

#include <stddef.h>

typedef enum {
  CLIKA_COPY_UPLOAD,
  CLIKA_COPY_DOWNLOAD,
  CLIKA_COPY_ADOPT, /* from the memory of another device, or of another user of this one */
} ClikaCopyKind;

/* @height rows of @width bytes. The pitches, from one row to the next, matter only for several. */
typedef struct ClikaRowCopy {
  void *to;
  const void *from;
  size_t width, height;
  size_t to_pitch, from_pitch;
} ClikaRowCopy;
