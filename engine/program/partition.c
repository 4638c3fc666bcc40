/* Cuts a graph into stages.
 *
 * A new stage opens after each size that depends on data, for each computed value that a shape rule
 * needs, and around each interpreted node. Every other node joins the earliest stage that it can.
 * So what is static stays together, and each stage meets few sizes that change: a detector with a
 * NonZero for each of 80 classes gets 80 small stages, not one with a plan for each combination. */
#include "engine/core/error.h"
#include "engine/core/tensor.h"
#include "engine/graph/attribute.h"
#include "engine/graph/copy.h"
#include "engine/operators/operator.h"
#include "engine/passes/passes.h"
#include "engine/program/origin.h"
#include "engine/program/program.h"

/* A constant that takes no more nodes than this is computed by each stage that uses it, so that the
 * stage can pack it. A longer one is passed along as data. */
#define MAX_REPEATED_NODES 64
#define NO_STAGE G_MAXUINT

typedef struct {
  ClikaOrigin origin;
  guint cost;      /* of a constant: the nodes that make it */
  guint stage;     /* that makes it; NO_STAGE for an input or a constant */
  guint readable;  /* the first stage that can read it */
  guint revealed;  /* the stage that was opened for its elements, or 0 */
  guint reg;       /* the register that it is passed in, once it has one */
  guint converted; /* for a model's input: the one that holds it as the graph declares it */
} Place;

typedef struct {
  ClikaGraph *graph;
  const ClikaPort *ports; /* NULL for a body */
  Place *places;          /* by ClikaValue.index */
  ClikaProgram *program;  /* its stages are NULL until they get a node */
  GPtrArray *copies;      /* for each stage: the table for clika_graph_copy_node() */
} Partition;

static ClikaProgram *partition_graph (ClikaGraph *graph, const ClikaPort *ports, GError **error);

static Place *
get_place (const Partition *partition, const ClikaValue *value)
{
  return &partition->places[value->index];
}

static guint
add_register (Partition *partition, ClikaTensor *constant)
{
  g_ptr_array_add (partition->program->registers, constant);
  return partition->program->registers->len - 1;
}

static guint
open_stage (Partition *partition)
{
  g_ptr_array_add (partition->program->stages, NULL);
  g_ptr_array_add (partition->copies, g_hash_table_new (NULL, NULL));
  return partition->copies->len - 1;
}

static ClikaStage *
get_stage (const Partition *partition, guint index)
{
  gpointer *stage = &partition->program->stages->pdata[index];

  if (!*stage)
    *stage = clika_stage_new ();
  return *stage;
}

static ClikaValue *
copy_constant (ClikaGraph *graph, const ClikaValue *value, GHashTable *copies)
{
  const ClikaNode *producer = value->producer;

  if (producer && !g_hash_table_contains (copies, value)) {
    for (guint i = 0; i < producer->n_inputs; i++)
      if (producer->inputs[i])
        copy_constant (graph, producer->inputs[i], copies);
    clika_graph_copy_node (graph, NULL, producer, copies);
  }
  return clika_graph_copy_value (graph, value, copies);
}

static guint
add_output (Partition *partition, ClikaStage *stage, ClikaValue *copy)
{
  guint reg = add_register (partition, NULL);

  clika_graph_add_output (stage->graph, copy);
  g_array_append_val (stage->outputs, reg);
  return reg;
}

static ClikaValue *import_value (Partition *partition, guint index, const ClikaValue *value);

/* Makes a stage give the value, unless it has a register. */
static guint
export_value (Partition *partition, const ClikaValue *value)
{
  Place *place = get_place (partition, value);
  guint index = place->stage == NO_STAGE ? 0 : place->stage;

  if (place->reg == CLIKA_NO_REGISTER)
    place->reg = add_output (partition, get_stage (partition, index),
                             import_value (partition, index, value));
  return place->reg;
}

