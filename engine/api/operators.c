/* Handles on the table of operators, and boxed calls. */
#include "engine/api/dispatch.h"
#include "engine/api/queue.h"
#include "engine/devices/cpu/cpu.h"
#include "engine/devices/cuda/cuda.h"
#include "engine/operators/registered.h"
#include "engine/passes/passes.h"

static const ClikaDeviceClass *const classes[] = {
    [CLIKA_DISPATCH_REFERENCE] = &clika_reference_class,
    [CLIKA_DISPATCH_CPU] = &clika_cpu_class,
    [CLIKA_DISPATCH_CUDA] = &clika_cuda_class,
};

const ClikaOperator *
clika_operator_lookup (const char *name, GError **error)
{
  if (!CLIKA_GIVEN (name, error))
    return NULL;

  const ClikaOperator *op = clika_operator_find (name);
  if (op && !(op->tags & CLIKA_OPERATOR_INTERNAL))
    return op;
  (void) CLIKA_FAIL (error, NOT_FOUND, "there is no operator \"%s\"", name);
  return NULL;
}

ClikaOperatorSchema
clika_operator_get_schema (const ClikaOperator *op)
{
  return op ? (ClikaOperatorSchema){op->name, op->min_inputs, op->max_inputs, op->max_outputs,
                                    op->tags}
            : (ClikaOperatorSchema){0};
}

/* A kernel that names no operator decides by the node, so it is shown one with small images. */
static gboolean
takes_sample (const ClikaDeviceClass *klass, const ClikaOperator *op, ClikaType first,
              ClikaType others)
{
  g_autoptr (ClikaGraph) graph = clika_graph_new ();
  guint n_inputs = op->max_inputs == CLIKA_ANY_NUMBER ? MAX (op->min_inputs, 2) : op->min_inputs;
  ClikaNode *node =
      clika_graph_add_node (graph, NULL, "sample", op->name, CLIKA_NEWEST_OPSET, n_inputs, 1);

  node->op = op;
  for (guint i = 0; i < n_inputs; i++) {
    clika_node_set_input (node, i, clika_graph_add_value (graph, "input"));
    node->inputs[i]->type = i == 0 ? first : others;
    for (ClikaShape *shape = &node->inputs[i]->shape; shape->rank < 4;)
      shape->dims[shape->rank++] = clika_dim (2);
  }
  clika_node_set_output (node, 0, clika_graph_add_value (graph, "output"));
  if (g_str_equal (op->name, "Cast"))
    return takes_sample (klass, clika_operator_find ("CastLike"), first, others);
  return clika_node_infer (node, NULL) &&
         clika_device_find_kernel (&(ClikaDevice){.klass = klass}, node);
}

static gboolean
has_own_kernel (const ClikaDeviceClass *klass, const ClikaOperator *op)
{
  if (clika_registered_find (op->name))
    return klass == &clika_cpu_class && clika_registered_has_cpu_kernel (op);
  for (const ClikaKernel *const *table = klass->kernels; *table; table++)
    for (const ClikaKernel *kernel = *table; kernel->run; kernel++)
      if (g_strcmp0 (kernel->op, op->name) == 0)
        return TRUE;
  return op->infer && op->reference && !(op->tags & CLIKA_OPERATOR_DATA_SIZED) &&
         (takes_sample (klass, op, CLIKA_TYPE_FLOAT32, CLIKA_TYPE_FLOAT32) ||
          takes_sample (klass, op, CLIKA_TYPE_BOOL, CLIKA_TYPE_FLOAT32) ||
          takes_sample (klass, op, CLIKA_TYPE_BOOL, CLIKA_TYPE_BOOL));
}

ClikaKernelPresence
clika_operator_has_kernel (const ClikaOperator *op, ClikaDispatchKey key)
{
  if (!op || (guint) key >= G_N_ELEMENTS (classes) || !classes[key])
    return CLIKA_KERNEL_NONE;
  return key == CLIKA_DISPATCH_REFERENCE || has_own_kernel (classes[key], op)
             ? CLIKA_KERNEL_DIRECT
             : CLIKA_KERNEL_FALLBACK;
}

static GPtrArray *
list_operators (void)
{
  GPtrArray *all = g_ptr_array_new ();

  for (const ClikaOperatorFamily *family = clika_operator_families; family->heading; family++)
    for (const ClikaOperator *op = family->operators; op->name; op++)
      g_ptr_array_add (all, (gpointer) op);
  for (guint i = 0; clika_registered_get (i); i++)
    g_ptr_array_add (all, (gpointer) clika_registered_get (i));
  return all;
}

static void
append_limit (GString *text, const char *before, guint limit)
{
  if (limit == CLIKA_ANY_NUMBER)
    g_string_append_printf (text, "%sany", before);
  else
    g_string_append_printf (text, "%s%u", before, limit);
}

