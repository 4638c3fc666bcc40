/* Runs the shape rules of a model's first stage, and reads their expressions into a scope. */
#include "engine/api/expr.h"
#include "engine/core/error.h"
#include "engine/core/tensor.h"
#include "engine/graph/copy.h"
#include "engine/model/model.h"
#include "engine/model/request.h"
#include "engine/passes/passes.h"

typedef struct {
  ClikaScope *scope;
  const ClikaPlan *plan;
  /* For each of the plan's expressions: */
  const ClikaExpr **known;
  GPtrArray *places;
  const char *place; /* of those that are being made */
} Reading;

/* Gives the expressions since the last call their place, and moves on to @next, which may be NULL.
 */
static void
note_place (gpointer next, gpointer data)
{
  const ClikaNode *node = next;
  Reading *reading = data;
  g_autofree char *place =
      node ? g_strdup_printf ("node \"%s\" (%s)", node->name, node->op_name) : NULL;

  while (reading->places->len < clika_symbols_count_values (reading->plan->symbols))
    g_ptr_array_add (reading->places, (gpointer) reading->place);
  reading->place = place ? g_string_chunk_insert_const (reading->scope->strings, place) : NULL;
}

static const ClikaExpr *
to_expr (const Reading *reading, ClikaDim dim)
{
  return dim.expression ? reading->known[clika_dim_get_index (dim)]
                        : clika_expr_int (reading->scope, dim.hint);
}

/* Dimensions of one name are one symbol, unless the inputs give them different sizes. */
static const ClikaExpr *
add_symbol (ClikaScope *scope, const ClikaPort *port, const ClikaUnknown *unknown, gint64 value)
{
  const char *declared = unknown->is_element ? NULL : port->symbols[unknown->position];
  const ClikaExpr *namesake = declared ? g_hash_table_lookup (scope->symbols, declared) : NULL;
  g_autofree char *made = g_strdup_printf ("%s%s[%u]", port->name,
                                           unknown->is_element ? "" : ".shape", unknown->position);

  if (namesake && clika_expr_guard_int (namesake, NULL) != value)
    declared = NULL;
  return clika_scope_set_int (scope, declared ? declared : made, value);
}

static void
read_expressions (const Reading *reading, const ClikaPort *ports, const gint64 *values)
{
  static const ClikaExprOperation operations[] = {
      [CLIKA_DIM_ADD] = CLIKA_EXPR_ADD,      [CLIKA_DIM_SUB] = CLIKA_EXPR_SUBTRACT,
      [CLIKA_DIM_MUL] = CLIKA_EXPR_MULTIPLY, [CLIKA_DIM_FLOOR_DIV] = CLIKA_EXPR_FLOOR_DIVIDE,
      [CLIKA_DIM_MIN] = CLIKA_EXPR_MIN,      [CLIKA_DIM_MAX] = CLIKA_EXPR_MAX,
      [CLIKA_DIM_EQUAL] = CLIKA_EXPR_EQUAL,  [CLIKA_DIM_LESS] = CLIKA_EXPR_LESS,
  };
  const ClikaPlan *plan = reading->plan;

  for (guint i = 0; i < plan->unknowns->len; i++) {
    const ClikaUnknown *unknown = &g_array_index (plan->unknowns, ClikaUnknown, i);

    reading->known[unknown->index] =
        add_symbol (reading->scope, &ports[unknown->slot], unknown, values[unknown->index]);
  }
  for (guint i = 0; i < clika_symbols_count_values (plan->symbols); i++) {
    ClikaDim a, b;
    ClikaDimOperation operation = clika_symbols_get (plan->symbols, i, &a, &b);

    if (operation != CLIKA_DIM_SYMBOL)
      reading->known[i] =
          clika_expr_combine (to_expr (reading, a), operations[operation], to_expr (reading, b));
    if (operation == CLIKA_DIM_EQUAL || operation == CLIKA_DIM_LESS)
      clika_expr_guard_bool (reading->known[i], reading->places->pdata[i]);
  }
}

