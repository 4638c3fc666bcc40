/* An operator is defined once: its schema, tags, shape rule and reference kernel, side by side.
 * Adding one touches its family's file, and table.c only for a new family. */
#pragma once

#include <clika/operator.h>

#include "engine/graph/call.h"
#include "engine/graph/graph.h"
#include "kernels/common/activation.h"

#define CLIKA_ANY_NUMBER G_MAXUINT

/* The versions of ONNX's operator set whose semantics the operators follow. */
#define CLIKA_OLDEST_OPSET 1
#define CLIKA_NEWEST_OPSET 29

typedef struct ClikaBuilder ClikaBuilder;
typedef struct ClikaInterpreter ClikaInterpreter;

struct ClikaOperator {
  const char *name; /* as ClikaNode.op_name */
  int last_opset;   /* for an old form of an operator that has another entry; otherwise 0 */
  /* The first @min_inputs inputs and output 0 are present when the shape rule runs. */
  guint min_inputs, max_inputs, max_outputs;
  ClikaOperatorTags tags;
  /* A bit for each input whose elements only the shape rule reads. The kernel sees it as absent. */
  guint shape_inputs;
  gsize params_size;

  /* The shape rule. It checks the node, fills the zeroed node->params, and sets the type and shape
   * of each output that is present. It may also give the outputs' elements, as `constant` or as
   * `dims`, and the node is then dropped. The caller refuses negative and overflowing sizes, and
   * puts the node's name in front of an error. */
  gboolean (*infer) (ClikaNode *node, GError **error);

  /* For an operator that is a graph of others, in place of the shape rule and the kernel: checks
   * the node and builds what replaces it, down to each of its outputs. See builder.h. */
  gboolean (*expand) (ClikaBuilder *builder, ClikaNode *node, GError **error);
  /* For an operator that has both @infer and @expand: whether this node is to be expanded. */
  gboolean (*is_composite) (ClikaNode *node);

  /* For an operator that only selects and reorders elements of input 0, in place of a kernel:
   * changes the offset and strides in @layout from the input's to those of output @index. */
  void (*view) (const ClikaNode *node, guint index, ClikaLayout *layout);

  /* The plain kernel. Its operands are dense and row-major. */
  ClikaRunFunc reference;

  /* Optional: the bytes of ClikaCall.scratch that the plain kernel needs. */
  gsize (*scratch_size) (const ClikaCall *call);

  /* For an operator that runs between plans and not in one, on whole tensors and sequences. Its
   * rule only fills the params, and sees no types or shapes. See interpreter.h. */
  gboolean (*interpret) (ClikaInterpreter *interpreter, GError **error);

  /* Optional: whether this node is one of the activations, on input 0 alone. */
  gboolean (*as_activation) (const ClikaNode *node, ClikaActivation *activation);

  /* Optional: the multiplications and additions in a call, for the profile. */
  double (*count_operations) (const ClikaCall *call);

  /* Optional: what tells apart the operators that share a shape rule, for that rule to read. */
  gconstpointer variant;
};

/* NULL when there is no such operator. */
const ClikaOperator *clika_operator_find (const char *name);
const ClikaOperator *clika_operator_find_version (const char *name, int opset);

typedef struct {
  const char *heading;
  const ClikaOperator *operators;
} ClikaOperatorFamily;

/* Ends with a zeroed entry. */
extern const ClikaOperatorFamily clika_operator_families[];
