/* Gives every value its type and shape, and drops the nodes whose results that already reveals. */
#include "engine/core/element.h"
#include "engine/core/error.h"
#include "engine/core/tensor.h"
#include "engine/operators/builder.h"
#include "engine/operators/match.h"
#include "engine/operators/operator.h"
#include "engine/passes/passes.h"

gboolean
clika_node_blame (const ClikaNode *node, GError **error)
{
  g_prefix_error (error, "node \"%s\" (%s): ", node->name, node->op_name);
  return FALSE;
}

static gboolean
check_operands (const ClikaNode *node, GError **error)
{
  const ClikaOperator *op = node->op;

  if (node->n_inputs > op->max_inputs)
    return CLIKA_FAIL (error, INVALID_MODEL, "it has %u inputs, and takes at most %u",
                       node->n_inputs, op->max_inputs);
  for (guint i = 0; i < op->min_inputs; i++)
    if (!clika_node_input (node, i))
      return CLIKA_FAIL (error, INVALID_MODEL, "input %u is missing", i);
  if (node->n_outputs > op->max_outputs && !(op->tags & CLIKA_OPERATOR_DATA_SIZED))
    return CLIKA_FAIL (error, INVALID_MODEL, "it has %u outputs, and gives at most %u",
                       node->n_outputs, op->max_outputs);
  if (node->n_outputs == 0 || (!node->outputs[0] && !op->interpret))
    return CLIKA_FAIL (error, INVALID_MODEL, "output 0 is missing");
  return TRUE;
}

/* The guards that this records keep other inputs from bringing a size that it would refuse. */
static gboolean
check_size (const ClikaValue *value, GError **error)
{
  ClikaDim bytes = clika_dim ((gint64) clika_type_size (value->type));

  if (bytes.hint == 0)
    return CLIKA_FAIL (error, UNSUPPORTED, "\"%s\" has an unsupported element type", value->name);
  for (guint axis = 0; axis < value->shape.rank; axis++) {
    if (clika_dim_less (value->shape.dims[axis], clika_dim (0)))
      return CLIKA_FAIL (error, SHAPE_MISMATCH,
                         "axis %u of \"%s\" gets a size that is negative or overflows", axis,
                         value->name);
    bytes = clika_dim_mul (bytes, clika_dim_max (value->shape.dims[axis], clika_dim (1)));
  }
  if (clika_dim_less (bytes, clika_dim (0)) ||
      clika_dim_less (clika_dim (CLIKA_MAX_VALUE_BYTES), bytes)) {
    g_autofree char *shape = clika_shape_format (&value->shape);
    return CLIKA_FAIL (error, LIMIT_EXCEEDED, "\"%s\" has the shape %s, which is over 1 TiB",
                       value->name, shape);
  }
  return TRUE;
}

/* Returns @checked, unless the node's rule asked for an attribute as the wrong kind. */
static gboolean
check_attributes (const ClikaNode *node, gboolean checked, GError **error)
{
  if (!node->bad_attribute)
    return checked;
  g_clear_error (error);
  return CLIKA_FAIL (error, INVALID_MODEL, "attribute \"%s\" has the wrong type",
                     node->bad_attribute);
}

gboolean
clika_node_read_params (ClikaNode *node, GError **error)
{
  if (!check_operands (node, error))
    return FALSE;

  g_free (node->params);
  node->params = g_malloc0 (node->op->params_size);
  return !node->op->infer || check_attributes (node, node->op->infer (node, error), error);
}

gboolean
clika_node_infer (ClikaNode *node, GError **error)
{
  gboolean inferred = clika_node_read_params (node, error);

  for (guint i = 0; inferred && i < node->n_outputs; i++)
    inferred = !node->outputs[i] || check_size (node->outputs[i], error);
  return inferred;
}

static gboolean
any_is_symbolic (const ClikaDim *dims, gint64 count)
{
  for (gint64 i = 0; i < count; i++)
    if (dims[i].expression)
      return TRUE;
  return FALSE;
}

