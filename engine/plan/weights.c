#include "engine/plan/weights.h"

#include <string.h>
#include <xxhash.h>

#include "engine/core/allocator.h"
#include "engine/core/tensor.h"
#include "engine/passes/passes.h"

struct ClikaWeights {
  XXH128_hash_t key;
  const ClikaDevice *device;
  ClikaAllocator *allocator;
  gpointer data;
  gsize size;
  ClikaTensor *owner; /* of @data, if that is a constant as it was loaded */
  guint references;   /* guarded by the cache's lock */
};

G_LOCK_DEFINE_STATIC (cache);
static GHashTable *cache;

static guint
weights_hash (gconstpointer data)
{
  return (guint) ((const ClikaWeights *) data)->key.low64;
}

static gboolean
weights_equal (gconstpointer first, gconstpointer second)
{
  const ClikaWeights *a = first, *b = second;
  return XXH128_isEqual (a->key, b->key) && a->device == b->device && a->allocator == b->allocator;
}

static void
mix_bytes (XXH128_hash_t *key, gconstpointer data, gsize size)
{
  XXH128_hash_t pair[] = {*key, XXH3_128bits (data, size)};
  *key = XXH3_128bits (pair, sizeof pair);
}

/* Finds the weights that equal @wanted. Failing that, it adds them if they have data. */
static gconstpointer
acquire (ClikaPlan *plan, const ClikaWeights *wanted)
{
  G_LOCK (cache);
  if (!cache)
    cache = g_hash_table_new (weights_hash, weights_equal);
  ClikaWeights *weights = g_hash_table_lookup (cache, wanted);
  if (!weights && wanted->data) {
    weights = g_memdup2 (wanted, sizeof *wanted);
    clika_tensor_ref (weights->owner);
    clika_allocator_ref (weights->allocator);
    g_hash_table_add (cache, weights);
  }
  if (weights)
    weights->references++;
  G_UNLOCK (cache);

  if (!weights)
    return NULL;
  g_ptr_array_add (plan->weights, weights);
  return weights->data;
}

gsize
clika_plan_count_weight_bytes (const ClikaPlan *plan)
{
  gsize bytes = 0;

  for (guint i = 0; i < plan->weights->len; i++)
    bytes += ((const ClikaWeights *) plan->weights->pdata[i])->size;
  return bytes;
}

void
clika_weights_release (ClikaWeights *weights)
{
  G_LOCK (cache);
  gboolean last = --weights->references == 0;
  if (last)
    g_hash_table_remove (cache, weights);
  G_UNLOCK (cache);

  if (last) {
    if (weights->owner)
      clika_tensor_unref (weights->owner);
    else
      clika_device_free (weights->device, weights->allocator, weights->data, weights->size);
    clika_allocator_unref (weights->allocator);
    g_free (weights);
  }
}

/* Packing happens outside the lock, so another thread may finish the same weights first. */
static gconstpointer
find_or_pack (ClikaPlan *plan, XXH128_hash_t key, gsize size, ClikaPackFunc pack,
              const ClikaKernelSetup *setup, GError **error)
{
  const ClikaDevice *device = plan->devices[setup->node->side];
  ClikaAllocator *allocator = plan->context->allocator;
  ClikaWeights wanted = {.key = key, .device = device, .allocator = allocator, .size = size};
  gconstpointer data = acquire (plan, &wanted);
  if (data)
    return data;

  gpointer packed = clika_allocator_allocate (allocator, size, error);
  if (!packed)
    return NULL;
  pack (setup, packed);
  wanted.data = packed;
  if (device->klass->accelerator) {
    wanted.data = clika_device_upload (device, packed, size, error);
    clika_allocator_free (allocator, packed, size);
  }
  if (!wanted.data)
    return NULL;

  data = acquire (plan, &wanted);
  if (data != wanted.data)
    clika_device_free (device, allocator, wanted.data, size);
  return data;
}

gconstpointer
clika_kernel_pack (ClikaKernelSetup *setup, const char *format, gsize size, ClikaPackFunc pack,
                   GError **error)
{
  const ClikaNode *node = setup->node;
  XXH128_hash_t key = XXH3_128bits (format, strlen (format));

  mix_bytes (&key, &size, sizeof size);
  for (guint i = 0; i < node->n_inputs; i++) {
    if (!clika_node_reads (node, i) || node->kernel->input_rule (node, i) != CLIKA_LAYOUT_PACKED)
      continue;
    const ClikaTensor *tensor = node->inputs[i]->constant;
    guint role[] = {i, clika_tensor_get_element_type (tensor)};
    mix_bytes (&key, role, sizeof role);
    mix_bytes (&key, clika_tensor_get_shape (tensor),
               clika_tensor_get_rank (tensor) * sizeof (gint64));
    XXH128_hash_t elements = clika_tensor_hash (tensor);
    mix_bytes (&key, &elements, sizeof elements);
  }
  return find_or_pack (setup->plan, key, size, pack, setup, error);
}

static void
pack_as_is (const ClikaKernelSetup *setup, gpointer packed)
{
  const ClikaView *view = &setup->call->inputs[0];
  memcpy (packed, view->data, clika_view_count (view) * clika_type_size (view->type));
}

gconstpointer
clika_plan_keep_constant (ClikaPlan *plan, const ClikaNode *node, ClikaTensor *tensor,
                          GError **error)
{
  ClikaView view = clika_view_of_tensor (tensor);
  ClikaKernelSetup setup = {.node = node, .call = &(ClikaCall){.n_inputs = 1, .inputs = &view}};
  XXH128_hash_t key = clika_tensor_hash (tensor);
  gsize size = clika_tensor_get_size (tensor);

  /* A table of embeddings may be most of a model, and is not worth having twice. */
  if (node->side == CLIKA_ON_HOST && !plan->context->allocator && clika_tensor_is_tight (tensor))
    return acquire (plan, &(ClikaWeights){key, plan->devices[CLIKA_ON_HOST], NULL, view.data, size,
                                          .owner = tensor});
  return find_or_pack (plan, key, size, pack_as_is, &setup, error);
}
