/* Calls a kernel with no plan around it, by a recipe. As in a tensor, a device that is NULL stands
 * for system memory. */
#include "engine/api/recipe.h"
#include "engine/api/run.h"
#include "engine/core/pool.h"
#include "engine/passes/passes.h"
#include "engine/program/runner.h"

/* What lasts for one call: copies of inputs, and scratch. */
typedef struct {
  ClikaTensor *tensors[CLIKA_RECIPE_MAX_OPERANDS];
  guint count;
} Temporaries;

/* A thread's queue on the accelerator that it used last. */
typedef struct {
  const ClikaDevice *device;
  gpointer queue;
} OwnQueue;

/* Whether the only output can be written over the operation's spare input. A plain kernel may write
 * before it has read its later inputs. */
static gboolean
can_overwrite (const ClikaRecipe *recipe, const ClikaOperation *operation,
               const ClikaDevice *device)
{
  const ClikaTensor *spare = operation->spare;
  const ClikaView *output = recipe->call.outputs;

  if (!spare || !(operation->op->tags & CLIKA_OPERATOR_ELEMENTWISE) || spare->is_strided ||
      spare->device != device || !(recipe->step.node->kernel || spare == operation->call.inputs[0]))
    return FALSE;

  const ClikaTensor *owner = spare->holding == CLIKA_HELD_BY_BASE ? spare->base : spare;
  return spare->references == 1 && !spare->is_read_only && owner->references == 1 &&
         owner->holding != CLIKA_HELD_BY_CALLER && owner->holding != CLIKA_HELD_OTHERWISE &&
         spare->type == output->type && clika_tensor_has_shape (spare, output->rank, output->shape);
}

static gboolean
run_kernel (gpointer data, ClikaTeam *team, GError **error)
{
  ClikaRecipe *recipe = data;

  recipe->call.team = team;
  return recipe->step.run (&recipe->call, error) || clika_node_blame (recipe->step.node, error);
}

static void
own_queue_free (gpointer data)
{
  OwnQueue *own = data;

  own->device->klass->accelerator->queue_free (own->queue);
  g_free (own);
}

static gpointer
get_queue (const ClikaDevice *device, GError **error)
{
  static GPrivate key = G_PRIVATE_INIT (own_queue_free);
  const OwnQueue *own = g_private_get (&key);

  if (own && own->device == device)
    return own->queue;

  OwnQueue made = {device, device->klass->accelerator->queue_new (device, error)};
  if (made.queue)
    g_private_replace (&key, g_memdup2 (&made, sizeof made));
  return made.queue;
}

/* FALSE with no error if float16 overflowed, for which a plan has a remedy. */
static gboolean
run_on_accelerator (ClikaRecipe *recipe, const ClikaDevice *device, GError **error)
{
  ClikaQueueOutcome outcome = {0};

  if (!(recipe->call.queue = get_queue (device, error)))
    return FALSE;

  gboolean queued = run_kernel (recipe, &clika_lone_team, error);
  return device->klass->accelerator->wait (recipe->call.queue, &outcome, queued ? error : NULL) &&
         queued && !outcome.overflowed;
}

/* A dense copy of @input, where the context's kernels read. */
static ClikaTensor *
bring (const ClikaContext *context, ClikaTensor *input, GError **error)
{
  g_autoptr (ClikaTensor) dense = input->is_strided
                                      ? clika_tensor_copy_in (context->allocator, input, error)
                                      : clika_tensor_ref (input);

  return dense ? clika_tensor_to_device (dense, context->device, error) : NULL;
}

static gboolean
bind_inputs (ClikaRecipe *recipe, const ClikaContext *context, const ClikaDevice *device,
             const ClikaOperation *operation, Temporaries *temporaries, GError **error)
{
  gboolean any_is_strided = FALSE;

  for (guint i = 0; i < operation->call.n_inputs; i++) {
    ClikaTensor *input = operation->call.inputs[i];

    if (!input)
      continue;

    /* An accelerator's kernels count in 32 bits. */
    gboolean suits =
        input->device == device &&
        (!input->is_strided || (!(recipe->needs_dense >> i & 1) &&
                                (!device || clika_tensor_get_reach (input).size <= G_MAXINT32)));
    if (!suits &&
        !(input = temporaries->tensors[temporaries->count++] = bring (context, input, error)))
      return FALSE;
    any_is_strided |= input->is_strided;
    recipe->views[i].data = input->data;
    memcpy (recipe->views[i].strides, input->strides, sizeof input->strides);
  }

  gint64 size =
      any_is_strided ? clika_recipe_measure_scratch (recipe, context) : recipe->scratch_size;
  recipe->call.scratch = recipe->small_scratch;
  if (size <= CLIKA_SMALL_SCRATCH_BYTES)
    return TRUE;

  ClikaTensor *scratch = temporaries->tensors[temporaries->count++] =
      clika_tensor_new_result (context->allocator, CLIKA_TYPE_UINT8, 1, &size, error);
  recipe->call.scratch = scratch ? scratch->data : NULL;
  return scratch != NULL;
}

static gboolean
bind_outputs (ClikaRecipe *recipe, const ClikaContext *context, const ClikaDevice *device,
              const ClikaOperation *operation, ClikaTensor **outputs, GError **error)
{
  for (guint i = 0; i < operation->n_outputs; i++) {
    ClikaView *view = &recipe->call.outputs[i];

    if (can_overwrite (recipe, operation, device))
      outputs[i] = clika_tensor_ref (operation->spare);
    else if (device)
      outputs[i] =
          clika_tensor_new_on_accelerator (device, view->type, view->rank, view->shape, error);
    else
      outputs[i] =
          clika_tensor_new_result (context->allocator, view->type, view->rank, view->shape, error);
    if (!outputs[i])
      return FALSE;
    outputs[i]->medium = (ClikaTensorMedium){0};
    view->data = outputs[i]->data;
  }
  return TRUE;
}

/* Results stay on an accelerator only if an operand was there. */
static gboolean
return_outputs (const ClikaContext *context, const ClikaOperation *operation, ClikaTensor **outputs,
                GError **error)
{
  for (guint i = 0; i < operation->call.n_inputs; i++)
    if (operation->call.inputs[i] && operation->call.inputs[i]->device)
      return TRUE;
  for (guint i = 0; i < operation->n_outputs; i++) {
    g_autoptr (ClikaTensor) there = outputs[i];

    if (!(outputs[i] = clika_tensor_copy_in (context->allocator, there, error)))
      return FALSE;
  }
  return TRUE;
}

gboolean
clika_dispatch_directly (ClikaContext *context, const ClikaOperation *operation,
                         ClikaTensor **outputs, GError **error)
{
  const ClikaDevice *device = context->device != context->host ? context->device : NULL;
  ClikaRecipe *recipe = clika_recipe_find (context, operation, error);
  Temporaries temporaries;

  if (!recipe)
    return FALSE;
  temporaries.count = 0;
  recipe->is_in_use = TRUE;

  gboolean done =
      bind_inputs (recipe, context, device, operation, &temporaries, error) &&
      bind_outputs (recipe, context, device, operation, outputs, error) &&
      (device ? run_on_accelerator (recipe, device, error) &&
                    return_outputs (context, operation, outputs, error)
              : clika_run_with_team (context, recipe->wants_team, run_kernel, recipe, error));
  recipe->is_in_use = FALSE;
  clika_tensors_clear (temporaries.tensors, temporaries.count);
  if (!done)
    clika_tensors_clear (outputs, operation->n_outputs);
  return done;
}
