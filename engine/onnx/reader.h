/* From the bytes of an ONNX file to a graph. */
#pragma once

#include "engine/graph/graph.h"

typedef struct {
  const char *place;  /* 'node "a"', 'input "x"' */
  const char *reason; /* for an operator, "Name of opset 17" */
  gboolean is_operator;
} ClikaUnsupported;

/* What a model tells about itself without being compiled. */
typedef struct {
  GArray *inputs, *outputs; /* of ClikaPort, with the types that the file declares */
  GHashTable *metadata;     /* of strings */
  GArray *unsupported;      /* of ClikaUnsupported. With any, the graph is incomplete */
  GStringChunk *strings;    /* owns those of the others */
} ClikaSignature;

void clika_signature_init (ClikaSignature *signature);
/* A copy of @text, which may be NULL, as valid UTF-8. */
char *clika_signature_keep_text (ClikaSignature *signature, const char *text);
void clika_signature_clear (ClikaSignature *signature);

/* Reads @bytes or, if that is NULL, the file. Fills @signature, which has been initialised.
 *
 * The graph's nodes are sorted and have their operators looked up, and calls of the model's own
 * functions are replaced with their nodes. Its values have no type or shape yet, except the
 * constants, of which the larger ones are deferred. Float16 is widened to float32 throughout. It
 * may load some: see ClikaLoading. */
ClikaGraph *clika_onnx_read (const char *path, GBytes *bytes, ClikaSignature *signature,
                             GError **error);
