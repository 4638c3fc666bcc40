/* Calls a kernel with no plan around it. What the shape rule and the kernel make of a call's types,
 * shapes and attributes is kept by each thread, so that the next such call only computes. */
#include "engine/api/dispatch.h"
#include "engine/core/memory.h"
#include "engine/graph/layout.h"
#include "engine/operators/match.h"
#include "engine/passes/passes.h"
#include "engine/plan/execution.h"
#include "engine/plan/layouts.h"
#include "engine/program/runner.h"

#define MAX_OPERANDS 6
#define MAX_KEY_WORDS 64
#define CACHE_BITS 7
#define SMALL_SCRATCH_BYTES (256 << 10)

typedef struct {
  guint length; /* past MAX_KEY_WORDS if it does not fit */
  guint64 hash;
  guint64 words[MAX_KEY_WORDS];
} Key;

/* It holds no context and no counted memory, so it keeps nothing of the application's alive. */
typedef struct {
  ClikaGraph *graph;
  ClikaStep step; /* with no function if the call needs a plan */
  ClikaView views[MAX_OPERANDS];
  ClikaCall call;
  guint needs_dense; /* a bit for each input */
  gboolean wants_team, is_in_use;
  gint64 scratch_size;    /* with dense inputs */
  gpointer small_scratch; /* its thread's */
  Key key;
} Recipe;

typedef struct {
  Recipe *recipes[1 << CACHE_BITS];
  gpointer scratch; /* for the kernels that need little, none of which calls an operator */
} Cache;

static void
recipe_free (Recipe *recipe)
{
  if (!recipe)
    return;
  g_free (recipe->step.prepared);
  g_clear_pointer (&recipe->graph, clika_graph_unref);
  g_free (recipe);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Recipe, recipe_free)

static void
cache_free (gpointer data)
{
  Cache *cache = data;

  for (gsize i = 0; i < G_N_ELEMENTS (cache->recipes); i++)
    recipe_free (cache->recipes[i]);
  g_aligned_free (cache->scratch);
  g_free (cache);
}

static Cache *
get_cache (void)
{
  static GPrivate own = G_PRIVATE_INIT (cache_free);
  Cache *cache = g_private_get (&own);

  if (!cache) {
    g_private_set (&own, cache = g_new0 (Cache, 1));
    cache->scratch = g_aligned_alloc (1, SMALL_SCRATCH_BYTES, CLIKA_ALIGNMENT);
  }
  return cache;
}

static inline void
add_word (Key *key, guint64 word)
{
  if (key->length < MAX_KEY_WORDS)
    key->words[key->length] = word;
  key->length++;
  key->hash = (key->hash + word) * 0x9e3779b97f4a7c15;
}

static void
add_bytes (Key *key, gconstpointer data, gsize size)
{
  add_word (key, size);
  for (gsize at = 0; at < size && key->length <= MAX_KEY_WORDS; at += sizeof (guint64)) {
    guint64 word = 0;

    if (size - at >= sizeof word)
      memcpy (&word, (const char *) data + at, sizeof word);
    else
      for (gsize i = at; i < size; i++)
        word = word << 8 | ((const guint8 *) data)[i];
    add_word (key, word);
  }
}

static void
add_attribute (Key *key, const ClikaArgument *attribute)
{
  add_bytes (key, attribute->name, strlen (attribute->name));
  add_word (key, !!attribute->string << 3 | !!attribute->integers << 2 | !!attribute->reals << 1 |
                     !!attribute->is_real);
  if (attribute->string)
    add_bytes (key, attribute->string, strlen (attribute->string));
  else if (attribute->integers)
    add_bytes (key, attribute->integers, attribute->count * sizeof (gint64));
  else if (attribute->reals)
    add_bytes (key, attribute->reals, attribute->count * sizeof (float));
  else if (attribute->is_real)
    add_bytes (key, &attribute->real, sizeof (float));
  else
    add_word (key, attribute->integer);
}

/* FALSE for a call that can only be planned. */
static gboolean
make_key (Key *key, const ClikaContext *context, const ClikaOperation *operation)
{
  const ClikaBoxedCall *call = &operation->call;

  key->hash = key->length = 0;
  add_word (key, GPOINTER_TO_SIZE (operation->op));
  add_word (key, GPOINTER_TO_SIZE (context->device->klass->kernels ? context->cpu_kernels : NULL));
  add_word (key, (guint64) context->threads << 32 | (guint) call->opset);
  add_word (key, (guint64) context->precision << 16 | call->n_inputs << 8 | operation->n_outputs);
  for (guint i = 0; i < call->n_inputs; i++) {
    const ClikaTensor *input = call->inputs[i];

    if (input && input->type == CLIKA_TYPE_SEQUENCE)
      return FALSE;
    add_word (key, input ? input->type << 8 | input->rank : 0);
    for (guint axis = 0; input && axis < input->rank; axis++)
      add_word (key, input->shape[axis]);
  }
  for (guint i = 0; i < call->n_attributes; i++) {
    if (call->attributes[i].tensor)
      return FALSE;
    add_attribute (key, &call->attributes[i]);
  }
  return key->length <= MAX_KEY_WORDS && call->n_inputs + operation->n_outputs <= MAX_OPERANDS;
}

