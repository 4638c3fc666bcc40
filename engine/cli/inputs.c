/* A request's inputs: from files, or invented. */
#include <string.h>

#include "tool.h"

#define SEED 1
#define DEFAULT_SIZE 224

/* The input that "NAME=VALUE" is for, or -1. Both sides may hold "=", so the longest name that
 * fits is taken. A model's only input needs no name. */
static int
find_slot (const ClikaModel *model, const char *argument, const char **value)
{
  guint n_inputs = clika_model_get_n_inputs (model);
  int found = n_inputs == 1 && !strchr (argument, '=') ? 0 : -1;

  *value = argument;
  for (guint slot = 0; slot < n_inputs; slot++) {
    const char *name = clika_model_get_input (model, slot)->name;
    gsize length = strlen (name);

    if (g_str_has_prefix (argument, name) && argument[length] == '=' &&
        argument + length >= *value) {
      found = (int) slot;
      *value = argument + length + 1;
    }
  }
  return found;
}

/* Returns the value of each input among @arguments, or NULL for those that have none. */
static const char **
sort_by_slot (const ClikaModel *model, const char *option, char **arguments, GError **error)
{
  guint n_inputs = clika_model_get_n_inputs (model);
  g_autofree const char **values = g_new0 (const char *, n_inputs + 1);

  for (; arguments && *arguments; arguments++) {
    const char *value = NULL;
    int slot = find_slot (model, *arguments, &value);

    if (slot >= 0) {
      values[slot] = value;
      continue;
    }

    g_autoptr (GString) names = g_string_new (NULL);
    for (guint i = 0; i < n_inputs; i++)
      g_string_append_printf (names, "%s\"%s\"", i > 0 ? ", " : "",
                              clika_model_get_input (model, i)->name);
    (void) TOOL_MISUSE (error, "%s %s names no input of the model, which has %s", option,
                        *arguments, n_inputs > 0 ? names->str : "none");
    return NULL;
  }
  return g_steal_pointer (&values);
}

static gboolean
parse_shape (const char *text, ClikaPort *port, GError **error)
{
  g_auto (GStrv) sizes = g_strsplit_set (text, "x,", CLIKA_MAX_RANK);

  for (port->rank = 0; sizes[port->rank]; port->rank++)
    if (!g_ascii_string_to_signed (sizes[port->rank], 10, 0, G_MAXINT64, &port->shape[port->rank],
                                   NULL))
      return TOOL_MISUSE (error, "\"%s\" is not a shape of up to %d sizes, such as 1x3x640x640",
                          text, CLIKA_MAX_RANK);
  return TRUE;
}

static gboolean
choose_open_sizes (ClikaPort *port, GError **error)
{
  if (port->rank < 0)
    return TOOL_MISUSE (error, "the model gives no shape for \"%s\"; use --shape or --input",
                        port->name);
  for (int axis = 0; axis < port->rank; axis++) {
    gboolean is_color = axis == 1 && port->rank == 4 && (port->shape[3] < 0 || port->shape[3] > 4);

    if (port->shape[axis] < 0)
      port->shape[axis] = axis == 0 ? 1 : is_color ? 3 : DEFAULT_SIZE;
  }
  return TRUE;
}

/* Floats are uniform in [0, 1) and uint8 in [0, 255]. Other types, which tend to be masks, sizes
 * and indices, are 1. */
static ClikaTensor *
invent_input (ClikaPort port, const char *shape, GError **error)
{
  if (!(shape ? parse_shape (shape, &port, error) : choose_open_sizes (&port, error)))
    return NULL;

  g_autoptr (ClikaTensor) noise =
      clika_tensor_new (CLIKA_TYPE_FLOAT32, port.rank, port.shape, error);
  if (!noise)
    return NULL;

  g_autoptr (GRand) random = g_rand_new_with_seed (SEED);
  gboolean is_float = strstr (clika_type_name (port.type), "float") != NULL;
  float *data = clika_tensor_get_data (noise);
  for (gint64 i = 0; i < clika_tensor_get_count (noise); i++)
    data[i] = is_float                        ? (float) g_rand_double (random)
              : port.type == CLIKA_TYPE_UINT8 ? (float) g_rand_int_range (random, 0, 256)
                                              : 1;

  g_autoptr (ClikaTensor) tensor = clika_tensor_cast (noise, port.type, error);
  return tensor && port.is_sequence ? clika_tensor_new_sequence (&tensor, 1, error)
                                    : g_steal_pointer (&tensor);
}

