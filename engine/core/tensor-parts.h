/* A tensor's insides, which tensor.c, deferred.c and sequence.c share. */
#pragma once

#include "engine/core/tensor.h"

struct ClikaTensor {
  gatomicrefcount references;
  ClikaType type;
  guint rank;
  gint64 shape[CLIKA_MAX_RANK];
  gint64 count;
  gpointer data;
  GDestroyNotify release;
  gpointer user_data;
  gsize capacity; /* of what clika_tensor_new() allocated */

  ClikaTensorStore *store; /* until the elements are loaded */
  gboolean was_deferred;
  XXH128_hash_t hash; /* from the store, or zero */
};

void clika_tensor_load (ClikaTensor *tensor);
/* For a deferred tensor that is about to be freed. */
void clika_tensor_unload (ClikaTensor *tensor);
