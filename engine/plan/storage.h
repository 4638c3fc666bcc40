/* A storage is one block of a plan's memory. Any number of values may be views of it. */
#pragma once

#include "engine/graph/graph.h"

typedef enum {
  CLIKA_STORAGE_ARENA,
  CLIKA_STORAGE_BANDS, /* inside a chain, which keeps a few rows of it in scratch memory */
  CLIKA_STORAGE_CONSTANT,
  CLIKA_STORAGE_INPUT,
  CLIKA_STORAGE_OUTPUT,
} ClikaStorageKind;

struct ClikaStorage {
  ClikaStorageKind kind;
  ClikaSide side;    /* a constant is on every side that reads it */
  guint index;       /* in the plan's list */
  ClikaValue *owner; /* the value that it was made for, and that fills it exactly */
  guint slot;        /* of an input or output */
  /* The first and last step that touch it; @first is G_MAXUINT when none does. */
  guint first, last;
  gboolean is_kept;    /* from run to run, so that it shares its memory with no other */
  guint move_attempts; /* to place its owner in another storage */
  gconstpointer weights[CLIKA_N_SIDES]; /* a constant's elements */
};

/* Gives @value a storage of its own, kept in @storages, on the host, with its axes in @order as for
 * clika_layout_make_compact(). */
ClikaStorage *clika_storage_add (GPtrArray *storages, ClikaStorageKind kind, ClikaValue *value,
                                 const guint *order);

gsize clika_storage_get_size (const ClikaStorage *storage, const gint64 *dim_values);
