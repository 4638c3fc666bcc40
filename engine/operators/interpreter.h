/* What ClikaOperator.interpret is called with, and what such operators share. A value here is a
 * tensor, a sequence, or NULL for an input that is absent or an optional that is empty. */
#pragma once

#include "engine/core/recycler.h"
#include "engine/operators/rule.h"

/* Of all bodies in one run together. */
#define CLIKA_MAX_TRIPS 10000000

struct ClikaInterpreter {
  const ClikaNode *node;
  const gint *cancelled; /* atomic */
  guint *n_trips;        /* of the whole run */
  guint n_inputs;        /* without what the bodies capture */
  ClikaTensor *const *inputs;
  ClikaTensor **outputs; /* start as NULL, and get references */
  /* Kept from run to run. There is one for each input and for each output. */
  ClikaRecycler *input_recyclers, *output_recyclers;

  /* Room for the inputs that a body declares and for its outputs. They start as NULL, and hold
   * references, which need not be dropped at the end. */
  ClikaTensor **arguments, **results;
  /* Takes the arguments, runs one of the node's bodies on them, and replaces the results. It
   * counts as a trip. */
  gboolean (*run_body) (ClikaInterpreter *interpreter, const ClikaGraph *body, GError **error);
};

static inline ClikaTensor *
clika_interpreter_input (const ClikaInterpreter *interpreter, guint index)
{
  return index < interpreter->n_inputs ? interpreter->inputs[index] : NULL;
}

/* Fails once the run is cancelled or past its limit. */
gboolean clika_interpreter_count_trip (ClikaInterpreter *interpreter, GError **error);

/* @role names the value in an error. */
gboolean clika_expect_tensor (const ClikaTensor *value, const char *role, GError **error);
gboolean clika_expect_sequence (const ClikaTensor *value, const char *role, GError **error);
/* Reads a tensor of one integer or bool. */
gboolean clika_expect_integer (const ClikaTensor *value, const char *role, gint64 *number,
                               GError **error);
/* Checks that @tensor has the type and shape of @place, and copies it there. */
gboolean clika_store_part (const ClikaView *place, const ClikaTensor *tensor, const char *role,
                           GError **error);

/* The graph in attribute @name, which must have these numbers of inputs and outputs. */
const ClikaGraph *clika_rule_body (ClikaNode *node, const char *name, guint n_inputs,
                                   guint n_outputs, GError **error);

/* The type and shape that @body declares for an output, with 0 for an open size. A loop that never
 * runs has nothing else to go by. */
ClikaView clika_body_get_declared_output (const ClikaGraph *body, guint index);

/* Gives the shape of @view a new axis of @size. Its strides become meaningless. */
gboolean clika_view_insert_axis (ClikaView *view, guint axis, gint64 size, GError **error);

/* New references: to a dense copy of @view, and to a tensor of rank 0. */
ClikaTensor *clika_recycler_copy (ClikaRecycler *recycler, const ClikaView *view, GError **error);
ClikaTensor *clika_recycler_scalar (ClikaRecycler *recycler, ClikaType type, gint64 number,
                                    GError **error);
