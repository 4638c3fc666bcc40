/* A tensor's insides, for the files that make tensors of special kinds. */
#pragma once

#include "engine/core/allocator.h"
#include "engine/core/tensor.h"

/* Where the elements are, and so what happens to them when the tensor goes. */
typedef enum {
  CLIKA_HELD_OTHERWISE,    /* the release, if any, sees to them */
  CLIKA_HELD_BY_ALLOCATOR, /* the tensor's */
  CLIKA_HELD_BY_CACHE,
  CLIKA_HELD_INLINE, /* behind the tensor, in one block with it */
  CLIKA_HELD_BY_CALLER,
  CLIKA_HELD_BY_BASE,
  CLIKA_HELD_BY_DEVICE, /* an accelerator, to which the release returns them */
} ClikaHolding;

typedef enum {
  CLIKA_TENSOR_PLAIN,
  CLIKA_TENSOR_NHWC,
  CLIKA_TENSOR_NCHW,
  CLIKA_TENSOR_INTERLEAVED,
  CLIKA_TENSOR_PLANAR,
} ClikaTensorKind;

typedef struct {
  ClikaTensorKind kind;
  int rate; /* of sound */
} ClikaTensorMedium;

typedef struct ClikaPromise ClikaPromise;

struct ClikaTensor {
  _Atomic int references;
  ClikaType type;
  guint rank;
  gboolean is_strided; /* it is not dense and row-major */
  gboolean is_read_only;
  gint64 count;
  gpointer data;
  const ClikaDevice *device; /* NULL for system memory */
  ClikaPromise *promise;     /* for a queue's result: the rest is unset until that is settled */
  ClikaTensorMedium medium;

  ClikaHolding holding;
  gboolean was_deferred;
  gsize capacity; /* the bytes that were allocated or wrapped */
  union {
    ClikaAllocator *allocator;
    ClikaTensor *base;   /* which has none itself */
    ClikaLedger *ledger; /* that counts a caller's memory */
  };
  GDestroyNotify release;
  gpointer user_data;

  ClikaTensorStore *store; /* until the elements are loaded */
  XXH128_hash_t hash;      /* from the store, or zero */

  gint64 shape[CLIKA_MAX_RANK], strides[CLIKA_MAX_RANK];
};

/* Fails on a type that has no size, and on a negative or overflowing shape. */
gboolean clika_count_elements (ClikaType type, guint rank, const gint64 *shape, gint64 *count,
                               GError **error);
/* Makes @tensor a dense one with one reference and no elements, of a shape that has been checked.
 */
void clika_tensor_init (ClikaTensor *tensor, ClikaType type, guint rank, const gint64 *shape);
/* The same on the heap, with the check. */
ClikaTensor *clika_tensor_new_bare (ClikaType type, guint rank, const gint64 *shape,
                                    GError **error);
/* The same over a caller's memory, which is not counted yet. @release is called on failure too. */
ClikaTensor *clika_tensor_new_borrowed (ClikaType type, guint rank, const gint64 *shape,
                                        gpointer data, GDestroyNotify release, gpointer user_data,
                                        GError **error);
void clika_tensor_set_strides (ClikaTensor *tensor, const gint64 *strides);
/* Has @tensor keep the elements of @source alive. */
void clika_tensor_set_base (ClikaTensor *tensor, ClikaTensor *source);
/* Counts @size bytes at the tensor's data as a caller's, in @ledger. */
void clika_tensor_set_wrapped (ClikaTensor *tensor, ClikaLedger *ledger, gsize size);

void clika_tensor_load (ClikaTensor *tensor);
/* For a deferred tensor that is about to be freed. */
void clika_tensor_unload (ClikaTensor *tensor);

/* A tensor that is not ready. clika_tensor_settle() makes it @result, which it takes, or else a
 * failure with a copy of @error. After that, clika_tensor_announce() calls its callbacks. */
ClikaTensor *clika_tensor_new_promised (gconstpointer queue);
void clika_tensor_settle (ClikaTensor *tensor, ClikaTensor *result, const GError *error);
void clika_tensor_announce (ClikaTensor *tensor);
/* From now on, this thread is the one that settles the tensors of @queue. */
void clika_promise_set_queue (gconstpointer queue);
void clika_promise_free (ClikaPromise *promise);