/* The copy of @value in stage @index, which becomes an input of that stage if need be. */
static ClikaValue *
import_value (Partition *partition, guint index, const ClikaValue *value)
{
  ClikaStage *stage = get_stage (partition, index);
  GHashTable *copies = partition->copies->pdata[index];

  if (get_place (partition, value)->origin == CLIKA_FROM_CONSTANTS)
    return copy_constant (stage->graph, value, copies);
  if (g_hash_table_contains (copies, value))
    return g_hash_table_lookup (copies, value);

  guint reg = export_value (partition, value);
  ClikaValue *copy = clika_graph_copy_value (stage->graph, value, copies);
  ClikaPort port = {.name = copy->name, .rank = -1};

  if (partition->ports && reg < partition->program->n_inputs && !partition->ports[reg].is_optional)
    port = partition->ports[reg];
  g_ptr_array_add (stage->graph->inputs, copy);
  g_array_append_val (stage->inputs, reg);
  g_array_append_val (stage->ports, port);
  return copy;
}

/* The register in which the interpreter, or the program's caller, finds @value. What a model is
 * given may be pictures or float16, which only a plan converts. */
static guint
export_whole (Partition *partition, const ClikaValue *value)
{
  Place *place = get_place (partition, value);

  if (!partition->ports || place->reg >= partition->program->n_inputs ||
      place->origin == CLIKA_FROM_INTERPRETER)
    return export_value (partition, value);
  if (place->converted == CLIKA_NO_REGISTER)
    place->converted =
        add_output (partition, get_stage (partition, 0), import_value (partition, 0, value));
  return place->converted;
}

/* The same, but a constant needs no stage. */
static guint
pass_whole (Partition *partition, const ClikaValue *value)
{
  if (value->constant && get_place (partition, value)->reg == CLIKA_NO_REGISTER) {
    ClikaTensor *tensor = clika_tensor_share (value->constant);

    get_place (partition, value)->reg = add_register (partition, tensor);
    /* Loaded now, since runs share it. */
    clika_tensor_get_data (tensor);
  }
  return export_whole (partition, value);
}

/* A copy of @body with the constants that it captures inside it. */
static ClikaGraph *
close_body (const Partition *partition, const ClikaNode *node, const ClikaGraph *body)
{
  g_autoptr (GHashTable) outer = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) copies = g_hash_table_new (NULL, NULL);
  ClikaGraph *graph = clika_graph_new ();

  for (guint i = 0; i < body->inputs->len; i++) {
    const ClikaValue *captured =
        i < body->n_declared ? NULL : node->inputs[body->first_capture + i - body->n_declared];

    g_ptr_array_add (graph->inputs, clika_graph_copy_value (graph, body->inputs->pdata[i], copies));
    if (captured && get_place (partition, captured)->origin == CLIKA_FROM_CONSTANTS)
      g_hash_table_insert (copies, body->inputs->pdata[i], copy_constant (graph, captured, outer));
  }
  clika_graph_copy_flow (graph, body, copies);
  return graph;
}

static gboolean
add_bodies (const Partition *partition, const ClikaNode *node, ClikaStage *stage, GError **error)
{
  for (guint i = 0; i < node->attributes->len; i++) {
    const ClikaGraph *body = clika_node_body (node, i);
    ClikaProgram *program =
        body ? partition_graph (close_body (partition, node, body), NULL, error) : NULL;

    if (body && !program)
      return FALSE;
    g_ptr_array_add (stage->bodies, program);
  }
  return TRUE;
}

static gboolean
place_interpreted (Partition *partition, const ClikaNode *node, GError **error)
{
  guint index = open_stage (partition), after = open_stage (partition);
  guint n_declared = clika_node_count_declared_inputs (node);
  ClikaStage *stage = get_stage (partition, index);

  stage->node = clika_graph_copy_node (stage->graph, NULL, node, partition->copies->pdata[index]);
  if (!clika_node_read_params (stage->node, error) || !add_bodies (partition, node, stage, error))
    return FALSE;
  for (guint i = 0; i < node->n_inputs; i++) {
    const ClikaValue *input = node->inputs[i];
    gboolean is_inside =
        i >= n_declared && get_place (partition, input)->origin == CLIKA_FROM_CONSTANTS;
    guint reg = input && !is_inside ? pass_whole (partition, input) : CLIKA_NO_REGISTER;

    g_array_append_val (stage->inputs, reg);
  }
  for (guint i = 0; i < node->n_outputs; i++) {
    guint reg = add_register (partition, NULL);

    g_array_append_val (stage->outputs, reg);
    if (node->outputs[i])
      *get_place (partition, node->outputs[i]) =
          (Place){CLIKA_FROM_INTERPRETER, .stage = index, .readable = after, .reg = reg};
  }
  return TRUE;
}