/* A model of sound works only with its own window and rate, which its description knows. */
static GPtrArray *
find_examples (ClikaModel *model)
{
  g_autoptr (ClikaDescription) description =
      clika_model_find_medium (model, NULL) == CLIKA_MEDIUM_SOUND
          ? clika_description_new (model, NULL, NULL)
          : NULL;

  return description ? clika_description_make_sound_inputs (description, model) : NULL;
}

static ClikaTensor *
follow_example (ClikaPort port, ClikaTensor *example, GError **error)
{
  if (clika_tensor_get_element_type (example) != CLIKA_TYPE_FLOAT32)
    return clika_tensor_ref (example);
  port.rank = (int) clika_tensor_get_rank (example);
  memcpy (port.shape, clika_tensor_get_shape (example), port.rank * sizeof *port.shape);
  return invent_input (port, NULL, error);
}

/* A sequence is a folder with 0.npy, 1.npy and so on. */
static ClikaTensor *
load_input (const ClikaPort *port, const char *path, GError **error)
{
  if (!port->is_sequence || !g_file_test (path, G_FILE_TEST_IS_DIR))
    return clika_tensor_load_npy (path, error);

  g_autoptr (GPtrArray) items =
      g_ptr_array_new_with_free_func ((GDestroyNotify) clika_tensor_unref);
  for (;;) {
    g_autofree char *file = g_strdup_printf ("%s/%u.npy", path, items->len);

    if (!g_file_test (file, G_FILE_TEST_EXISTS))
      return clika_tensor_new_sequence ((ClikaTensor **) items->pdata, items->len, error);
    g_ptr_array_add (items, clika_tensor_load_npy (file, error));
    if (!items->pdata[items->len - 1])
      return NULL;
  }
}

gboolean
tool_set_inputs (Tool *tool, gboolean invent, GError **error)
{
  if (!clika_model_check_support (tool->model, error))
    return FALSE;

  g_autofree const char **paths = sort_by_slot (tool->model, "--input", tool->inputs, error);
  g_autofree const char **shapes =
      paths ? sort_by_slot (tool->model, "--shape", tool->shapes, error) : NULL;
  if (!shapes)
    return FALSE;

  g_autoptr (GPtrArray) examples = invent && !tool->inputs ? find_examples (tool->model) : NULL;

  for (guint slot = 0; slot < clika_model_get_n_inputs (tool->model); slot++) {
    const ClikaPort *port = clika_model_get_input (tool->model, slot);
    const char *path = paths[slot];

    if (!path && port->is_optional)
      continue;
    if (!path && !invent)
      return TOOL_MISUSE (error, "input \"%s\" is missing; give --input %s=FILE.npy", port->name,
                          port->name);

    g_autoptr (ClikaTensor) tensor = path ? load_input (port, path, error)
                                     : examples && !shapes[slot]
                                         ? follow_example (*port, examples->pdata[slot], error)
                                         : invent_input (*port, shapes[slot], error);
    if (!tensor || !clika_request_set_input (tool->request, slot, tensor, error))
      return FALSE;

    g_autofree char *shape =
        clika_format_shape (clika_tensor_get_rank (tensor), clika_tensor_get_shape (tensor));
    g_string_append_printf (tool->input_shapes, "%s%s %s", tool->input_shapes->len > 0 ? ", " : "",
                            port->name, shape);
  }
  return TRUE;
}
