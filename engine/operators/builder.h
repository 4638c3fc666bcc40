/* For an operator that is defined as a small graph of others: see ClikaOperator.expand.
 *
 * The nodes follow the newest opset. Their shape rules run after the expansion, so the values that
 * these functions return have no type or shape yet. */
#pragma once

#include "engine/operators/rule.h"

struct ClikaBuilder {
  ClikaGraph *graph;
  ClikaNode *node; /* the one being replaced; what is added comes before it */
  GError *error;   /* the first failure to allocate a constant */
  GList *before;   /* the node before those that were added, or NULL */
};

static inline ClikaBuilder
clika_builder_start (ClikaGraph *graph, ClikaNode *node)
{
  return (ClikaBuilder){graph, node, NULL, node->link.prev};
}

/* Adds a node with one output, and returns that. An input may be NULL. */
#define clika_build(builder, op_name, ...)                           \
  clika_build_node (builder, op_name, (ClikaValue *[]){__VA_ARGS__}, \
                    sizeof ((ClikaValue *[]){__VA_ARGS__}) / sizeof (ClikaValue *), 1)

/* Returns output 0. The others are those of its producer. */
ClikaValue *clika_build_node (ClikaBuilder *builder, const char *op_name, ClikaValue *const *inputs,
                              guint n_inputs, guint n_outputs);

/* These give an attribute to the producer of @value, and return @value. */
ClikaValue *clika_build_with_int (ClikaBuilder *builder, ClikaValue *value, const char *name,
                                  gint64 number);
ClikaValue *clika_build_with_ints (ClikaBuilder *builder, ClikaValue *value, const char *name,
                                   const gint64 *numbers, guint count);
ClikaValue *clika_build_with_float (ClikaBuilder *builder, ClikaValue *value, const char *name,
                                    float number);
ClikaValue *clika_build_with_string (ClikaValue *value, const char *name, const char *string);
/* All those of the replaced node. One that was given earlier takes precedence. */
ClikaValue *clika_build_with_own_attributes (ClikaBuilder *builder, ClikaValue *value);

/* clika_build() with the replaced node's attributes. */
#define clika_build_like(builder, op_name, ...) \
  clika_build_with_own_attributes (builder, clika_build (builder, op_name, __VA_ARGS__))

/* Makes @value the replaced node's output @index, if it has one. */
void clika_build_output (ClikaBuilder *builder, guint index, ClikaValue *value);

/* A constant of rank 0. */
ClikaValue *clika_build_scalar (ClikaBuilder *builder, ClikaType type, double number);
/* A constant of rank 1. */
ClikaValue *clika_build_floats (ClikaBuilder *builder, ClikaType type, const float *numbers,
                                gsize count);
/* Sizes as int64, of rank 0 and 1. They may be symbolic. */
ClikaValue *clika_build_dim (ClikaBuilder *builder, ClikaDim dim);
ClikaValue *clika_build_dims (ClikaBuilder *builder, const ClikaDim *dims, guint count);

ClikaValue *clika_build_fill (ClikaBuilder *builder, ClikaType type, double number,
                              const ClikaShape *shape);

ClikaValue *clika_build_cast (ClikaBuilder *builder, ClikaValue *value, ClikaType type);
ClikaValue *clika_build_reshape (ClikaBuilder *builder, ClikaValue *value, const ClikaShape *shape);
/* Keeps the first @n_kept axes, and gives the rest @count @sizes, of which one may be -1. */
ClikaValue *clika_build_reshape_last (ClikaBuilder *builder, ClikaValue *value, guint n_kept,
                                      const gint64 *sizes, guint count);
ClikaValue *clika_build_unsqueeze (ClikaBuilder *builder, ClikaValue *value, int axis);
ClikaValue *clika_build_concat (ClikaBuilder *builder, ClikaValue *first, ClikaValue *second,
                                int axis);
/* Positions @start to @end - 1 along @axis. */
ClikaValue *clika_build_slice (ClikaBuilder *builder, ClikaValue *value, int axis, ClikaDim start,
                               ClikaDim end);
/* @order has a digit for each axis of the result, which names that of @value: "0213". */
ClikaValue *clika_build_transpose (ClikaBuilder *builder, ClikaValue *value, const char *order);
/* With the last two of its @rank axes exchanged. */
ClikaValue *clika_build_swap (ClikaBuilder *builder, ClikaValue *value, guint rank);
/* A vector as [length, 1, ...], of @rank axes. */
ClikaValue *clika_build_column (ClikaBuilder *builder, ClikaValue *vector, guint rank);
/* A binary operator whose second operand is @number, as @type. */
ClikaValue *clika_build_by (ClikaBuilder *builder, const char *op_name, ClikaValue *value,
                            ClikaType type, double number);

typedef struct {
  ClikaValue *mean, *centred, *variance; /* the second is the value less its mean */
} ClikaMoments;

/* The @axes stay, with size 1. */
ClikaValue *clika_build_reduce (ClikaBuilder *builder, const char *op_name, ClikaValue *value,
                                const ClikaDimList *axes);
ClikaMoments clika_build_moments (ClikaBuilder *builder, ClikaValue *value,
                                  const ClikaDimList *axes);