/* The earliest stage in which the node can read its inputs, and its shape rule know those that it
 * needs. */
static guint
choose_stage (Partition *partition, const ClikaNode *node)
{
  guint earliest = 0, chosen = 0, opened = 0;

  for (guint i = 0; i < node->n_inputs; i++)
    if (node->inputs[i])
      earliest = MAX (earliest, get_place (partition, node->inputs[i])->readable);
  for (guint i = 0; !node->op->interpret && i < node->n_inputs; i++) {
    Place *place = node->inputs[i] ? get_place (partition, node->inputs[i]) : NULL;

    if (!place || clika_node_reads (node, i) || place->origin < CLIKA_FROM_DATA ||
        place->stage != earliest)
      continue;
    if (!place->revealed)
      place->revealed = opened = opened ? opened : open_stage (partition);
    chosen = MAX (chosen, place->revealed);
  }
  return MAX (earliest, chosen);
}

/* As stage @index sees it: what it is given may differ from run to run. */
static ClikaOrigin
get_origin (const Partition *partition, const ClikaValue *value, guint index)
{
  const Place *place = value ? get_place (partition, value) : NULL;

  if (!place)
    return CLIKA_FROM_CONSTANTS;
  return place->origin == CLIKA_FROM_STEADY_SIZES && place->stage != index
             ? CLIKA_FROM_CHANGING_SIZES
             : place->origin;
}

/* Leaves a node that only makes constants to the stages that use them, if it is cheap enough. */
static gboolean
defer_constants (const Partition *partition, const ClikaNode *node)
{
  guint cost = node->n_inputs > 0;

  for (guint i = 0; i < node->n_inputs && cost <= MAX_REPEATED_NODES; i++)
    cost += node->inputs[i] ? get_place (partition, node->inputs[i])->cost : 0;
  for (guint i = 0; i < node->n_outputs; i++)
    if (node->outputs[i])
      get_place (partition, node->outputs[i])->cost = cost;
  return cost <= MAX_REPEATED_NODES;
}

/* Its outputs leave the stage, followed by the number that cuts them to their true size. */
static gboolean
export_bounded (Partition *partition, const ClikaNode *node, ClikaStage *stage, ClikaNode *copy,
                GError **error)
{
  guint after = open_stage (partition);

  if (node->n_outputs > node->op->max_outputs)
    return CLIKA_FAIL (error, INVALID_MODEL, "it has too many outputs");
  for (guint i = 0; i < node->n_outputs; i++)
    if (node->outputs[i]) {
      export_value (partition, node->outputs[i]);
      get_place (partition, node->outputs[i])->readable = after;
    }
  clika_node_set_output (copy, node->op->max_outputs,
                         clika_graph_add_value (stage->graph, node->name));
  add_output (partition, stage, copy->outputs[node->op->max_outputs]);
  return TRUE;
}

static gboolean
place_node (Partition *partition, const ClikaNode *node, GError **error)
{
  g_autofree ClikaOrigin *inputs = g_new0 (ClikaOrigin, node->n_inputs + node->n_outputs + 1);
  ClikaOrigin *outputs = inputs + node->n_inputs;
  guint index = choose_stage (partition, node);
  gboolean has_steady_shapes = partition->ports && index == 0;

  for (guint i = 0; i < node->n_inputs; i++)
    inputs[i] = get_origin (partition, node->inputs[i], index);
  if (!clika_node_trace (node, inputs,
                         has_steady_shapes ? CLIKA_FROM_STEADY_SIZES : CLIKA_FROM_CHANGING_SIZES,
                         outputs))
    return place_interpreted (partition, node, error);
  if (outputs[0] == CLIKA_FROM_CONSTANTS && defer_constants (partition, node))
    return TRUE;
  /* Only an Identity hands such a value on. */
  if (outputs[0] == CLIKA_FROM_INTERPRETER && node->n_inputs == 1 && node->n_outputs == 1) {
    *get_place (partition, node->outputs[0]) = *get_place (partition, node->inputs[0]);
    return TRUE;
  }

  ClikaStage *stage = get_stage (partition, index);
  for (guint i = 0; i < node->n_inputs; i++)
    if (node->inputs[i])
      import_value (partition, index, node->inputs[i]);
  ClikaNode *copy =
      clika_graph_copy_node (stage->graph, NULL, node, partition->copies->pdata[index]);
  for (guint i = 0; i < node->n_outputs; i++)
    if (node->outputs[i])
      *get_place (partition, node->outputs[i]) =
          (Place){MAX (outputs[i], CLIKA_FROM_STEADY_SIZES), .stage = index, .readable = index,
                  .reg = CLIKA_NO_REGISTER};
  return !(node->op->tags & CLIKA_OPERATOR_DATA_SIZED) ||
         export_bounded (partition, node, stage, copy, error);
}

