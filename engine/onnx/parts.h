/* What the reader's files share. */
#pragma once

#include <stdio.h>

#include "engine/core/element.h"
#include "engine/core/error.h"
#include "engine/onnx/onnx.pb-c.h"
#include "engine/onnx/reader.h"

/* Of graphs and function calls together. */
#define CLIKA_ONNX_MAX_DEPTH 64

/* An atomic GRcBox. */
typedef struct ClikaOnnxFile ClikaOnnxFile;

typedef struct {
  ClikaOnnxFile *file;
  GHashTable *external_files; /* ClikaOnnxFile by location */
  ClikaSignature *signature;
  GHashTable *opsets;     /* the model's: the version by the domain */
  GHashTable *functions;  /* Clika__Onnx__Function by domain, name and overload */
  GStringChunk *names;    /* those that bodies have captured, and the reasons below */
  GHashTable *unreadable; /* for each constant of a type that is unsupported: the reason */
  guint n_nodes;
  gsize expanded_size; /* of the functions' bodies, counted for each call */
} ClikaOnnxReader;

/* Where a name has one meaning: in a graph, or in one call of a function. */
typedef struct ClikaOnnxScope ClikaOnnxScope;
struct ClikaOnnxScope {
  ClikaOnnxReader *reader;
  guint depth;
  ClikaGraph *graph;
  ClikaNode *next;    /* nodes are added before it */
  GHashTable *values; /* ClikaValue by its name as the file spells it; NULL for an absent input */
  GHashTable *opsets; /* the function's, or NULL */
  GHashTable *arguments; /* the call's Clika__Onnx__Attribute by name, or NULL */

  /* For a body: the scope whose names it may use, and its node there. */
  ClikaOnnxScope *outer;
  ClikaNode *owner;
};

/* protobuf-c gives NULL for a string that is absent. */
static inline const char *
clika_onnx_text (const char *text)
{
  return text ? text : "";
}

/* A table keyed by strings that it does not own. Unlike with g_str_hash(), names that are alike
 * do not collide. */
GHashTable *clika_onnx_new_name_table (void);
guint clika_onnx_hash_name (gconstpointer name);

ClikaOnnxFile *clika_onnx_file_open (const char *path, GError **error);
ClikaOnnxFile *clika_onnx_file_wrap (GBytes *bytes);
/* The file that the model names for external data. */
ClikaOnnxFile *clika_onnx_file_open_beside (const ClikaOnnxFile *model, const char *location,
                                            GError **error);
void clika_onnx_file_unref (ClikaOnnxFile *file);
guint64 clika_onnx_file_get_size (const ClikaOnnxFile *file);
/* @is_untouched tells whether the file still has the size and date that it was opened with. */
gboolean clika_onnx_file_read (const ClikaOnnxFile *file, gpointer data, gsize size, guint64 offset,
                               gboolean *is_untouched, GError **error);

/* Writes at most @size bytes, as many as the file has. Returns their number; 0 if it is damaged. */
gsize clika_onnx_outline (FILE *file, gsize size, guint8 *outline);

/* The model has exactly one graph. */
Clika__Onnx__Model *clika_onnx_parse (const ClikaOnnxFile *file, GError **error);

/* A deferred tensor for @size bytes: at @offset, or where its external_data entries point. */
ClikaTensor *clika_onnx_defer_tensor (const Clika__Onnx__Tensor *tensor, ClikaOnnxFile *file,
                                      guint64 offset, gsize size, GError **error);
ClikaTensor *clika_onnx_defer_external (ClikaOnnxReader *reader, const Clika__Onnx__Tensor *tensor,
                                        gsize size, GError **error);

/* Fails unless the number is a ClikaType. */
gboolean clika_onnx_check_type (gint32 type, GError **error);
gboolean clika_onnx_check_rank (gsize rank, GError **error);

ClikaTensor *clika_onnx_read_tensor (ClikaOnnxReader *reader, const Clika__Onnx__Tensor *tensor,
                                     GError **error);

ClikaTensor *clika_onnx_read_sparse (ClikaOnnxReader *reader,
                                     const Clika__Onnx__SparseTensor *sparse, GError **error);

/* @kind is "node", "input" or "output". */
void clika_onnx_note_unsupported (ClikaOnnxReader *reader, const char *kind, const char *name,
                                  const char *reason, gboolean is_operator);
/* If @cause says that something is unsupported, notes that and clears it. */
gboolean clika_onnx_excuse (ClikaOnnxReader *reader, const char *kind, const char *name,
                            GError **cause);

/* Reads the ports and the metadata, once the initializers are among the scope's values. */
gboolean clika_onnx_read_signature (ClikaOnnxScope *scope, const Clika__Onnx__Model *model,
                                    GError **error);

/* The type and shape, without the strings. A type that is not supported is left open. */
ClikaPort clika_onnx_read_inner_port (const Clika__Onnx__ValueInfo *info);

/* The version by the domain, which is "" for ONNX's own. */
GHashTable *clika_onnx_read_opsets (Clika__Onnx__OperatorSet *const *sets, gsize count);

/* Fails past the limit on nesting. */
gboolean clika_onnx_check_depth (const ClikaOnnxScope *scope, GError **error);

/* Defines the nodes' outputs in @scope, and then connects their inputs. */
gboolean clika_onnx_read_nodes (ClikaOnnxScope *scope, Clika__Onnx__Node *const *messages,
                                gsize count, GError **error);

/* The graph in @attribute of @node. What it uses of @scope becomes further inputs of @node. */
ClikaGraph *clika_onnx_read_body (ClikaOnnxScope *scope, ClikaNode *node,
                                  const Clika__Onnx__Attribute *attribute, GError **error);

/* The table for ClikaOnnxReader.functions. */
GHashTable *clika_onnx_list_functions (const Clika__Onnx__Model *model);

/* NULL unless the node calls a function of the model. */
const Clika__Onnx__Function *clika_onnx_find_function (const ClikaOnnxReader *reader,
                                                       const Clika__Onnx__Node *call);

/* Replaces @node, which is connected, with the nodes of @function. */
gboolean clika_onnx_expand_call (ClikaOnnxScope *scope, ClikaNode *node,
                                 const Clika__Onnx__Node *call,
                                 const Clika__Onnx__Function *function, GError **error);

/* Counts bytes of the file that are read once more for a call. Fails past the limit. */
gboolean clika_onnx_count_expansion (ClikaOnnxReader *reader, gsize size, GError **error);

/* @attribute itself, or the caller's that it refers to: NULL if the caller gives none. */
const Clika__Onnx__Attribute *
clika_onnx_resolve_attribute (const ClikaOnnxScope *scope, const Clika__Onnx__Attribute *attribute);

/* The node's name, or else that of its first output. */
const char *clika_onnx_node_name (const Clika__Onnx__Node *node);

/* Adds the node to the graph, with its operator but no operands or attributes. */
ClikaNode *clika_onnx_read_node (ClikaOnnxScope *scope, const Clika__Onnx__Node *message);
gboolean clika_onnx_read_attributes (ClikaOnnxScope *scope, ClikaNode *node,
                                     const Clika__Onnx__Node *message, GError **error);

/* Puts producers before their users, and leaves an order that is already right as it is. */
gboolean clika_onnx_sort (ClikaGraph *graph, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaOnnxFile, clika_onnx_file_unref)
