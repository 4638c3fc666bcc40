/* From the bytes of an ONNX file to a graph. */
#pragma once

#include "engine/graph/graph.h"

/* What a model tells about itself without being compiled. */
typedef struct {
  GArray *inputs, *outputs; /* of ClikaPort, with the types that the file declares */
  GHashTable *metadata;     /* of strings */
  GStringChunk *strings;    /* owns those of the ports and the metadata */
} ClikaSignature;

void clika_signature_clear (ClikaSignature *signature);

/* The graph's nodes are sorted and have their operators looked up, and calls of the model's own
 * functions are replaced with their nodes. Its values have no type or shape yet, except the
 * constants, of which the larger ones are deferred. Float16 is widened to float32 throughout. */
ClikaGraph *clika_onnx_read (const char *path, ClikaSignature *signature, GError **error);
