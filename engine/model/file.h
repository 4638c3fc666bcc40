/* What has been read and compiled of a model's file. Models that load the same file with the same
 * options share it, and with it their plans, arenas and batches. It is thread-safe. */
#pragma once

#include "engine/model/batcher.h"
#include "engine/model/edit.h"

typedef struct {
  ClikaContext *context, *exact_context;
  gint has_overflowed; /* atomic */
  ClikaSignature signature;
  GStrv last_operators; /* for each output */
  gsize weight_bytes;
  ClikaProgram *program; /* NULL if anything is unsupported */
  ClikaQuota quota;      /* for an accelerator, which is no faster for having more users */

  /* Guarded by the lock of the list of files. */
  char *key; /* NULL unless it is in that list */
  guint n_users;
  GPtrArray *batchers;
} ClikaModelFile;

/* Reads @bytes or, if that is NULL, the file. One that is edited or in memory is not shared. */
ClikaModelFile *clika_model_file_open (ClikaContext *context, const char *path, GBytes *bytes,
                                       ClikaEditFunc edit, gconstpointer data, GError **error);
void clika_model_file_close (ClikaModelFile *file);
guint clika_model_file_count_users (const ClikaModelFile *file);

/* The one that suits @request, which can be batched. It belongs to the file. */
ClikaBatcher *clika_model_file_get_batcher (ClikaModelFile *file, const ClikaRequest *request);
