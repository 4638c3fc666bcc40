#include "engine/operators/registered.h"

#include "engine/core/tensor-parts.h"
#include "engine/operators/rule.h"

typedef struct {
  ClikaOperator op; /* its variant is the definition */
  ClikaOperatorDefinition definition;
} Registered;

/* The attributes point into the node. */
typedef struct {
  const ClikaOperatorDefinition *definition;
  int opset;
  guint n_attributes;
  ClikaArgument attributes[CLIKA_MAX_ARGUMENTS];
} Params;

G_LOCK_DEFINE_STATIC (registry);
static GQueue registry;

static ClikaArgument
to_argument (const ClikaAttribute *attribute)
{
  static const gint64 nothing;
  gconstpointer data = attribute->tensor ? clika_tensor_get_data (attribute->tensor) : &nothing;
  ClikaArgument argument = {attribute->name, .string = attribute->string,
                            .count = clika_tensor_get_count (attribute->tensor)};

  if (attribute->kind == CLIKA_ATTRIBUTE_TENSOR)
    argument.tensor = attribute->tensor;
  if (attribute->kind == CLIKA_ATTRIBUTE_INTS)
    argument.integers = data;
  if (attribute->kind == CLIKA_ATTRIBUTE_FLOATS)
    argument.reals = data;
  if (attribute->kind == CLIKA_ATTRIBUTE_INT)
    argument.integer = *(const gint64 *) data;
  argument.is_real = attribute->kind == CLIKA_ATTRIBUTE_FLOAT;
  if (argument.is_real)
    argument.real = *(const float *) data;
  return argument;
}

/* Returns FALSE, with an error even if the application's function set no @cause. */
static gboolean
pass_on (GError *cause, GError **error)
{
  if (!cause)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "the application's operator failed");
  g_propagate_error (error, cause);
  return FALSE;
}

static gboolean
broadcast_outputs (ClikaNode *node, GError **error)
{
  if (!clika_rule_set_broadcast_output (node, node->inputs[0]->type, error))
    return FALSE;
  for (guint i = 1; i < node->n_outputs; i++)
    clika_rule_set_output (node, i, node->outputs[0]->type, &node->outputs[0]->shape);
  return TRUE;
}

/* The application's rule sees numbers, so the plan is tied to them. */
static gboolean
ask_for_outputs (ClikaNode *node, const Params *params, GError **error)
{
  ClikaTensorInfo inputs[CLIKA_MAX_OPERANDS] = {0}, outputs[CLIKA_MAX_OPERANDS] = {0};
  ClikaBoxedCall call = {NULL, node->n_inputs, params->attributes, params->n_attributes,
                         .opset = params->opset};
  GError *cause = NULL;

  for (guint i = 0; i < node->n_inputs; i++) {
    if (!node->inputs[i])
      continue;
    inputs[i] = (ClikaTensorInfo){node->inputs[i]->type, .rank = node->inputs[i]->shape.rank};
    for (guint axis = 0; axis < inputs[i].rank; axis++)
      inputs[i].shape[axis] = clika_dim_fix (node->inputs[i]->shape.dims[axis]);
  }
  if (!params->definition->infer (&call, inputs, outputs, params->definition->user_data, &cause))
    return pass_on (cause, error);

  for (guint i = 0; i < node->n_outputs; i++) {
    ClikaShape shape = {.rank = outputs[i].rank};

    if (!clika_rule_check_result_rank (shape.rank, error))
      return FALSE;
    for (guint axis = 0; axis < shape.rank; axis++)
      shape.dims[axis] = clika_dim (outputs[i].shape[axis]);
    clika_rule_set_output (node, i, outputs[i].type, &shape);
  }
  return TRUE;
}

static gboolean
infer (ClikaNode *node, GError **error)
{
  Params *params = node->params;

  if (node->attributes->len > CLIKA_MAX_ARGUMENTS)
    return CLIKA_FAIL (error, LIMIT_EXCEEDED, "it has over %d attributes", CLIKA_MAX_ARGUMENTS);
  params->definition = node->op->variant;
  params->opset = node->opset;
  params->n_attributes = node->attributes->len;
  for (guint i = 0; i < params->n_attributes; i++) {
    const ClikaAttribute *attribute = &g_array_index (node->attributes, ClikaAttribute, i);

    if (!attribute->tensor && !attribute->string)
      return CLIKA_FAIL (error, UNSUPPORTED, "attribute \"%s\" is not numbers, text or a tensor",
                         attribute->name);
    params->attributes[i] = to_argument (attribute);
  }
  return params->definition->infer ? ask_for_outputs (node, params, error)
                                   : broadcast_outputs (node, error);
}

