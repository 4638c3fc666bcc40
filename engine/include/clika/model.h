/* A loaded ONNX model. It is reference-counted and thread-safe: any number of requests run on
 * one model. Models that load the same file with the same options share its weights, plans and
 * batches, and get equal time on the cores. */
#pragma once

#include <clika/context.h>
#include <clika/tensor.h>

G_BEGIN_DECLS

typedef struct ClikaModel ClikaModel;

/* An input or output, as the file declares it. */
typedef struct {
  const char *name;
  ClikaType type;
  int rank;                            /* -1 when the file does not say */
  gint64 shape[CLIKA_MAX_RANK];        /* -1 for an open dimension */
  const char *symbols[CLIKA_MAX_RANK]; /* an open dimension's name, or NULL */
  gboolean is_sequence;                /* the type and shape are then those of its items */
  gboolean is_optional;                /* it need not be given; as an output, it may be NULL */
} ClikaPort;

/* Reads and checks an ONNX file, or the main one of a folder as a hub serves it. A model with
 * unsupported operators loads, so that it can be inspected; clika_model_check_support() and every
 * request then fail. */
CLIKA_API ClikaModel *clika_model_load (ClikaContext *context, const char *path, GError **error);
/* The same from memory. It keeps a reference to @bytes, which cannot have external data. */
CLIKA_API ClikaModel *clika_model_load_bytes (ClikaContext *context, GBytes *bytes, GError **error);
/* The same, with a copy of @size bytes of @data. */
CLIKA_API ClikaModel *clika_model_load_data (ClikaContext *context, gconstpointer data, gsize size,
                                             GError **error);
CLIKA_API ClikaModel *clika_model_ref (ClikaModel *model);
CLIKA_API void clika_model_unref (ClikaModel *model);

/* Fails with one message that names every unsupported operator, and a node that uses each. */
CLIKA_API gboolean clika_model_check_support (const ClikaModel *model, GError **error);
/* A line for each node, input or output that has anything unsupported. Free with g_strfreev(). */
CLIKA_API GStrv clika_model_list_unsupported (const ClikaModel *model);

/* What these return belongs to the model. A slot out of range, or no model, gives NULL or 0. */
CLIKA_API ClikaContext *clika_model_get_context (const ClikaModel *model);
CLIKA_API const char *clika_model_get_path (const ClikaModel *model);
CLIKA_API guint clika_model_get_n_inputs (const ClikaModel *model);
CLIKA_API guint clika_model_get_n_outputs (const ClikaModel *model);
CLIKA_API const ClikaPort *clika_model_get_input (const ClikaModel *model, guint slot);
CLIKA_API const ClikaPort *clika_model_get_output (const ClikaModel *model, guint slot);
/* The slot of that name, or -1. */
CLIKA_API int clika_model_find_input (const ClikaModel *model, const char *name, GError **error);
CLIKA_API int clika_model_find_output (const ClikaModel *model, const char *name, GError **error);
/* An entry of the file's metadata_props, as valid UTF-8, or NULL. */
CLIKA_API const char *clika_model_get_metadata (const ClikaModel *model, const char *key);

#define CLIKA_MAX_BATCH 64
#define CLIKA_MAX_BATCH_WAIT (10 * G_TIME_SPAN_SECOND)

/* Submitted requests that are each fed one picture, and nothing else, may run as one batch: those
 * of all the models that share a file, whatever batch the file declares, if the graph keeps its
 * items apart. Zero is the default of both fields. */
typedef struct {
  /* The most that run together. With 0, batches are used on a GPU, and on a CPU if they turn out to
   * be faster. */
  guint size;
  GTimeSpan wait; /* how long a request may wait for its batch to fill */
} ClikaBatching;

/* Not while a request of @model is being submitted. */
CLIKA_API gboolean clika_model_set_batching (ClikaModel *model, const ClikaBatching *batching,
                                             GError **error);

/* From now on, a request that takes less time than waking a worker would may run, and have its
 * callback, within clika_request_submit(). Not while one is being submitted. */
CLIKA_API void clika_model_allow_direct_runs (ClikaModel *model);

/* How many requests to have in flight, so that the models that now share its file keep the device
 * busy between them. */
CLIKA_API guint clika_model_count_useful_requests (const ClikaModel *model);

typedef struct {
  guint64 requests;    /* that have run */
  guint64 batch_items; /* the sum, over those, of the size of the batch that each was in */
  guint last_batch;
  double seconds;                           /* that they ran for, without their waiting */
  guint64 bytes_uploaded, bytes_downloaded; /* to a GPU and from it, for those */
} ClikaModelCounts;

CLIKA_API ClikaModelCounts clika_model_get_counts (const ClikaModel *model);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaModel, clika_model_unref)

G_END_DECLS
