/* What the reader's files share. */
#pragma once

#include "engine/core/error.h"
#include "engine/onnx/onnx.pb-c.h"
#include "engine/onnx/reader.h"

typedef struct {
  const char *folder;
  ClikaSignature *signature;
  ClikaGraph *graph;
  GHashTable *values; /* ClikaValue by its name as the file spells it */
  GHashTable *opsets; /* the version by the domain */
} ClikaOnnxReader;

/* protobuf-c gives NULL for a string that is absent. */
static inline const char *
clika_onnx_text (const char *text)
{
  return text ? text : "";
}

static inline ClikaType
clika_onnx_widen (ClikaType type)
{
  return type == CLIKA_TYPE_FLOAT16 ? CLIKA_TYPE_FLOAT32 : type;
}

/* A table keyed by strings that it does not own. Unlike with g_str_hash(), names that are alike
 * do not collide. */
GHashTable *clika_onnx_new_name_table (void);

/* The model has exactly one graph. */
Clika__Onnx__Model *clika_onnx_parse (int fd, guint64 *fingerprint, GError **error);

/* Fills @data with the @size bytes that the tensor's external_data entries point to. With NULL
 * for @data it only checks that they are there. */
gboolean clika_onnx_read_external (ClikaOnnxReader *reader, const Clika__Onnx__Tensor *tensor,
                                   gpointer data, gsize size, GError **error);

/* Fails unless the number is a ClikaType. */
gboolean clika_onnx_check_type (gint32 type, GError **error);

/* May take the message's raw data. */
ClikaTensor *clika_onnx_read_tensor (ClikaOnnxReader *reader, Clika__Onnx__Tensor *tensor,
                                     GError **error);

/* Reads the ports and the metadata, once the initializers are among the reader's values. */
gboolean clika_onnx_read_signature (ClikaOnnxReader *reader, const Clika__Onnx__Model *model,
                                    GError **error);

/* The node's name, or else that of its first output. */
const char *clika_onnx_node_name (const Clika__Onnx__Node *node);

/* Appends the node to the graph, with its operator and attributes but no operands. */
ClikaNode *clika_onnx_read_node (ClikaOnnxReader *reader, Clika__Onnx__Node *message,
                                 GError **error);

/* Puts producers before their users, and leaves an order that is already right as it is. */
gboolean clika_onnx_sort (ClikaGraph *graph, GError **error);