char *
clika_operators_dump (void)
{
  static const struct {
    ClikaOperatorTags tag;
    const char *name;
  } tags[] = {{CLIKA_OPERATOR_RESHAPES, "reshapes"},
              {CLIKA_OPERATOR_ELEMENTWISE, "elementwise"},
              {CLIKA_OPERATOR_DATA_SIZED, "data-sized"},
              {CLIKA_OPERATOR_OPTIONAL_OUTPUTS, "optional-outputs"},
              {CLIKA_OPERATOR_RANDOM, "random"}};
  g_autoptr (GPtrArray) all = list_operators ();
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < all->len; i++) {
    const ClikaOperator *op = all->pdata[i];

    if (op != clika_operator_lookup (op->name, NULL))
      continue;
    g_string_append_printf (text, "%s: inputs %u", op->name, op->min_inputs);
    append_limit (text, " to ", op->max_inputs);
    append_limit (text, ", outputs up to ", op->max_outputs);
    for (gsize t = 0; t < G_N_ELEMENTS (tags); t++)
      if (op->tags & tags[t].tag)
        g_string_append_printf (text, ", %s", tags[t].name);
    for (guint key = CLIKA_DISPATCH_REFERENCE; key < G_N_ELEMENTS (classes); key++)
      g_string_append_printf (
          text, "; %s %s", classes[key]->name,
          clika_operator_has_kernel (op, key) == CLIKA_KERNEL_DIRECT ? "direct" : "fallback");
    g_string_append_c (text, '\n');
  }
  return g_string_free (text, FALSE);
}

static const char *
find_flaw (const ClikaOperator *op)
{
  if (op != clika_operator_find_version (op->name, op->last_opset ? op->last_opset : G_MAXINT))
    return "is hidden by another of its name";
  /* The passes fill these in themselves. */
  if (op->tags & CLIKA_OPERATOR_INTERNAL)
    return NULL;
  if (op->min_inputs > op->max_inputs || op->max_outputs == 0)
    return "has a schema that no node can meet";
  if (!op->infer && !op->expand && !op->interpret)
    return "has no shape rule";
  return NULL;
}

gboolean
clika_operators_check (GError **error)
{
  g_autoptr (GPtrArray) all = list_operators ();

  for (guint i = 0; i < all->len; i++) {
    const ClikaOperator *op = all->pdata[i];

    if (find_flaw (op))
      return CLIKA_FAIL (error, INVALID_ARGUMENT, "operator %s %s", op->name, find_flaw (op));
  }
  for (guint key = CLIKA_DISPATCH_CPU; key < G_N_ELEMENTS (classes); key++)
    for (const ClikaKernel *const *table = classes[key]->kernels; *table; table++)
      for (const ClikaKernel *kernel = *table; kernel->run; kernel++)
        if (!kernel->input_rule ||
            (kernel->op ? !clika_operator_find (kernel->op) : !kernel->supports))
          return CLIKA_FAIL (error, INVALID_ARGUMENT,
                             "the kernel \"%s\" of %s has no operator, or no rule for its inputs",
                             kernel->label, classes[key]->name);
  return TRUE;
}

static ClikaDispatchKey
get_key (const ClikaContext *context)
{
  guint key = CLIKA_DISPATCH_REFERENCE;

  while (key < CLIKA_DISPATCH_CUDA && classes[key] != context->device->klass)
    key++;
  return key;
}

static ClikaContext *
choose_context (ClikaContext *context, ClikaDispatchKey key, GError **error)
{
  if (key == CLIKA_DISPATCH_AUTO || key == get_key (context))
    return clika_context_ref (context);

  const ClikaDevice *device = classes[key]->open (0, error);
  ClikaContext *other = device ? clika_context_copy (context) : NULL;
  if (other) {
    other->device = device;
    other->host = device->klass->accelerator ? clika_cpu_class.open (0, NULL) : device;
  }
  return other;
}

static gboolean
run_boxed (ClikaContext *given, gpointer data, ClikaTensor *const *inputs, ClikaTensor **outputs,
           GError **error)
{
  ClikaOperation operation = *(const ClikaOperation *) data;
  g_autoptr (ClikaContext) context = choose_context (given, operation.call.key, error);

  for (guint i = 0; context && i < operation.call.n_inputs; i++)
    if (inputs[i] && clika_tensor_get_element_type (inputs[i]) != CLIKA_TYPE_SEQUENCE &&
        !clika_context_check_operand (context, inputs[i], error))
      return FALSE;
  operation.call.inputs = inputs;
  return context && clika_dispatch (context, &operation, outputs, error);
}

/* An operation that owns its attributes, for a queue. */
typedef struct {
  ClikaOperation operation;
  GStringChunk *strings;
  ClikaArgument attributes[CLIKA_MAX_ARGUMENTS];
} Kept;

