/* Numbers into tensors, and out of them. */
#include <clika/elements.h>
#include <math.h>

#include "engine/api/dispatch.h"
#include "engine/core/element.h"
#include "engine/operators/index.h"
#include "engine/operators/interpreter.h"

/* A summary shows this many positions at each end of an axis, and this many elements in all. */
#define SHOWN_AT_EDGE 3
#define MOST_SHOWN 256

gboolean
clika_type_check_number (ClikaType type, double number, GError **error)
{
  guint64 element;
  char text[G_ASCII_DTOSTR_BUF_SIZE];

  if (clika_type_is_float (type) || clika_type_size (type) == 0)
    return TRUE;
  clika_element_set_float (type, &element, 0, number);
  return clika_element_get_float (type, &element, 0) == number ||
         CLIKA_FAIL (error, TYPE_MISMATCH, "%s cannot hold %s", clika_type_name (type),
                     g_ascii_formatd (text, sizeof text, "%g", number));
}

static ClikaTensor *
allocate (const ClikaContext *context, ClikaType type, guint rank, const gint64 *shape,
          GError **error)
{
  return clika_tensor_new_result (context ? context->allocator : NULL, type, rank, shape, error);
}

/* A tensor of the caller's dense memory, for the length of one call. */
static gboolean
lend (ClikaTensor *lent, const ClikaTensor *like, gconstpointer data, gsize size, GError **error)
{
  if (size != clika_tensor_get_size (like))
    return CLIKA_FAIL (error, SHAPE_MISMATCH, "the elements have %zu bytes, not %zu",
                       clika_tensor_get_size (like), size);
  clika_tensor_init (lent, like->type, like->rank, like->shape);
  lent->data = (gpointer) data;
  return size == 0 || CLIKA_GIVEN (data, error);
}

ClikaTensor *
clika_tensor_new_full (ClikaContext *context, ClikaType type, guint rank, const gint64 *shape,
                       double value, GError **error)
{
  g_autoptr (ClikaTensor) tensor = allocate (context, type, rank, shape, error);
  ClikaScalar scalar;

  return tensor && clika_scalar_init (&scalar, type, value, error) &&
                 clika_tensor_assign (tensor, &scalar.tensor, error)
             ? g_steal_pointer (&tensor)
             : NULL;
}

ClikaTensor *
clika_tensor_new_from_data (ClikaContext *context, ClikaType type, guint rank, const gint64 *shape,
                            gconstpointer data, gsize size, GError **error)
{
  g_autoptr (ClikaTensor) tensor = allocate (context, type, rank, shape, error);
  ClikaTensor given;

  return tensor && lend (&given, tensor, data, size, error) &&
                 clika_tensor_assign (tensor, &given, error)
             ? g_steal_pointer (&tensor)
             : NULL;
}

ClikaTensor *
clika_tensor_new_range (ClikaContext *context, ClikaType type, gint64 count, double start,
                        double step, GError **error)
{
  g_autoptr (ClikaTensor) tensor = allocate (context, type, 1, &count, error);

  for (gint64 i = 0; tensor && i < count; i++) {
    double number = start + step * (double) i;

    if ((i < 2 || i == count - 1) && !clika_type_check_number (type, number, error))
      return NULL;
    clika_element_set_float (type, tensor->data, i, number);
  }
  return g_steal_pointer (&tensor);
}

ClikaTensor *
clika_tensor_new_random (ClikaContext *context, ClikaType type, guint rank, const gint64 *shape,
                         double low, double high, guint32 seed, GError **error)
{
  if (!clika_type_is_float (type)) {
    (void) CLIKA_FAIL (error, TYPE_MISMATCH, "random numbers are floats, not %s",
                       clika_type_name (type));
    return NULL;
  }

  ClikaTensor *tensor = allocate (context, type, rank, shape, error);
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  for (gint64 i = 0; tensor && i < tensor->count; i++)
    clika_element_set_float (type, tensor->data, i, g_rand_double_range (random, low, high));
  return tensor;
}

