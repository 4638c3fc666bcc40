/* The inputs, outputs and metadata that a file declares. */
#include "engine/onnx/parts.h"

char *
clika_signature_keep_text (ClikaSignature *signature, const char *text)
{
  g_autofree char *valid = g_utf8_make_valid (clika_onnx_text (text), -1);

  return g_string_chunk_insert (signature->strings, valid);
}

static gboolean read_port_type (ClikaSignature *signature, const Clika__Onnx__Type *type,
                                ClikaPort *port, GError **error);

static gboolean
read_content_type (ClikaSignature *signature, const Clika__Onnx__Container *container,
                   ClikaPort *port, GError **error)
{
  Clika__Onnx__Type *type =
      clika__onnx__type__unpack (NULL, container->elem_type.len, container->elem_type.data);

  if (!type)
    return CLIKA_FAIL (error, INVALID_MODEL, "its type is damaged");

  gboolean read = read_port_type (signature, type, port, error);
  clika__onnx__type__free_unpacked (type, NULL);
  return read;
}

/* Without @signature, the names of open dimensions are left out. */
static gboolean
read_port_type (ClikaSignature *signature, const Clika__Onnx__Type *type, ClikaPort *port,
                GError **error)
{
  if (type->n_optional_type == 1 && !port->is_optional && !port->is_sequence) {
    port->is_optional = TRUE;
    return read_content_type (signature, type->optional_type[0], port, error);
  }
  if (type->n_sequence_type == 1 && !port->is_sequence) {
    port->is_sequence = TRUE;
    return read_content_type (signature, type->sequence_type[0], port, error);
  }
  if (type->n_tensor_type != 1)
    return CLIKA_FAIL (error, UNSUPPORTED,
                       "it is not a tensor or a sequence of tensors, nor an optional one");

  const Clika__Onnx__TensorType *tensor = type->tensor_type[0];
  if (tensor->elem_type != CLIKA_TYPE_NONE && !clika_onnx_check_type (tensor->elem_type, error))
    return FALSE;
  port->type = tensor->elem_type;
  if (tensor->n_shape == 0)
    return TRUE;

  const Clika__Onnx__Shape *shape = tensor->shape[0];
  if (!clika_onnx_check_rank (shape->n_dim, error))
    return FALSE;
  port->rank = (int) shape->n_dim;
  for (int axis = 0; axis < port->rank; axis++) {
    const Clika__Onnx__Dimension *dim = shape->dim[axis];

    port->shape[axis] = dim->has_dim_value ? MAX (dim->dim_value, -1) : -1;
    if (signature && port->shape[axis] < 0 && *clika_onnx_text (dim->dim_param))
      port->symbols[axis] = clika_signature_keep_text (signature, dim->dim_param);
  }
  return TRUE;
}

ClikaPort
clika_onnx_read_inner_port (const Clika__Onnx__ValueInfo *info)
{
  ClikaPort port = {.rank = -1};

  if (info->n_type > 0)
    read_port_type (NULL, info->type[0], &port, NULL);
  return port;
}

static gboolean
add_port (ClikaOnnxReader *reader, GArray *ports, const Clika__Onnx__ValueInfo *info,
          GError **error)
{
  ClikaSignature *signature = reader->signature;
  gboolean is_input = ports == signature->inputs;
  ClikaPort port = {.name = clika_signature_keep_text (signature, info->name), .rank = -1};
  const char *kind = is_input ? "input" : "output";
  GError *cause = NULL;

  if (((info->n_type > 0 && !read_port_type (signature, info->type[0], &port, &cause)) ||
       (is_input && !clika_onnx_check_type (port.type, &cause))) &&
      !clika_onnx_excuse (reader, kind, port.name, &cause)) {
    g_propagate_prefixed_error (error, cause, "%s \"%s\": ", kind, port.name);
    return FALSE;
  }
  g_array_append_val (ports, port);
  return TRUE;
}

gboolean
clika_onnx_read_signature (ClikaOnnxScope *scope, const Clika__Onnx__Model *model, GError **error)
{
  ClikaSignature *signature = scope->reader->signature;
  const Clika__Onnx__Graph *graph = model->graph[0];

  for (gsize i = 0; i < graph->n_input; i++)
    if (!g_hash_table_contains (scope->values, clika_onnx_text (graph->input[i]->name)) &&
        !add_port (scope->reader, signature->inputs, graph->input[i], error))
      return FALSE;
  for (gsize i = 0; i < graph->n_output; i++)
    if (!add_port (scope->reader, signature->outputs, graph->output[i], error))
      return FALSE;
  for (gsize i = 0; i < model->n_metadata_props; i++)
    g_hash_table_insert (signature->metadata,
                         clika_signature_keep_text (signature, model->metadata_props[i]->key),
                         clika_signature_keep_text (signature, model->metadata_props[i]->value));
  return TRUE;
}

void
clika_signature_init (ClikaSignature *signature)
{
  signature->inputs = g_array_new (FALSE, FALSE, sizeof (ClikaPort));
  signature->outputs = g_array_new (FALSE, FALSE, sizeof (ClikaPort));
  signature->metadata = clika_onnx_new_name_table ();
  signature->strings = g_string_chunk_new (256);
  signature->unsupported = g_array_new (FALSE, FALSE, sizeof (ClikaUnsupported));
}

void
clika_signature_clear (ClikaSignature *signature)
{
  g_clear_pointer (&signature->inputs, g_array_unref);
  g_clear_pointer (&signature->outputs, g_array_unref);
  g_clear_pointer (&signature->unsupported, g_array_unref);
  g_clear_pointer (&signature->metadata, g_hash_table_unref);
  g_clear_pointer (&signature->strings, g_string_chunk_free);
}
