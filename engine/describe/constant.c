#include "engine/describe/constant.h"

#include <clika/npy.h>
#include <math.h>

#include "engine/core/element.h"
#include "engine/core/error.h"
#include "engine/core/tensor.h"
#include "engine/core/text.h"
#include "engine/describe/ports.h"

static ClikaType
choose_type (const ClikaPort *port)
{
  return port->type ? clika_type_widen (port->type) : CLIKA_TYPE_FLOAT32;
}

static ClikaTensor *
load_file (const ClikaPort *port, const char *name, const char *folder, GError **error)
{
  g_autofree char *path = folder && !g_path_is_absolute (name)
                              ? g_build_filename (folder, name, NULL)
                              : g_strdup (name);
  g_autoptr (ClikaTensor) tensor = clika_tensor_load_npy (path, error);
  if (!tensor)
    return NULL;

  ClikaPort found = {.rank = (int) clika_tensor_get_rank (tensor)};
  memcpy (found.shape, clika_tensor_get_shape (tensor), found.rank * sizeof *found.shape);
  if (clika_ports_agree (port, &found))
    return clika_tensor_cast_plainly (tensor, choose_type (port), error);

  g_autofree char *shape = clika_format_shape (found.rank, found.shape);
  (void) CLIKA_FAIL (error, SHAPE_MISMATCH, "%s holds %s", path, shape);
  return NULL;
}

static ClikaTensor *
make_room (const ClikaPort *port, guint n_numbers, GError **error)
{
  gint64 shape[CLIKA_MAX_RANK] = {n_numbers}, left = n_numbers;
  int last_open = -1;

  if (port->rank < 0)
    return clika_tensor_new (choose_type (port), n_numbers > 1, shape, error);
  for (int axis = 0; axis < port->rank; axis++) {
    shape[axis] = port->shape[axis] < 0 ? 1 : port->shape[axis];
    left /= MAX (shape[axis], 1);
    if (port->shape[axis] < 0)
      last_open = axis;
  }
  if (last_open >= 0)
    shape[last_open] = MAX (left, 1);
  return clika_tensor_new (choose_type (port), port->rank, shape, error);
}

static gboolean
set_element (ClikaTensor *tensor, gint64 index, const char *text, GError **error)
{
  const ClikaType type = clika_tensor_get_element_type (tensor);
  const gboolean is_true = g_ascii_strcasecmp (text, "true") == 0;
  gpointer data = clika_tensor_get_data (tensor);
  gint64 whole = is_true;
  char *end;

  if (clika_type_is_float (type)) {
    const double number = g_ascii_strtod (text, &end);

    clika_element_set_float (type, data, index, number);
    if (!*end && isfinite (number))
      return TRUE;
  } else if (is_true || g_ascii_strcasecmp (text, "false") == 0 ||
             g_ascii_string_to_signed (text, 10, G_MININT64, G_MAXINT64, &whole, NULL)) {
    clika_element_set_int (type, data, index, whole);
    if (clika_element_get_int (type, data, index) == whole)
      return TRUE;
  }
  return CLIKA_FAIL (error, INVALID_ARGUMENT, "'%s' is neither a .npy file nor a value of %s", text,
                     clika_type_name (type));
}

static gboolean
fill (ClikaTensor *tensor, GStrv numbers, GError **error)
{
  const gint64 count = clika_tensor_get_count (tensor), n_numbers = g_strv_length (numbers);
  const gsize size = clika_type_size (clika_tensor_get_element_type (tensor));
  char *data = clika_tensor_get_data (tensor);

  if (n_numbers != 1 && n_numbers != count)
    return CLIKA_FAIL (error, SHAPE_MISMATCH, "it takes 1 number or %" G_GINT64_FORMAT ", not %u",
                       count, (guint) n_numbers);
  for (gint64 i = 0; i < count; i++)
    if (i >= n_numbers)
      memcpy (data + i * size, data, size);
    else if (!set_element (tensor, i, numbers[i], error))
      return FALSE;
  return TRUE;
}

ClikaTensor *
clika_constant_parse (const ClikaPort *port, const char *text, const char *folder, GError **error)
{
  if (g_str_has_suffix (text, ".npy"))
    return load_file (port, text, folder, error);

  g_auto (GStrv) numbers = clika_text_split (text, " ,[]()");
  g_autoptr (ClikaTensor) tensor = make_room (port, g_strv_length (numbers), error);
  return tensor && fill (tensor, numbers, error) ? g_steal_pointer (&tensor) : NULL;
}