/* Word by word, since memcmp() would wait for the words that were just stored. */
static gboolean
keys_equal (const Key *a, const Key *b)
{
  guint i = 0;

  while (a->length == b->length && i < a->length && a->words[i] == b->words[i])
    i++;
  return i == a->length;
}

static gboolean
is_plain (ClikaNode *node)
{
  for (guint i = 0; i < node->n_inputs; i++)
    if (node->inputs[i] && !clika_node_reads (node, i))
      return FALSE;
  return node->op->infer && node->op->reference && !node->op->expand && !node->op->interpret &&
         !clika_node_is_view (node) &&
         !(node->op->tags & (CLIKA_OPERATOR_DATA_SIZED | CLIKA_OPERATOR_RANDOM));
}

static gboolean
has_work (const ClikaNode *node)
{
  for (guint i = 0; i < node->n_outputs; i++)
    if (node->outputs[i]->constant || node->outputs[i]->dims)
      return FALSE;
  return clika_value_has_elements (node->outputs[0]);
}

/* Whether the kernel is content with dense operands. */
static gboolean
lay_out (Recipe *recipe, const ClikaNode *node)
{
  for (guint i = 0; i < node->n_inputs + node->n_outputs; i++) {
    gboolean is_input = i < node->n_inputs;
    ClikaValue *value = is_input ? node->inputs[i] : node->outputs[i - node->n_inputs];

    if (!value)
      continue;

    ClikaLayoutRule rule =
        is_input ? clika_node_get_input_rule (node, i) : clika_node_get_output_rule (node);
    clika_layout_make_compact (&value->layout, &value->shape, NULL);
    recipe->needs_dense |= (guint) (is_input && rule != CLIKA_LAYOUT_ANY) << i;
    if (rule == CLIKA_LAYOUT_PACKED || !clika_value_obeys (value, rule))
      return FALSE;
  }
  return TRUE;
}

static gint64
measure_scratch (const Recipe *recipe, const ClikaContext *context)
{
  const ClikaNode *node = recipe->step.node;

  if (!node->kernel)
    return node->op->scratch_size ? (gint64) node->op->scratch_size (&recipe->call) : 0;
  return node->kernel->scratch_size
             ? (gint64) node->kernel->scratch_size (&recipe->call,
                                                    recipe->wants_team ? (int) context->threads : 1)
             : 0;
}

/* A kernel that keeps weights needs its plan to last. */
static gboolean
prepare (Recipe *recipe, ClikaContext *context, const ClikaNode *node, GError **error)
{
  const ClikaKernel *kernel = node->kernel;

  recipe->step.node = node;
  recipe->call = clika_step_make_call (&recipe->step, recipe->views, NULL);
  if (kernel && kernel->prepare) {
    g_autoptr (ClikaPlan) plan = clika_plan_new (context, clika_graph_ref (recipe->graph));
    ClikaKernelSetup setup = {context, node, &recipe->call, .plan = plan};
    gboolean prepared = kernel->prepare (&setup, error);

    recipe->call.prepared = recipe->step.prepared = setup.prepared;
    if (!prepared || plan->weights->len > 0)
      return prepared;
  }
  recipe->step.run = kernel ? kernel->run : node->op->reference;
  recipe->wants_team = kernel && clika_call_wants_team (node->op, &recipe->call);
  recipe->scratch_size = measure_scratch (recipe, context);
  return TRUE;
}

/* Moves the attributes' numbers out of counted memory. */
static void
uncount_attributes (ClikaNode *node)
{
  for (guint i = 0; i < node->attributes->len; i++) {
    ClikaTensor **tensor = &g_array_index (node->attributes, ClikaAttribute, i).tensor;
    g_autoptr (ClikaTensor) counted = *tensor;

    if (!counted)
      continue;
    *tensor = clika_tensor_new_bare (counted->type, counted->rank, counted->shape, NULL);
    (*tensor)->data = (*tensor)->user_data = g_memdup2 (counted->data, MAX (counted->capacity, 1));
    (*tensor)->release = g_free;
  }
}

static Recipe *
recipe_new (ClikaContext *context, const ClikaOperation *operation, const Key *key, GError **error)
{
  g_autoptr (Recipe) recipe = g_new0 (Recipe, 1);

  recipe->key = *key;
  if (!(recipe->graph = clika_operation_to_graph (operation, error)))
    return NULL;

  ClikaNode *node = recipe->graph->nodes.head->data;
  uncount_attributes (node);
  for (guint i = 0; i < node->n_inputs; i++)
    for (guint axis = 0; node->inputs[i] && axis < operation->call.inputs[i]->rank; axis++)
      node->inputs[i]->shape.dims[node->inputs[i]->shape.rank++] =
          clika_dim (operation->call.inputs[i]->shape[axis]);
  if (is_plain (node)) {
    if (!clika_node_infer (node, error)) {
      clika_node_blame (node, error);
      return NULL;
    }
    node->kernel = has_work (node) ? clika_device_find_kernel (context->device, node) : NULL;
    if (has_work (node) && lay_out (recipe, node) && !prepare (recipe, context, node, error))
      return NULL;
  }
  if (!recipe->step.run)
    g_clear_pointer (&recipe->graph, clika_graph_unref);
  return g_steal_pointer (&recipe);
}