static gboolean
check_type (const ClikaTensor *tensor, ClikaType type, GError **error)
{
  return clika_tensor_check (tensor, error) &&
         (tensor->type == type ||
          CLIKA_FAIL (error, TYPE_MISMATCH, "the tensor holds %s, not %s",
                      clika_type_name (tensor->type), clika_type_name (type)));
}

gboolean
clika_tensor_read (ClikaTensor *tensor, ClikaType type, gpointer elements, gsize size,
                   GError **error)
{
  ClikaTensor destination;

  return check_type (tensor, type, error) && lend (&destination, tensor, elements, size, error) &&
         clika_tensor_assign (&destination, tensor, error);
}

gboolean
clika_tensor_read_element (ClikaTensor *tensor, const gint64 *index, ClikaType type,
                           gpointer element, GError **error)
{
  gint64 position[CLIKA_MAX_RANK] = {0};

  if (!check_type (tensor, type, error) || !CLIKA_GIVEN (element, error))
    return FALSE;
  if (!index && tensor->count != 1)
    return CLIKA_FAIL (error, SHAPE_MISMATCH,
                       "the tensor has %" G_GINT64_FORMAT " elements, and no index was given",
                       tensor->count);
  for (guint axis = 0; index && axis < tensor->rank; axis++) {
    position[axis] = index[axis];
    if (!clika_index_resolve (&position[axis], tensor->shape[axis], error))
      return FALSE;
  }

  ClikaView view = clika_view_of_tensor (tensor);
  gconstpointer source = clika_view_at (&view, position);
  if (tensor->device)
    return clika_device_download (tensor->device, element, source, clika_type_size (type), error);
  memcpy (element, source, clika_type_size (type));
  return TRUE;
}

static void
append_number (GString *text, ClikaType type, gconstpointer data)
{
  char digits[G_ASCII_DTOSTR_BUF_SIZE];

  if (clika_type_is_float (type))
    g_string_append (text, g_ascii_formatd (digits, sizeof digits, "%g",
                                            clika_element_get_float (type, data, 0)));
  else if (type == CLIKA_TYPE_BOOL)
    g_string_append (text, clika_element_get_int (type, data, 0) ? "true" : "false");
  else if (type == CLIKA_TYPE_UINT64)
    g_string_append_printf (text, "%" G_GUINT64_FORMAT, *(const guint64 *) data);
  else
    g_string_append_printf (text, "%" G_GINT64_FORMAT, clika_element_get_int (type, data, 0));
}

static void
append_elements (GString *text, ClikaView view, int *budget)
{
  if (view.rank == 0) {
    append_number (text, view.type, view.data);
    --*budget;
    return;
  }
  g_string_append_c (text, '[');
  for (gint64 i = 0, size = view.shape[0]; i < size; i++) {
    g_string_append (text, i > 0 ? ", " : "");
    if (*budget <= 0 || (i == SHOWN_AT_EDGE && size > 2 * SHOWN_AT_EDGE + 1)) {
      g_string_append (text, "...");
      i = size - 1 - (*budget > 0 ? SHOWN_AT_EDGE : 0);
    } else {
      append_elements (text, clika_view_pick (view, 0, i), budget);
    }
  }
  g_string_append_c (text, ']');
}

char *
clika_tensor_to_string (ClikaTensor *tensor)
{
  g_autoptr (GError) error = NULL;

  if (clika_tensor_get_element_type (tensor) == CLIKA_TYPE_SEQUENCE)
    return g_strdup_printf ("sequence of %" G_GINT64_FORMAT, tensor->count);

  g_autoptr (ClikaTensor) local = clika_tensor_to (tensor, "cpu", &error);
  if (!local)
    return g_strdup_printf ("%s: %s", clika_status_name (error->code), error->message);

  g_autofree char *shape = clika_format_shape (local->rank, local->shape);
  GString *text = g_string_new (NULL);
  g_string_printf (text, "%s%s on %s: ", clika_type_name (local->type), shape,
                   clika_tensor_get_device (tensor)->name);
  if (local->count == 0)
    g_string_append (text, "[]");
  else
    append_elements (text, clika_view_of_tensor (local), &(int){MOST_SHOWN});
  return g_string_free (text, FALSE);
}
