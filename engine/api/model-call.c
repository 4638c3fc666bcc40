/* A model as applications use it: by name, on their own memory, and on a queue. */
#include <clika/elements.h>

#include "engine/api/queue.h"
#include "engine/api/strided.h"
#include "engine/model/request.h"

ClikaModel *
clika_model_load_data (ClikaContext *context, gconstpointer data, gsize size, GError **error)
{
  g_autoptr (ClikaTensor) copy = clika_tensor_new_from_data (
      NULL, CLIKA_TYPE_UINT8, 1, &(gint64){(gint64) size}, data, size, error);

  if (!copy)
    return NULL;

  g_autoptr (GBytes) bytes = g_bytes_new_with_free_func (
      copy->data, size, (GDestroyNotify) clika_tensor_unref, clika_tensor_ref (copy));
  return clika_model_load_bytes (context, bytes, error);
}

gboolean
clika_request_set_named_input (ClikaRequest *request, const char *name, ClikaTensor *tensor,
                               GError **error)
{
  int slot =
      CLIKA_GIVEN (request, error) ? clika_model_find_input (request->model, name, error) : -1;

  return slot >= 0 && clika_request_set_input (request, slot, tensor, error);
}

ClikaTensor *
clika_request_get_named_output (const ClikaRequest *request, const char *name)
{
  int slot = request ? clika_model_find_output (request->model, name, NULL) : -1;

  return slot >= 0 ? clika_request_get_output (request, slot) : NULL;
}

gboolean
clika_request_set_output (ClikaRequest *request, guint slot, ClikaTensor *buffer, GError **error)
{
  if (!CLIKA_GIVEN (request, error) || (buffer && !clika_tensor_check_writable (buffer, error)))
    return FALSE;

  guint n_outputs = clika_model_get_n_outputs (request->model);
  if (slot >= n_outputs)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "there is no output %u; the model has %u", slot,
                       n_outputs);

  if (!request->buffers)
    request->buffers = g_new0 (ClikaTensor *, n_outputs);
  clika_tensor_ref (buffer);
  clika_tensor_unref (request->buffers[slot]);
  request->buffers[slot] = buffer;
  clika_request_set_destination (request, slot, clika_tensor_is_dense (buffer) ? buffer : NULL);
  return TRUE;
}

gboolean
clika_request_set_named_output (ClikaRequest *request, const char *name, ClikaTensor *buffer,
                                GError **error)
{
  int slot =
      CLIKA_GIVEN (request, error) ? clika_model_find_output (request->model, name, error) : -1;

  return slot >= 0 && clika_request_set_output (request, slot, buffer, error);
}

/* Strided buffers may interleave, as the columns of one table do. */
static gboolean
share_elements (const ClikaTensor *a, const ClikaTensor *b)
{
  return clika_tensors_overlap (a, b) && (a->data == b->data || (!a->is_strided && !b->is_strided));
}

gboolean
clika_request_check_buffers (const ClikaRequest *request, GError **error)
{
  for (guint slot = 0; slot < clika_model_get_n_outputs (request->model); slot++) {
    const ClikaTensor *buffer = request->buffers[slot];

    for (guint i = 0; buffer && i < clika_model_get_n_inputs (request->model); i++)
      if (request->inputs[i] && clika_tensors_overlap (buffer, request->inputs[i]))
        return CLIKA_FAIL (error, INVALID_ARGUMENT, "the buffer of output %u overlaps input %u",
                           slot, i);
    for (guint i = 0; buffer && i < slot; i++)
      if (request->buffers[i] && share_elements (buffer, request->buffers[i]))
        return CLIKA_FAIL (error, INVALID_ARGUMENT, "the buffers of outputs %u and %u overlap", i,
                           slot);
  }
  return TRUE;
}

static gboolean
fill_buffer (ClikaTensor *buffer, ClikaTensor *output, GError **error)
{
  if (output && !clika_tensor_has_shape (buffer, output->rank, output->shape)) {
    g_autofree char *wanted = clika_format_shape (output->rank, output->shape);
    g_autofree char *given = clika_format_shape (buffer->rank, buffer->shape);

    return CLIKA_FAIL (error, SHAPE_MISMATCH, "it has the shape %s, and its buffer %s", wanted,
                       given);
  }
  return CLIKA_GIVEN (output, error) && clika_tensor_assign (buffer, output, error);
}

