/* Casts, and arithmetic on the 16-bit floats, which no operator's kernel takes. */
#include "engine/api/dispatch.h"
#include "engine/core/element.h"
#include "engine/program/runner.h"

static gboolean
is_narrow (ClikaType type)
{
  return type == CLIKA_TYPE_FLOAT16 || type == CLIKA_TYPE_BFLOAT16;
}

static ClikaTensor *
cast_on_host (const ClikaContext *context, ClikaTensor *tensor, ClikaType type, GError **error)
{
  g_autoptr (ClikaTensor) result = NULL, dense = NULL;

  if (type == tensor->type) {
    result = clika_tensor_copy_in (context->allocator, tensor, error);
  } else if ((dense = clika_tensor_to_dense (tensor, error)) &&
             (result = clika_tensor_new_result (context->allocator, type, dense->rank, dense->shape,
                                                error))) {
    clika_elements_convert (type, result->data, dense->type, dense->data, dense->count);
  }
  return result && tensor->device ? clika_tensor_to_device (result, tensor->device, error)
                                  : g_steal_pointer (&result);
}

ClikaTensor *
clika_tensor_convert_in (ClikaContext *context, ClikaTensor *tensor, ClikaType type, GError **error)
{
  static ClikaNamedOperator cast = {.name = "Cast"};
  ClikaArgument to = {"to", .integer = type};
  ClikaOperation operation = {
      clika_named_get (&cast), {&tensor, 1, &to, 1, .opset = CLIKA_NEWEST_OPSET}, 1, NULL};
  ClikaTensor *result = NULL;

  if ((is_narrow (type) && !clika_type_is_float (tensor->type)) ||
      (is_narrow (tensor->type) && type != tensor->type && type != CLIKA_TYPE_FLOAT32)) {
    g_autoptr (ClikaTensor) wide =
        clika_tensor_convert_in (context, tensor, CLIKA_TYPE_FLOAT32, error);

    return wide ? clika_tensor_convert_in (context, wide, type, error) : NULL;
  }
  if (type == tensor->type || is_narrow (type) || is_narrow (tensor->type) ||
      (tensor->device && tensor->device != context->device))
    result = cast_on_host (context, tensor, type, error);
  else
    clika_dispatch (context, &operation, &result, error);
  if (result)
    result->medium = tensor->medium;
  return result;
}

ClikaTensor *
clika_tensor_cast (ClikaTensor *tensor, ClikaType type, GError **error)
{
  if (!clika_tensor_wait (tensor, error))
    return NULL;
  if (tensor->type == type)
    return clika_tensor_ref (tensor);
  return clika_tensor_check (tensor, error)
             ? clika_tensor_convert_in (clika_context_get_default (), tensor, type, error)
             : NULL;
}

gboolean
clika_dispatch_widened (ClikaContext *context, const ClikaOperation *operation,
                        ClikaTensor **output, GError **error)
{
  const ClikaType type = operation->call.inputs[0]->type;

  if (G_LIKELY (!is_narrow (type)))
    return clika_dispatch (context, operation, output, error);

  ClikaTensor *inputs[2] = {NULL};
  g_autoptr (ClikaTensor) result = NULL;
  gboolean done = TRUE;
  for (guint i = 0; done && i < operation->call.n_inputs; i++)
    done = (inputs[i] = cast_on_host (context, operation->call.inputs[i], CLIKA_TYPE_FLOAT32,
                                      error)) != NULL;

  ClikaOperation wide = *operation;
  wide.call.inputs = inputs;
  wide.spare = inputs[0];
  done = done && clika_dispatch (context, &wide, &result, error);
  clika_tensors_clear (inputs, G_N_ELEMENTS (inputs));
  if (done)
    *output = result->type == CLIKA_TYPE_FLOAT32 ? cast_on_host (context, result, type, error)
                                                 : g_steal_pointer (&result);
  return *output != NULL;
}
