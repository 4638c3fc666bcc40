#include "engine/api/recipe.h"

#include "engine/core/memory.h"
#include "engine/graph/layout.h"
#include "engine/operators/match.h"
#include "engine/passes/passes.h"
#include "engine/plan/execution.h"
#include "engine/plan/layouts.h"

#define MAX_KEY_WORDS 64
#define SET_BITS 6
#define WAYS 4

typedef struct {
  guint length; /* past MAX_KEY_WORDS if it does not fit */
  guint64 hash;
  guint64 words[MAX_KEY_WORDS];
} Key;

typedef struct {
  ClikaRecipe recipe; /* with no function if the call needs a plan */
  ClikaGraph *graph;
  Key key;
} Entry;

typedef struct {
  Entry *entries[WAYS << SET_BITS]; /* the newest of each set comes first */
  gpointer scratch;
} Cache;

static void
entry_free (Entry *entry)
{
  if (!entry)
    return;
  g_free (entry->recipe.step.prepared);
  g_clear_pointer (&entry->graph, clika_graph_unref);
  g_free (entry);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Entry, entry_free)

static void
cache_free (gpointer data)
{
  Cache *cache = data;

  for (gsize i = 0; i < G_N_ELEMENTS (cache->entries); i++)
    entry_free (cache->entries[i]);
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
    cache->scratch = g_aligned_alloc (1, CLIKA_SMALL_SCRATCH_BYTES, CLIKA_ALIGNMENT);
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
  add_word (key, GPOINTER_TO_SIZE (context->device));
  add_word (key, GPOINTER_TO_SIZE (context->cpu_kernels));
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
  return key->length <= MAX_KEY_WORDS &&
         call->n_inputs + operation->n_outputs <= CLIKA_RECIPE_MAX_OPERANDS;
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
lay_out (ClikaRecipe *recipe, const ClikaNode *node)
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
    if (rule == CLIKA_LAYOUT_PACKED || rule == CLIKA_LAYOUT_HOST ||
        !clika_value_obeys (value, rule))
      return FALSE;
  }
  return TRUE;
}

gint64
clika_recipe_measure_scratch (const ClikaRecipe *recipe, const ClikaContext *context)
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
prepare (Entry *entry, ClikaContext *context, const ClikaNode *node, GError **error)
{
  const ClikaKernel *kernel = node->kernel;
  ClikaRecipe *recipe = &entry->recipe;

  recipe->step.node = node;
  recipe->call = clika_step_make_call (&recipe->step, recipe->views, NULL);
  if (kernel && kernel->prepare) {
    g_autoptr (ClikaPlan) plan = clika_plan_new (context, clika_graph_ref (entry->graph));
    ClikaKernelSetup setup = {context, node, &recipe->call, .plan = plan};
    gboolean prepared = kernel->prepare (&setup, error);

    recipe->call.prepared = recipe->step.prepared = setup.prepared;
    if (!prepared || plan->weights->len > 0)
      return prepared;
  }
  recipe->step.run = kernel ? kernel->run : node->op->reference;
  recipe->wants_team = kernel && clika_call_wants_team (node->op, &recipe->call);
  recipe->scratch_size = clika_recipe_measure_scratch (recipe, context);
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

/* On the CPU, the reference stands in for a kernel that is missing. */
static gboolean
choose_kernel (ClikaNode *node, const ClikaDevice *device)
{
  const ClikaAccelerator *accelerator = device->klass->accelerator;

  for (guint i = 0; accelerator && i < node->n_inputs + node->n_outputs; i++) {
    const ClikaValue *value =
        i < node->n_inputs ? node->inputs[i] : node->outputs[i - node->n_inputs];

    if (value && !accelerator->holds (value))
      return FALSE;
  }
  node->kernel = clika_device_find_kernel (device, node);
  return node->kernel || !accelerator;
}

static Entry *
entry_new (ClikaContext *context, const ClikaOperation *operation, const Key *key, GError **error)
{
  g_autoptr (Entry) entry = g_new0 (Entry, 1);

  entry->key = *key;
  if (!(entry->graph = clika_operation_to_graph (operation, error)))
    return NULL;

  ClikaNode *node = entry->graph->nodes.head->data;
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
    if (has_work (node) && choose_kernel (node, context->device) &&
        lay_out (&entry->recipe, node) && !prepare (entry, context, node, error))
      return NULL;
  }
  if (!entry->recipe.step.run)
    g_clear_pointer (&entry->graph, clika_graph_unref);
  return g_steal_pointer (&entry);
}

ClikaRecipe *
clika_recipe_find (ClikaContext *context, const ClikaOperation *operation, GError **error)
{
  Key key;

  if (!make_key (&key, context, operation))
    return NULL;

  Cache *cache = get_cache ();
  Entry **set = &cache->entries[WAYS * (key.hash >> (64 - SET_BITS))], *entry = NULL;
  for (int way = 0; !entry && way < WAYS && set[way]; way++)
    entry = keys_equal (&set[way]->key, &key) ? set[way] : NULL;

  /* An application's kernel may itself call operators, so a recipe may be in use. */
  if (!entry && !(set[WAYS - 1] && set[WAYS - 1]->recipe.is_in_use) &&
      (entry = entry_new (context, operation, &key, error))) {
    entry_free (set[WAYS - 1]);
    memmove (set + 1, set, (WAYS - 1) * sizeof (gpointer));
    set[0] = entry;
    entry->recipe.small_scratch = cache->scratch;
  }
  return entry && entry->recipe.step.run && !entry->recipe.is_in_use ? &entry->recipe : NULL;
}
