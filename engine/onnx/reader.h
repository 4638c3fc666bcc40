/* From the bytes of an ONNX file to a graph. */
#pragma once

#include "engine/graph/graph.h"

/* What a model tells about itself without being compiled. */
typedef struct {
  GArray *inputs, *outputs; /* of ClikaPort, with the types that the file declares */
  GHashTable *metadata;     /* of strings */
  GStringChunk *strings;    /* owns those of the ports and the metadata */
  guint64 fingerprint;      /* of every byte that was read, external data too */
} ClikaSignature;

void clika_signature_clear (ClikaSignature *signature);

/* Reads the model in @fd, with pread(), never mapping it. External data is looked for in @folder.
 *
 * Calls of the model's own functions are replaced with their nodes.
 * The graph's nodes are sorted and have their operators looked up. Its values have no type or
 * shape yet, except the constants. Float16 is widened to float32 throughout the graph. */
ClikaGraph *clika_onnx_read (int fd, const char *folder, ClikaSignature *signature, GError **error);