/* A model's first stage takes all its tensors, used or not, and so checks them. */
static void
place_inputs (Partition *partition)
{
  const ClikaGraph *graph = partition->graph;

  for (guint i = 0; i < graph->values->len; i++)
    partition->places[i] =
        (Place){.stage = NO_STAGE, .reg = CLIKA_NO_REGISTER, .converted = CLIKA_NO_REGISTER};
  open_stage (partition);
  for (guint slot = 0; slot < graph->inputs->len; slot++) {
    Place *place = get_place (partition, graph->inputs->pdata[slot]);

    place->reg = add_register (partition, NULL);
    place->origin =
        partition->ports ? clika_port_get_origin (&partition->ports[slot]) : CLIKA_FROM_INTERPRETER;
    if (place->origin != CLIKA_FROM_INTERPRETER)
      import_value (partition, 0, graph->inputs->pdata[slot]);
  }
}

static gboolean
place_all (Partition *partition, GError **error)
{
  const ClikaGraph *graph = partition->graph;

  place_inputs (partition);
  for (const GList *link = graph->nodes.head; link; link = link->next)
    if (!place_node (partition, link->data, error))
      return clika_node_blame (link->data, error);

  /* A model's caller gets tensors that it may write to, so its constants are copied by a plan. */
  for (guint slot = 0; slot < graph->outputs->len; slot++) {
    guint reg =
        (partition->ports ? export_whole : pass_whole) (partition, graph->outputs->pdata[slot]);

    g_array_append_val (partition->program->outputs, reg);
  }
  return TRUE;
}

/* Drops the stages that stayed empty. */
static void
finish_stages (ClikaProgram *program)
{
  guint n_kept = 0;

  for (guint i = 0; i < program->stages->len; i++) {
    ClikaStage *stage = g_steal_pointer (&program->stages->pdata[i]);

    if (stage && !stage->node)
      clika_pass_mark_deciders (stage->graph);
    if (stage)
      program->stages->pdata[n_kept++] = stage;
  }
  g_ptr_array_set_size (program->stages, (int) n_kept);
}

static ClikaProgram *
partition_graph (ClikaGraph *graph, const ClikaPort *ports, GError **error)
{
  g_autoptr (ClikaGraph) taken = graph;
  g_autoptr (ClikaProgram) program = g_new (ClikaProgram, 1);
  g_autofree Place *places = g_new0 (Place, graph->values->len);
  g_autoptr (GPtrArray) copies =
      g_ptr_array_new_with_free_func ((GDestroyNotify) g_hash_table_unref);

  *program = (ClikaProgram){
      .stages = g_ptr_array_new_with_free_func ((GDestroyNotify) clika_stage_free),
      .registers = g_ptr_array_new_with_free_func ((GDestroyNotify) clika_tensor_unref),
      .n_inputs = graph->inputs->len,
      .outputs = g_array_new (FALSE, FALSE, sizeof (guint)),
  };
  clika_pass_remove_dead (taken);
  if (!place_all (&(Partition){taken, ports, places, program, copies}, error))
    return NULL;
  finish_stages (program);
  return g_steal_pointer (&program);
}

ClikaProgram *
clika_program_new (ClikaGraph *graph, const ClikaPort *ports, GError **error)
{
  static const ClikaPort none;

  if (!clika_graph_rewrite (graph, clika_rewrite_whole_range, error)) {
    clika_graph_unref (graph);
    return NULL;
  }
  clika_pass_mark_lengths (graph);
  return partition_graph (graph, ports ? ports : &none, error);
}
