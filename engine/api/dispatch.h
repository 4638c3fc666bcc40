/* Running one operator on tensors. Where its kernel can work on them as they are, it is called
 * directly. Anything else becomes a program of one node. */
#pragma once

#include "engine/api/strided.h"
#include "engine/devices/context.h"
#include "engine/operators/operator.h"

typedef struct {
  const ClikaOperator *op;
  ClikaBoxedCall call; /* with an opset, and with inputs that are ready */
  guint n_outputs;
  ClikaTensor *spare; /* an input that may be overwritten if only the caller holds it, or NULL */
} ClikaOperation;

/* An operator that is looked up once. */
typedef struct {
  const char *name;
  _Atomic (const ClikaOperator *) op;
} ClikaNamedOperator;

static inline const ClikaOperator *
clika_named_get (ClikaNamedOperator *named)
{
  const ClikaOperator *op = named->op;

  if (!op)
    named->op = op = clika_operator_find (named->name);
  return op;
}

/* The CPU, in float32. */
ClikaContext *clika_context_get_default (void);

/* @context is not a queue. @outputs start as NULL, and stay so on failure. */
gboolean clika_dispatch (ClikaContext *context, const ClikaOperation *operation,
                         ClikaTensor **outputs, GError **error);

/* The same for one or two inputs of one type, and one output. Operators compute float16 and
 * bfloat16 in float32, and this gives them their type back. */
gboolean clika_dispatch_widened (ClikaContext *context, const ClikaOperation *operation,
                                 ClikaTensor **output, GError **error);

/* A new dense tensor of @type, on the device of @tensor, which has been checked. */
ClikaTensor *clika_tensor_convert_in (ClikaContext *context, ClikaTensor *tensor, ClikaType type,
                                      GError **error);

/* Returns FALSE with no error for an operation that needs a plan. */
gboolean clika_dispatch_directly (ClikaContext *context, const ClikaOperation *operation,
                                  ClikaTensor **outputs, GError **error);

/* A graph of the one node, whose inputs are those that are present. They have no shapes yet. */
ClikaGraph *clika_operation_to_graph (const ClikaOperation *operation, GError **error);

/* Waits for @tensor, and checks that it is in system memory or on the context's device. */
gboolean clika_context_check_operand (const ClikaContext *context, const ClikaTensor *tensor,
                                      GError **error);

/* Dense, and not initialised. */
ClikaTensor *clika_tensor_new_on_accelerator (const ClikaDevice *device, ClikaType type, guint rank,
                                              const gint64 *shape, GError **error);
/* clika_tensor_copy() from an allocator, which may be NULL. */
ClikaTensor *clika_tensor_copy_in (ClikaAllocator *allocator, ClikaTensor *tensor, GError **error);

/* A tensor of rank 0 on the stack. */
typedef struct {
  ClikaTensor tensor;
  guint64 element;
} ClikaScalar;

gboolean clika_scalar_init (ClikaScalar *scalar, ClikaType type, double number, GError **error);
