/* The graph that the reader builds, the passes rewrite and the planner turns into steps. */
#pragma once

#include <clika/model.h>

#include "engine/graph/dim.h"

typedef struct ClikaGraph ClikaGraph;
typedef struct ClikaNode ClikaNode;
typedef struct ClikaOperator ClikaOperator;
typedef struct ClikaKernel ClikaKernel;
typedef struct ClikaStorage ClikaStorage;

/* Whose memory and kernels. A plan for the CPU has only the first side. */
typedef enum {
  CLIKA_ON_HOST,
  CLIKA_ON_ACCELERATOR,
  CLIKA_N_SIDES,
} ClikaSide;

/* Where a value's elements lie in its storage. Offset and strides count elements. */
typedef struct {
  ClikaStorage *storage;
  ClikaDim offset;
  ClikaDim strides[CLIKA_MAX_RANK];
} ClikaLayout;

/* Input @index of @node. */
typedef struct {
  ClikaNode *node;
  guint index;
} ClikaUse;

typedef struct {
  char *name;
  ClikaType type;
  ClikaShape shape;
  ClikaTensor *constant; /* the elements, when they are known at compile time */
  ClikaDim *dims;        /* or, for the result of shape arithmetic, the elements as expressions */
  ClikaNode *producer;   /* NULL for an input or a constant */
  GArray *uses;          /* of ClikaUse */
  gboolean is_output;
  guint output_slot;      /* to spare a search; G_MAXUINT if it is in several */
  gboolean decides_shape; /* a shape rule needs its elements, or those of something made from it */
  guint open_axis; /* of a size that depends on data, counted from 1; the shape has its bound */
  guint index;     /* in the graph's list */
  ClikaLayout layout;
  ClikaType narrowed; /* the type that it is stored as, where an accelerator chose another */
} ClikaValue;

typedef enum {
  CLIKA_ATTRIBUTE_INT,
  CLIKA_ATTRIBUTE_FLOAT,
  CLIKA_ATTRIBUTE_STRING,
  CLIKA_ATTRIBUTE_INTS,
  CLIKA_ATTRIBUTE_FLOATS,
  CLIKA_ATTRIBUTE_STRINGS, /* as one string, with commas between */
  CLIKA_ATTRIBUTE_TENSOR,
  CLIKA_ATTRIBUTE_GRAPH,
  CLIKA_ATTRIBUTE_OTHER, /* a kind that no operator reads */
} ClikaAttributeKind;

typedef struct {
  char *name;
  ClikaAttributeKind kind;
  char *string;
  ClikaTensor *tensor; /* also of numbers: int64 and float32, rank 0 or 1 */
  ClikaGraph *graph;   /* shared between copies of the node */
} ClikaAttribute;

/* A convolution's part in screening, for which see plan/screen.h. */
typedef struct {
  guint level; /* its feature map, from 1; 0 if it has no part */
  gboolean gives_scores;
  gint64 margin; /* otherwise: the rows around a marked one that its branch needs of it */
} ClikaScreenRole;

struct ClikaNode {
  char *name;
  char *op_name;           /* "Conv"; outside ONNX's own domain, "domain.Name" */
  int opset;               /* the version of that domain which the model imports */
  const ClikaOperator *op; /* NULL when unsupported */
  guint n_inputs, n_outputs;
  ClikaValue **inputs; /* NULL for an optional one that is absent; so too outputs */
  ClikaValue **outputs;
  guint *use_positions;      /* for each input: where this node is among its uses */
  GArray *attributes;        /* of ClikaAttribute */
  const char *bad_attribute; /* the first one that was asked for as the wrong kind */
  gpointer params;           /* the operator's own structure, filled by its shape rule */
  const ClikaKernel *kernel; /* NULL for the reference kernel */
  gboolean feeds_length;     /* see passes/mark-lengths.c */
  ClikaSide side;
  ClikaScreenRole screen;
  GList link; /* in the graph's list; data is the node */
};

struct ClikaGraph {
  GQueue nodes;       /* every producer comes before its users */
  GPtrArray *values;  /* owns them */
  GPtrArray *inputs;  /* of ClikaValue, without the initializers */
  GPtrArray *outputs; /* of ClikaValue */

  /* For the body of a node. Its first inputs are those that it declares. The others are what it
   * uses of the graphs around it, and stand for the node's inputs from @first_capture on. */
  guint n_declared, first_capture;
  GArray *output_ports; /* of ClikaPort, without their strings */
};

ClikaGraph *clika_graph_new (void);
ClikaGraph *clika_graph_ref (ClikaGraph *graph);
void clika_graph_unref (ClikaGraph *graph);

ClikaValue *clika_graph_add_value (ClikaGraph *graph, const char *name);
/* Takes @tensor, and sets the value's type and shape from it. */
void clika_value_set_constant (ClikaValue *value, ClikaTensor *tensor);
ClikaValue *clika_graph_add_constant (ClikaGraph *graph, const char *name, ClikaTensor *tensor);
void clika_graph_add_output (ClikaGraph *graph, ClikaValue *value);

/* Adds a node with no operands set, before @next or, if that is NULL, at the end. */
ClikaNode *clika_graph_add_node (ClikaGraph *graph, ClikaNode *next, const char *name,
                                 const char *op_name, int opset, guint n_inputs, guint n_outputs);
void clika_graph_move_node (ClikaGraph *graph, ClikaNode *node, ClikaNode *next);
/* Frees the node. Its outputs stay, with no producer. */
void clika_graph_remove_node (ClikaGraph *graph, ClikaNode *node);
/* Makes every user of @old, and the graph's outputs, take @replacement. */
void clika_graph_replace_value (ClikaGraph *graph, ClikaValue *old, ClikaValue *replacement);

/* These keep uses and producers right. Setting an operand past the last adds operands. */
void clika_node_set_input (ClikaNode *node, guint index, ClikaValue *value);
void clika_node_set_output (ClikaNode *node, guint index, ClikaValue *value);

/* NULL when the node does not have that input. */
static inline ClikaValue *
clika_node_input (const ClikaNode *node, guint index)
{
  return index < node->n_inputs ? node->inputs[index] : NULL;
}

/* The one node that uses @value, once; NULL if there are more or it is an output of the graph. */
ClikaNode *clika_value_sole_user (const ClikaValue *value);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaGraph, clika_graph_unref)