/* Whether the only output can be written over the operation's spare input. A plain kernel may write
 * before it has read its later inputs. */
static gboolean
can_overwrite (const Recipe *recipe, const ClikaOperation *operation)
{
  const ClikaTensor *spare = operation->spare;
  const ClikaView *output = recipe->call.outputs;

  if (!spare || !(operation->op->tags & CLIKA_OPERATOR_ELEMENTWISE) || spare->is_strided ||
      !(recipe->step.node->kernel || spare == operation->call.inputs[0]))
    return FALSE;

  const ClikaTensor *owner = spare->holding == CLIKA_HELD_BY_BASE ? spare->base : spare;
  return spare->references == 1 && owner->references == 1 &&
         owner->holding != CLIKA_HELD_BY_CALLER && owner->holding != CLIKA_HELD_OTHERWISE &&
         spare->type == output->type && clika_tensor_has_shape (spare, output->rank, output->shape);
}

static gboolean
run_kernel (gpointer data, ClikaTeam *team, GError **error)
{
  Recipe *recipe = data;

  recipe->call.team = team;
  return recipe->step.run (&recipe->call, error) || clika_node_blame (recipe->step.node, error);
}

/* @temporaries get the dense copies and the scratch. */
static gboolean
bind (Recipe *recipe, const ClikaContext *context, const ClikaOperation *operation,
      ClikaTensor **temporaries, guint *n_temporaries, GError **error)
{
  gboolean any_is_strided = FALSE;

  for (guint i = 0; i < operation->call.n_inputs; i++) {
    ClikaTensor *input = operation->call.inputs[i];

    if (input && input->is_strided && (recipe->needs_dense >> i & 1) &&
        !(input = temporaries[(*n_temporaries)++] =
              clika_tensor_copy_in (context->allocator, input, error)))
      return FALSE;
    if (input) {
      any_is_strided |= input->is_strided;
      recipe->views[i].data = input->data;
      memcpy (recipe->views[i].strides, input->strides, sizeof input->strides);
    }
  }

  gint64 size = any_is_strided ? measure_scratch (recipe, context) : recipe->scratch_size;
  recipe->call.scratch = recipe->small_scratch;
  if (size <= SMALL_SCRATCH_BYTES)
    return TRUE;

  ClikaTensor *scratch = temporaries[(*n_temporaries)++] =
      clika_tensor_new_result (context->allocator, CLIKA_TYPE_UINT8, 1, &size, error);
  recipe->call.scratch = scratch ? scratch->data : NULL;
  return scratch != NULL;
}

static gboolean
follow (Recipe *recipe, const ClikaContext *context, const ClikaOperation *operation,
        ClikaTensor **outputs, GError **error)
{
  ClikaTensor *temporaries[MAX_OPERANDS];
  guint n_temporaries = 0;
  gboolean done = bind (recipe, context, operation, temporaries, &n_temporaries, error);

  for (guint i = 0; done && i < operation->n_outputs; i++) {
    ClikaView *view = &recipe->call.outputs[i];

    outputs[i] = can_overwrite (recipe, operation)
                     ? clika_tensor_ref (operation->spare)
                     : clika_tensor_new_result (context->allocator, view->type, view->rank,
                                                view->shape, error);
    done = outputs[i] != NULL;
    if (done) {
      outputs[i]->medium = (ClikaTensorMedium){0};
      view->data = outputs[i]->data;
    }
  }
  recipe->is_in_use = TRUE;
  done = done && clika_run_with_team (context, recipe->wants_team, run_kernel, recipe, error);
  recipe->is_in_use = FALSE;
  clika_tensors_clear (temporaries, n_temporaries);
  if (!done)
    clika_tensors_clear (outputs, operation->n_outputs);
  return done;
}

gboolean
clika_dispatch_directly (ClikaContext *context, const ClikaOperation *operation,
                         ClikaTensor **outputs, GError **error)
{
  Key key;

  if (!make_key (&key, context, operation))
    return FALSE;

  Recipe **place = &get_cache ()->recipes[key.hash >> (64 - CACHE_BITS)], *recipe = *place;
  /* An application's kernel may itself call operators. */
  if (recipe && recipe->is_in_use)
    return FALSE;
  if (!recipe || !keys_equal (&recipe->key, &key)) {
    if (!(recipe = recipe_new (context, operation, &key, error)))
      return FALSE;
    recipe_free (*place);
    *place = recipe;
    recipe->small_scratch = get_cache ()->scratch;
  }
  return recipe->step.run && follow (recipe, context, operation, outputs, error);
}