static void
add_shape (const Reading *reading, const char *name, const ClikaValue *value)
{
  const ClikaExpr **sizes = g_new0 (const ClikaExpr *, value->shape.rank + 1);

  for (guint axis = 0; axis < value->shape.rank; axis++)
    sizes[axis] = to_expr (reading, value->shape.dims[axis]);
  g_hash_table_insert (reading->scope->shapes, g_strdup (name), sizes);
}

static void
add_outputs (const Reading *reading, const ClikaModel *model, const ClikaStage *stage)
{
  const GArray *registers = clika_model_get_program (model)->outputs;

  for (guint slot = 0; slot < registers->len; slot++)
    for (guint i = 0; i < stage->outputs->len; i++) {
      const ClikaValue *value = reading->plan->graph->outputs->pdata[i];

      if (g_array_index (stage->outputs, guint, i) == g_array_index (registers, guint, slot) &&
          !value->open_axis)
        add_shape (reading, clika_model_get_output (model, slot)->name, value);
    }
}

static ClikaStage *
get_first_stage (const ClikaRequest *request, GError **error)
{
  if (!CLIKA_GIVEN (request, error) || !clika_model_check_support (request->model, error))
    return NULL;

  const ClikaProgram *program = clika_model_get_program (request->model);
  for (guint slot = 0; slot < program->n_inputs; slot++) {
    const ClikaPort *port = clika_model_get_input (request->model, slot);

    if (port->is_sequence || port->is_optional || !request->inputs[slot] ||
        request->feeds[slot].picture.channels > 0) {
      (void) CLIKA_FAIL (error, INVALID_ARGUMENT, "input \"%s\" must be given, as a plain tensor",
                         port->name);
      return NULL;
    }
  }

  ClikaStage *stage = program->stages->len > 0 ? program->stages->pdata[0] : NULL;
  if (stage && !stage->node && stage->inputs->len == program->n_inputs)
    return stage;
  (void) CLIKA_FAIL (error, UNSUPPORTED, "only a run reveals this model's shapes");
  return NULL;
}

ClikaScope *
clika_scope_new_for_request (ClikaRequest *request, GError **error)
{
  ClikaStage *stage = get_first_stage (request, error);
  ClikaLoading loading;

  if (!stage)
    return NULL;

  const ClikaPort *ports = (const ClikaPort *) stage->ports->data;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stage->lock);
  g_autoptr (ClikaPlan) plan =
      clika_plan_new (clika_model_get_context (request->model), clika_graph_copy (stage->graph));
  g_autoptr (ClikaScope) scope = clika_scope_new ();
  g_autoptr (GPtrArray) places = g_ptr_array_new ();
  Reading reading = {scope, plan, .places = places, .place = "the model's inputs"};
  clika_loading_begin (&loading);

  gboolean inferred =
      clika_plan_connect_feeds (plan, ports, request->feeds, request->inputs, error) &&
      clika_pass_infer_shapes_watched (plan->graph, note_place, &reading, error);
  if (!clika_loading_end (&loading, error) || !inferred)
    return NULL;

  g_autoptr (GArray) values = g_array_new (FALSE, TRUE, sizeof (gint64));
  clika_plan_serves (plan, request->feeds, request->inputs, values);

  g_autofree const ClikaExpr **known = g_new0 (const ClikaExpr *, values->len);
  reading.known = known;
  note_place (NULL, &reading);
  read_expressions (&reading, ports, (const gint64 *) values->data);
  for (guint slot = 0; slot < stage->inputs->len; slot++)
    add_shape (&reading, ports[slot].name, plan->graph->inputs->pdata[slot]);
  add_outputs (&reading, request->model, stage);
  return g_steal_pointer (&scope);
}

const ClikaExpr *const *
clika_scope_get_shape (const ClikaScope *scope, const char *name, GError **error)
{
  if (!CLIKA_GIVEN (scope, error) || !CLIKA_GIVEN (name, error))
    return NULL;

  const ClikaExpr *const *sizes = g_hash_table_lookup (scope->shapes, name);
  if (!sizes)
    (void) CLIKA_FAIL (error, NOT_FOUND,
                       "\"%s\" is no input or output, or only a run reveals its shape", name);
  return sizes;
}
