/* Layers. A linear one is a small program, so the passes pack its weights and fuse its bias and
 * activation as they do in a model. */
#include "engine/api/dispatch.h"
#include "engine/api/eager.h"
#include "engine/api/queue.h"
#include "engine/api/run.h"

/* It is linear if it has a program, and sequential if it has layers. */
struct ClikaModule {
  ClikaProgram *program;
  GPtrArray *layers; /* none of which is sequential */
  ClikaUnary function;
};

/* Adds a node that applies @op to @value and, if there is one, to @constant, which it takes. */
static ClikaValue *
append (ClikaGraph *graph, const ClikaOperator *op, ClikaValue *value, ClikaTensor *constant)
{
  ClikaNode *node =
      clika_graph_add_node (graph, NULL, "linear", op->name, CLIKA_NEWEST_OPSET, 1, 1);

  node->op = op;
  clika_node_set_input (node, 0, value);
  if (constant)
    clika_node_set_input (node, 1, clika_graph_add_constant (graph, "weights", constant));
  clika_node_set_output (node, 0, clika_graph_add_value (graph, "result"));
  return node->outputs[0];
}

static gboolean
check_weights (const ClikaTensor *weights, const ClikaTensor *bias, GError **error)
{
  if (!clika_tensor_check (weights, error) || (bias && !clika_tensor_check (bias, error)))
    return FALSE;
  if (weights->type != CLIKA_TYPE_FLOAT32 || (bias && bias->type != CLIKA_TYPE_FLOAT32))
    return CLIKA_FAIL (error, TYPE_MISMATCH, "a linear layer's weights and bias are float32");
  return (weights->rank == 2 && (!bias || clika_tensor_has_shape (bias, 1, weights->shape))) ||
         CLIKA_FAIL (error, SHAPE_MISMATCH,
                     "a linear layer has weights of [outputs, inputs] and a bias of [outputs]");
}

ClikaModule *
clika_module_new_linear (ClikaTensor *weights, ClikaTensor *bias, ClikaUnary activation,
                         GError **error)
{
  static const ClikaPort port = {"x", CLIKA_TYPE_FLOAT32, .rank = -1};
  const ClikaOperator *function = clika_unary_get_operator (activation, error);

  if (!function || !check_weights (weights, bias, error))
    return NULL;

  g_autoptr (ClikaTensor) turned = clika_tensor_permute (weights, NULL, error);
  g_autoptr (ClikaTensor) matrix = clika_tensor_copy (turned, error);
  ClikaTensor *addend = matrix && bias ? clika_tensor_copy (bias, error) : NULL;
  if (!matrix || (bias && !addend))
    return NULL;

  ClikaGraph *graph = clika_graph_new ();
  ClikaValue *value = clika_graph_add_value (graph, port.name);
  value->type = port.type;
  g_ptr_array_add (graph->inputs, value);
  value = append (graph, clika_operator_find ("MatMul"), value, g_steal_pointer (&matrix));
  if (addend)
    value = append (graph, clika_operator_find ("Add"), value, addend);
  clika_graph_add_output (graph, append (graph, function, value, NULL));

  ClikaModule module = {.program = clika_program_new (graph, &port, error)};
  return module.program ? g_atomic_rc_box_dup (sizeof module, &module) : NULL;
}

ClikaModule *
clika_module_new_function (ClikaUnary function, GError **error)
{
  return clika_unary_get_operator (function, error)
             ? g_atomic_rc_box_dup (sizeof (ClikaModule), &(ClikaModule){.function = function})
             : NULL;
}

ClikaModule *
clika_module_new_sequential (ClikaModule *const *layers, guint n_layers, GError **error)
{
  g_autoptr (ClikaModule) module = g_atomic_rc_box_new0 (ClikaModule);

  module->layers = g_ptr_array_new_with_free_func ((GDestroyNotify) clika_module_unref);
  for (guint i = 0; i < n_layers; i++) {
    ClikaModule *layer = layers ? layers[i] : NULL;

    if (!CLIKA_GIVEN (layer, error))
      return NULL;
    for (guint j = 0; j < (layer->layers ? layer->layers->len : 1); j++)
      g_ptr_array_add (module->layers,
                       clika_module_ref (layer->layers ? layer->layers->pdata[j] : layer));
  }
  return g_steal_pointer (&module);
}

/* Takes @x. */
static ClikaTensor *
run_layer (ClikaContext *context, const ClikaModule *layer, ClikaTensor *x, GError **error)
{
  ClikaTensor *result = NULL;

  if (!layer->program)
    return clika_apply_take (context, layer->function, x, error);
  clika_program_call (layer->program, context, &x, &result, error);
  clika_tensor_unref (x);
  return result;
}

static gboolean
forward (ClikaContext *context, gpointer data, ClikaTensor *const *inputs, ClikaTensor **result,
         GError **error)
{
  const ClikaModule *module = data;
  const GPtrArray *layers = module->layers;

  if (!clika_context_check_operand (context, inputs[0], error))
    return FALSE;
  *result = clika_tensor_ref (inputs[0]);
  for (guint i = 0; *result && i < (layers ? layers->len : 1); i++)
    *result = run_layer (context, layers ? layers->pdata[i] : module, *result, error);
  return *result != NULL;
}

ClikaTensor *
clika_module_forward (ClikaContext *context, ClikaModule *module, ClikaTensor *x, GError **error)
{
  ClikaTensor *result = NULL;

  if (!CLIKA_GIVEN (module, error) || !CLIKA_GIVEN (x, error))
    return NULL;
  if (clika_is_queue (context))
    clika_queue_push (context,
                      &(ClikaWork){forward, clika_module_ref (module),
                                   (GDestroyNotify) clika_module_unref, &x, 1, 1},
                      &result);
  else
    forward (context ? context : clika_context_get_default (), module, &x, &result, error);
  return result;
}

ClikaModule *
clika_module_ref (ClikaModule *module)
{
  return module ? g_atomic_rc_box_acquire (module) : NULL;
}

static void
module_clear (gpointer data)
{
  ClikaModule *module = data;

  clika_program_free (module->program);
  g_clear_pointer (&module->layers, g_ptr_array_unref);
}

void
clika_module_unref (ClikaModule *module)
{
  if (module)
    g_atomic_rc_box_release_full (module, module_clear);
}
