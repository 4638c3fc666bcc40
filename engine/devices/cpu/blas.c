#include "engine/devices/cpu/blas.h"

#include <cblas.h>
#include <dlfcn.h>

static __typeof__ (cblas_dgemm) *dgemm;

static gpointer
open_library (G_GNUC_UNUSED gpointer data)
{
  void *library = dlopen ("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);

  if (library)
    dgemm = dlsym (library, "cblas_dgemm");
  return NULL;
}

gboolean
clika_blas_open (void)
{
  static GOnce once = G_ONCE_INIT;

  g_once (&once, open_library, NULL);
  return dgemm != NULL;
}

static gboolean
is_transposed (const ClikaView *matrix)
{
  return matrix->shape[1] > 1 && matrix->strides[1] != 1;
}

/* The operands are dense, so this follows from the shape. */
static int
get_leading_size (const ClikaView *matrix)
{
  return (int) matrix->shape[is_transposed (matrix) ? 0 : 1];
}

void
clika_blas_multiply (const ClikaView *a, const ClikaView *b, const ClikaView *c)
{
  /* A serial build hands out its work buffers without a lock of its own. */
  static GMutex lock;

  g_mutex_lock (&lock);
  dgemm (CblasRowMajor, is_transposed (a) ? CblasTrans : CblasNoTrans,
         is_transposed (b) ? CblasTrans : CblasNoTrans, (int) c->shape[0], (int) c->shape[1],
         (int) a->shape[1], 1, a->data, get_leading_size (a), b->data, get_leading_size (b), 0,
         c->data, get_leading_size (c));
  g_mutex_unlock (&lock);
}