static gint64
count_elements (const ClikaValue *value)
{
  return clika_shape_product (&value->shape, 0, value->shape.rank).hint;
}

/* Turns the result of shape arithmetic into a constant, with guards where it is symbolic. */
static gboolean
fix_elements (ClikaValue *value, GError **error)
{
  gint64 shape[CLIKA_MAX_RANK];

  if (!value->dims || value->constant)
    return TRUE;
  for (guint axis = 0; axis < value->shape.rank; axis++)
    shape[axis] = clika_dim_fix (value->shape.dims[axis]);
  ClikaTensor *tensor = clika_tensor_new (value->type, value->shape.rank, shape, error);
  if (!tensor)
    return FALSE;
  for (gint64 i = 0; i < clika_tensor_get_count (tensor); i++)
    clika_element_set_int (value->type, clika_tensor_get_data (tensor), i,
                           clika_dim_fix (value->dims[i]));
  clika_value_set_constant (value, tensor);
  return TRUE;
}

static gboolean
seems_constant (const ClikaValue *value)
{
  for (gint64 i = 0, count = count_elements (value); i < count; i++)
    if (!clika_dim_seems_constant (value->dims[i]))
      return FALSE;
  return TRUE;
}

/* Gives the result of shape arithmetic elements that a kernel can read before @next. Unless they
 * @must_be_constant, a node writes them on each run, so that the plan serves other sizes too. */
static gboolean
provide_elements (ClikaGraph *graph, ClikaNode *next, ClikaValue *value, gboolean must_be_constant,
                  GError **error)
{
  if (!value->dims || value->constant)
    return TRUE;
  if (must_be_constant || seems_constant (value)) {
    if (value->producer)
      clika_graph_remove_node (graph, value->producer);
    return fix_elements (value, error);
  }
  if (!value->producer) {
    ClikaNode *node =
        clika_graph_add_node (graph, next, value->name, "clika.Sizes", G_MAXINT, 0, 1);

    node->op = clika_operator_find (node->op_name);
    node->params = g_memdup2 (value->dims, count_elements (value) * sizeof (ClikaDim));
    clika_node_set_output (node, 0, value);
  }
  return TRUE;
}

static gboolean
provide_inputs (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  gboolean must_fold = clika_node_decides_shape (node);

  for (guint i = 0; i < node->n_inputs; i++)
    if (node->inputs[i] && (must_fold || clika_node_reads (node, i)) &&
        !provide_elements (graph, node, node->inputs[i], must_fold, error))
      return FALSE;
  return TRUE;
}

/* Takes the outputs whose elements are known off the node, and counts the others. */
static gboolean
detach_known_outputs (ClikaNode *node, guint *n_left, GError **error)
{
  *n_left = 0;
  for (guint i = 0; i < node->n_outputs; i++) {
    ClikaValue *output = node->outputs[i];
    if (output && output->dims && !any_is_symbolic (output->dims, count_elements (output)) &&
        !fix_elements (output, error))
      return FALSE;
    if (output && clika_value_is_known (output))
      clika_node_set_output (node, i, NULL);
    *n_left += node->outputs[i] != NULL;
  }
  return TRUE;
}

static gboolean
can_fold (const ClikaNode *node)
{
  for (guint i = 0; i < node->n_inputs; i++)
    if (node->inputs[i] && !node->inputs[i]->constant)
      return FALSE;
  return !(node->op->tags & CLIKA_OPERATOR_RANDOM) && !clika_node_holds_int8_weights (node) &&
         !clika_node_transposes_tied_weights (node);
}

/* A chain of folded nodes holds only its latest result. */
static void
drop_node (ClikaGraph *graph, ClikaNode *node)
{
  for (guint i = 0; i < node->n_inputs; i++) {
    ClikaValue *input = node->inputs[i];
    clika_node_set_input (node, i, NULL);
    if (input && input->uses->len == 0 && !input->is_output)
      g_clear_pointer (&input->constant, clika_tensor_unref);
  }
  clika_graph_remove_node (graph, node);
}