static void
kept_free (gpointer data)
{
  Kept *kept = data;

  for (guint i = 0; i < kept->operation.call.n_attributes; i++) {
    clika_tensor_unref (kept->attributes[i].tensor);
    g_free ((gpointer) kept->attributes[i].integers);
    g_free ((gpointer) kept->attributes[i].reals);
  }
  g_string_chunk_free (kept->strings);
  g_free (kept);
}

static gpointer
copy_list (gconstpointer list, gsize size)
{
  return list ? memcpy (g_malloc (size + 1), list, size) : NULL;
}

static Kept *
keep (const ClikaOperation *operation)
{
  Kept *kept = g_new (Kept, 1);

  kept->operation = *operation;
  kept->operation.call.attributes = kept->attributes;
  kept->strings = g_string_chunk_new (64);
  for (guint i = 0; i < operation->call.n_attributes; i++) {
    ClikaArgument *copy = &kept->attributes[i];

    *copy = operation->call.attributes[i];
    clika_tensor_ref (copy->tensor);
    copy->name = g_string_chunk_insert (kept->strings, copy->name);
    copy->string = copy->string ? g_string_chunk_insert (kept->strings, copy->string) : NULL;
    copy->integers = copy_list (copy->integers, copy->count * sizeof (gint64));
    copy->reals = copy_list (copy->reals, copy->count * sizeof (float));
  }
  return kept;
}

static gboolean
check_call (const ClikaBoxedCall *call, guint n_outputs, GError **error)
{
  if ((guint) call->key >= G_N_ELEMENTS (classes))
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "there is no such dispatch key");
  if (call->opset < 0 || call->opset > CLIKA_NEWEST_OPSET)
    return CLIKA_FAIL (error, UNSUPPORTED, "the newest opset is %d", CLIKA_NEWEST_OPSET);
  if (call->n_inputs > CLIKA_MAX_OPERANDS || n_outputs == 0 || n_outputs > CLIKA_MAX_OPERANDS ||
      call->n_attributes > CLIKA_MAX_ARGUMENTS)
    return CLIKA_FAIL (error, LIMIT_EXCEEDED,
                       "a call has up to %d inputs, 1 to %d outputs and up to %d attributes",
                       CLIKA_MAX_OPERANDS, CLIKA_MAX_OPERANDS, CLIKA_MAX_ARGUMENTS);
  for (guint i = 0; i < call->n_attributes; i++)
    if (!CLIKA_GIVEN (call->attributes, error) || !CLIKA_GIVEN (call->attributes[i].name, error))
      return FALSE;
  /* With the error set, NULL comes from a call that failed, and is no absent input. */
  for (guint i = 0; i < call->n_inputs; i++)
    if (!CLIKA_GIVEN (call->inputs, error) || (!call->inputs[i] && error && *error))
      return FALSE;
  return TRUE;
}

gboolean
clika_operator_call (ClikaContext *context, const ClikaOperator *op, const ClikaBoxedCall *call,
                     ClikaTensor **outputs, guint n_outputs, GError **error)
{
  if (!CLIKA_GIVEN (outputs, error))
    return FALSE;
  for (guint i = 0; i < n_outputs; i++)
    outputs[i] = NULL;
  if (!CLIKA_GIVEN (op, error) || !CLIKA_GIVEN (call, error) ||
      !check_call (call, n_outputs, error))
    return FALSE;

  ClikaOperation operation = {call->opset ? clika_operator_find_version (op->name, call->opset)
                                          : op,
                              *call, n_outputs, NULL};
  operation.call.opset = call->opset ? call->opset : CLIKA_NEWEST_OPSET;
  if (!clika_is_queue (context))
    return run_boxed (context ? context : clika_context_get_default (), &operation, call->inputs,
                      outputs, error);
  clika_queue_push (context,
                    &(ClikaWork){run_boxed, keep (&operation), kept_free, call->inputs,
                                 call->n_inputs, n_outputs},
                    outputs);
  return TRUE;
}

gboolean
clika_operator_redispatch (ClikaContext *context, const ClikaOperator *op,
                           const ClikaBoxedCall *call, ClikaTensor **outputs, guint n_outputs,
                           GError **error)
{
  ClikaBoxedCall lower = call ? *call : (ClikaBoxedCall){0};
  ClikaDispatchKey key =
      lower.key ? lower.key : get_key (context ? context : clika_context_get_default ());

  /* Nothing comes before the reference, and a key out of range is refused. */
  lower.key = key > CLIKA_DISPATCH_REFERENCE && key < G_N_ELEMENTS (classes)
                  ? key - 1
                  : G_N_ELEMENTS (classes);
  return clika_operator_call (context, op, call ? &lower : NULL, outputs, n_outputs, error);
}