/* The tensors are on the stack, so that a run allocates nothing. */
static void
lend (const ClikaView *views, guint count, ClikaTensor *tensors, ClikaTensor **lent)
{
  for (guint i = 0; i < count; i++) {
    clika_tensor_init (&tensors[i], views[i].type, views[i].rank, views[i].shape);
    tensors[i].data = views[i].data;
    lent[i] = views[i].type ? &tensors[i] : NULL;
  }
}

static gboolean
run (const ClikaCall *call, ClikaDispatchKey key, GError **error)
{
  const Params *params = call->params;
  const ClikaOperatorDefinition *definition = params->definition;
  ClikaKernelFunc kernel = key == CLIKA_DISPATCH_CPU ? definition->cpu : definition->reference;
  ClikaTensor tensors[2][CLIKA_MAX_OPERANDS];
  ClikaTensor *inputs[CLIKA_MAX_OPERANDS] = {0}, *outputs[CLIKA_MAX_OPERANDS] = {0};
  ClikaBoxedCall boxed = {inputs, call->n_inputs, params->attributes, params->n_attributes,
                          key,    params->opset};
  GError *cause = NULL;

  lend (call->inputs, call->n_inputs, tensors[0], inputs);
  lend (call->outputs, call->n_outputs, tensors[1], outputs);
  return kernel (&boxed, outputs, definition->user_data, &cause) || pass_on (cause, error);
}

static gboolean
run_reference (const ClikaCall *call, GError **error)
{
  return run (call, CLIKA_DISPATCH_REFERENCE, error);
}

gboolean
clika_registered_run_on_cpu (const ClikaCall *call, GError **error)
{
  return run (call, CLIKA_DISPATCH_CPU, error);
}

gboolean
clika_registered_has_cpu_kernel (const ClikaOperator *op)
{
  return op->infer == infer && ((const ClikaOperatorDefinition *) op->variant)->cpu;
}

const ClikaOperator *
clika_registered_get (guint index)
{
  G_LOCK (registry);
  const ClikaOperator *op = g_queue_peek_nth (&registry, index);
  G_UNLOCK (registry);
  return op;
}

guint
clika_registered_count (void)
{
  G_LOCK (registry);
  guint count = registry.length;
  G_UNLOCK (registry);
  return count;
}

static int
compare_name (gconstpointer op, gconstpointer name)
{
  return strcmp (((const ClikaOperator *) op)->name, name);
}

const ClikaOperator *
clika_registered_find (const char *name)
{
  G_LOCK (registry);
  const GList *link = g_queue_find_custom (&registry, name, compare_name);
  G_UNLOCK (registry);
  return link ? link->data : NULL;
}

static gboolean
check_definition (const ClikaOperatorDefinition *definition, GError **error)
{
  const ClikaOperatorSchema *schema = &definition->schema;

  if (!schema->name ||
      !g_regex_match_simple ("^(?!clika\\.|ai\\.onnx\\.\\w+$)[a-z][\\w.-]*\\.\\w+$", schema->name,
                             G_REGEX_RAW, 0))
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "an operator needs a name with a domain of its own: \"com.example.Name\"");
  if (schema->min_inputs > schema->max_inputs || schema->max_inputs > CLIKA_MAX_OPERANDS ||
      schema->max_outputs == 0 || schema->max_outputs > CLIKA_MAX_OPERANDS)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "%s must have 0 to %d inputs and 1 to %d outputs",
                       schema->name, CLIKA_MAX_OPERANDS, CLIKA_MAX_OPERANDS);
  if (schema->tags & ~CLIKA_OPERATOR_RANDOM)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "%s may have no tag but CLIKA_OPERATOR_RANDOM",
                       schema->name);
  if (!definition->reference || (!definition->infer && schema->min_inputs == 0))
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "%s needs a reference kernel, and a shape rule or an input", schema->name);
  return !clika_operator_find (schema->name) ||
         CLIKA_FAIL (error, INVALID_ARGUMENT, "there is an operator %s already", schema->name);
}

const ClikaOperator *
clika_operator_register (const ClikaOperatorDefinition *definition, GError **error)
{
  static GMutex registering;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&registering);

  if (!CLIKA_GIVEN (definition, error) || !check_definition (definition, error))
    return NULL;

  const ClikaOperatorSchema *schema = &definition->schema;
  Registered *registered = g_new (Registered, 1);
  *registered = (Registered){{CLIKA_SCHEMA (g_strdup (schema->name), schema->min_inputs,
                                            schema->max_inputs, schema->max_outputs),
                              .tags = schema->tags, .params_size = sizeof (Params), .infer = infer,
                              .reference = run_reference, .variant = &registered->definition},
                             *definition};
  G_LOCK (registry);
  g_queue_push_tail (&registry, registered);
  G_UNLOCK (registry);
  return &registered->op;
}