gboolean
clika_request_fill_buffers (ClikaRequest *request, GError **error)
{
  guint n_outputs = clika_model_get_n_outputs (request->model);

  for (guint slot = 0; slot < n_outputs; slot++) {
    ClikaTensor *buffer = request->buffers[slot];

    if (!buffer || buffer == request->outputs[slot])
      continue;
    if (!fill_buffer (buffer, request->outputs[slot], error)) {
      g_prefix_error (error,
                      "output \"%s\": ", clika_model_get_output (request->model, slot)->name);
      clika_tensors_clear (request->outputs, n_outputs);
      return FALSE;
    }
    clika_tensor_unref (request->outputs[slot]);
    request->outputs[slot] = clika_tensor_ref (buffer);
  }
  return TRUE;
}

typedef struct {
  ClikaModel *model;
  guint n_inputs, n_outputs;
  guint slots[]; /* of the inputs, and then of the outputs */
} Call;

static void
call_free (Call *call)
{
  clika_model_unref (call->model);
  g_free (call);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Call, call_free)

static gboolean
run_call (G_GNUC_UNUSED ClikaContext *context, gpointer data, ClikaTensor *const *inputs,
          ClikaTensor **outputs, GError **error)
{
  const Call *call = data;
  g_autoptr (ClikaRequest) request = clika_request_new (call->model);

  for (guint i = 0; i < call->n_inputs; i++)
    if (!clika_request_set_input (request, call->slots[i], inputs[i], error))
      return FALSE;
  if (!clika_request_run (request, error))
    return FALSE;
  for (guint i = 0; i < call->n_outputs; i++)
    outputs[i] =
        clika_tensor_ref (clika_request_get_output (request, call->slots[call->n_inputs + i]));
  return TRUE;
}

static gboolean
find_slots (const ClikaModel *model, gboolean are_inputs, const ClikaBinding *bindings, guint count,
            guint *slots, GError **error)
{
  guint n_ports = (are_inputs ? clika_model_get_n_inputs : clika_model_get_n_outputs) (model);

  if (count > n_ports)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "the model has %u %s, not %u", n_ports,
                       are_inputs ? "inputs" : "outputs", count);
  for (guint i = 0; i < count; i++) {
    int slot = bindings[i].name ? (are_inputs ? clika_model_find_input : clika_model_find_output) (
                                      model, bindings[i].name, error)
                                : (int) i;
    if (slot < 0)
      return FALSE;
    slots[i] = slot;
  }
  return TRUE;
}

gboolean
clika_model_call (ClikaContext *queue, ClikaModel *model, const ClikaBinding *inputs,
                  guint n_inputs, ClikaBinding *outputs, guint n_outputs, GError **error)
{
  for (guint i = 0; outputs && i < n_outputs; i++)
    outputs[i].tensor = NULL;
  if (!CLIKA_GIVEN (model, error) || (n_inputs > 0 && !CLIKA_GIVEN (inputs, error)) ||
      (n_outputs > 0 && !CLIKA_GIVEN (outputs, error)))
    return FALSE;

  gsize n_ports = clika_model_get_n_inputs (model) + clika_model_get_n_outputs (model);
  g_autoptr (Call) call = g_malloc0 (sizeof *call + n_ports * sizeof (guint));
  *call = (Call){clika_model_ref (model), n_inputs, n_outputs};
  if (!find_slots (model, TRUE, inputs, n_inputs, call->slots, error) ||
      !find_slots (model, FALSE, outputs, n_outputs, call->slots + n_inputs, error))
    return FALSE;

  g_autofree ClikaTensor **tensors = g_new0 (ClikaTensor *, n_ports);
  ClikaTensor **results = tensors + n_inputs;
  for (guint i = 0; i < n_inputs; i++)
    tensors[i] = inputs[i].tensor;
  if (clika_is_queue (queue))
    clika_queue_push (queue,
                      &(ClikaWork){run_call, g_steal_pointer (&call), (GDestroyNotify) call_free,
                                   tensors, n_inputs, n_outputs},
                      results);
  else if (!run_call (NULL, call, tensors, results, error))
    return FALSE;
  for (guint i = 0; i < n_outputs; i++)
    outputs[i].tensor = results[i];
  return TRUE;
}