static gboolean
visit (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  guint n_left;

  if ((node->op->tags & CLIKA_OPERATOR_OPTIONAL_OUTPUTS) && node->n_outputs && !node->outputs[0])
    clika_node_set_output (node, 0, clika_graph_add_value (graph, node->name));
  if (!clika_node_infer (node, error))
    return FALSE;
  for (guint i = 0; node->op->view && i < node->n_outputs; i++)
    clika_rule_view_dims (node, i);
  if (!detach_known_outputs (node, &n_left, error))
    return FALSE;
  if (n_left > 0) {
    if (!provide_inputs (graph, node, error))
      return FALSE;
    if (!can_fold (node))
      return TRUE;
    if (!clika_node_fold (node, error))
      return FALSE;
  }
  drop_node (graph, node);
  return TRUE;
}

/* From here on, anyone may ask for the elements of the node's constants. */
static gboolean
reserve_constants (const ClikaNode *node, GError **error)
{
  for (guint i = 0; i < node->n_inputs; i++)
    if (node->inputs[i] && node->inputs[i]->constant &&
        !clika_tensor_reserve (node->inputs[i]->constant, error))
      return FALSE;
  for (guint i = 0; i < node->attributes->len; i++) {
    ClikaTensor *tensor = g_array_index (node->attributes, ClikaAttribute, i).tensor;
    if (tensor && !clika_tensor_reserve (tensor, error))
      return FALSE;
  }
  return TRUE;
}

/* Replaces @node, and sets @next to the first of the nodes that take its place. */
static gboolean
expand (ClikaGraph *graph, ClikaNode *node, GList **next, GError **error)
{
  ClikaBuilder builder = clika_builder_start (graph, node);
  gboolean built = check_operands (node, error) &&
                   check_attributes (node, node->op->expand (&builder, node, error), error);

  if (builder.error) {
    g_clear_error (error);
    g_propagate_error (error, builder.error);
  }
  if (!built || builder.error)
    return FALSE;
  drop_node (graph, node);
  *next = builder.before ? builder.before->next : graph->nodes.head;
  return TRUE;
}

static gboolean
visit_range (ClikaGraph *graph, GList *first, const GList *end, GFunc watch, gpointer data,
             GError **error)
{
  for (GList *link = first, *next; link != end; link = next) {
    ClikaNode *node = link->data;

    next = link->next;
    if (watch)
      watch (node, data);
    if (!reserve_constants (node, error) ||
        !(clika_node_is_composite (node) ? expand (graph, node, &next, error)
                                         : visit (graph, node, error)))
      return clika_node_blame (node, error);
  }
  return TRUE;
}

gboolean
clika_builder_infer (ClikaBuilder *builder, GError **error)
{
  if (builder->error) {
    g_propagate_error (error, builder->error);
    return FALSE;
  }
  return visit_range (builder->graph,
                      builder->before ? builder->before->next : builder->graph->nodes.head,
                      &builder->node->link, NULL, NULL, error);
}

gboolean
clika_pass_infer_shapes (ClikaGraph *graph, GError **error)
{
  return clika_pass_infer_shapes_watched (graph, NULL, NULL, error);
}

gboolean
clika_pass_infer_shapes_watched (ClikaGraph *graph, GFunc watch, gpointer data, GError **error)
{
  for (guint i = 0; i < graph->inputs->len; i++)
    if (!check_size (graph->inputs->pdata[i], error))
      return FALSE;

  if (!visit_range (graph, graph->nodes.head, NULL, watch, data, error))
    return FALSE;

  for (guint i = 0; i < graph->outputs->len; i++) {
    ClikaValue *output = graph->outputs->pdata[i];

    if (!provide_elements (graph, NULL, output, FALSE, error) ||
        (output->constant && !clika_tensor_reserve (output->constant, error)))
      return FALSE;
  }
  return TRUE;
}
