/* Tensors that see another's elements, or a caller's, with other strides. */
#include "engine/api/strided.h"
#include "engine/devices/device.h"
#include "engine/graph/layout.h"
#include "engine/operators/index.h"
#include "engine/operators/interpreter.h"

gboolean
clika_tensor_check (const ClikaTensor *tensor, GError **error)
{
  if (!clika_tensor_wait (tensor, error))
    return FALSE;
  if (tensor->type == CLIKA_TYPE_SEQUENCE)
    return CLIKA_FAIL (error, TYPE_MISMATCH, "a sequence was given in place of a tensor");
  return clika_tensor_get_data (tensor) || tensor->count == 0 ||
         CLIKA_FAIL (error, INVALID_ARGUMENT, "the tensor wraps NULL");
}

/* An axis below 0 counts from the end. */
static gboolean
resolve_axis (const ClikaTensor *tensor, gint64 *axis, GError **error)
{
  return clika_index_resolve (axis, tensor->rank, NULL) ||
         CLIKA_FAIL (error, INVALID_ARGUMENT, "there is no axis %d among %u", (int) *axis,
                     tensor->rank);
}

ClikaReach
clika_tensor_get_reach (const ClikaTensor *tensor)
{
  gint64 size = (gint64) clika_type_size (tensor->type), before = 0, after = size;

  if (tensor->count == 0)
    return (ClikaReach){tensor->data, 0};
  for (guint axis = 0; axis < tensor->rank; axis++)
    *(tensor->strides[axis] < 0 ? &before : &after) +=
        ABS (tensor->strides[axis]) * (tensor->shape[axis] - 1) * size;
  return (ClikaReach){(char *) tensor->data - before, before + after};
}

gboolean
clika_tensors_overlap (const ClikaTensor *a, const ClikaTensor *b)
{
  ClikaReach x = clika_tensor_get_reach (a), y = clika_tensor_get_reach (b);

  return x.size > 0 && y.size > 0 && x.start < y.start + y.size && y.start < x.start + x.size;
}

static gboolean
check_memory (const ClikaTensor *tensor, GError **error)
{
  const double most_bytes = 0x1p56;
  double reach = 0, size = (double) clika_type_size (tensor->type);

  for (guint axis = 0; axis < tensor->rank; axis++)
    reach += ABS ((double) tensor->strides[axis]) * (double) (tensor->shape[axis] - 1) * size;
  if (reach > most_bytes)
    return CLIKA_FAIL (error, LIMIT_EXCEEDED, "the strides reach past any memory");
  if (GPOINTER_TO_SIZE (tensor->data) % clika_type_size (tensor->type) != 0)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "the memory is not aligned for %s",
                       clika_type_name (tensor->type));
  return clika_tensor_check (tensor, error);
}

ClikaTensor *
clika_tensor_wrap_strided (const ClikaDevice *device, ClikaType type, guint rank,
                           const gint64 *shape, const gint64 *strides, gpointer data,
                           GDestroyNotify release, gpointer user_data, GError **error)
{
  g_autoptr (ClikaTensor) tensor =
      clika_tensor_new_borrowed (type, rank, shape, data, release, user_data, error);

  if (!tensor)
    return NULL;
  tensor->device = device && device->klass->accelerator ? device : NULL;
  if (strides)
    clika_tensor_set_strides (tensor, strides);
  if (!check_memory (tensor, error))
    return NULL;
  clika_tensor_set_wrapped (tensor, device ? device->ledger : &clika_system_ledger,
                            clika_tensor_get_reach (tensor).size);
  return g_steal_pointer (&tensor);
}

ClikaTensor *
clika_tensor_new_view (ClikaTensor *source, const ClikaView *view, GError **error)
{
  ClikaTensor *tensor = clika_tensor_new_bare (view->type, view->rank, view->shape, error);

  if (tensor) {
    tensor->data = view->data;
    tensor->device = source->device;
    clika_tensor_set_strides (tensor, view->strides);
    clika_tensor_set_base (tensor, source);
  }
  return tensor;
}

static ClikaTensor *
refuse_shape (const ClikaTensor *tensor, const char *verb, guint rank, const gint64 *shape,
              GError **error)
{
  g_autofree char *from = clika_format_shape (tensor->rank, tensor->shape);
  g_autofree char *to = clika_format_shape (rank, shape);

  (void) CLIKA_FAIL (error, SHAPE_MISMATCH, "%s cannot be %s to %s", from, verb, to);
  return NULL;
}

/* Gives @view the new shape, if the elements need not move for that. */
static gboolean
restride (ClikaView *view, guint rank, const gint64 *shape)
{
  ClikaShape from = {.rank = view->rank}, to = {.rank = rank};
  ClikaLayout layout = {0};

  for (guint axis = 0; axis < view->rank; axis++) {
    from.dims[axis] = clika_dim (view->shape[axis]);
    layout.strides[axis] = clika_dim (view->strides[axis]);
  }
  for (guint axis = 0; axis < rank; axis++)
    to.dims[axis] = clika_dim (shape[axis]);
  if (!clika_layout_reshape (&layout, &from, &to))
    return FALSE;
  view->rank = rank;
  for (guint axis = 0; axis < rank; axis++) {
    view->shape[axis] = shape[axis];
    view->strides[axis] = layout.strides[axis].hint;
  }
  return TRUE;
}

ClikaTensor *
clika_tensor_reshape (ClikaTensor *tensor, guint rank, const gint64 *shape, GError **error)
{
  gint64 sizes[CLIKA_MAX_RANK], count, *open = NULL;

  if (!clika_tensor_check (tensor, error) || !clika_rule_check_result_rank (rank, error) ||
      (rank > 0 && !CLIKA_GIVEN (shape, error)))
    return NULL;
  for (guint axis = 0; axis < rank; axis++) {
    sizes[axis] = shape[axis];
    if (shape[axis] == -1 && !open)
      *(open = &sizes[axis]) = 1;
  }
  if (!clika_count_elements (tensor->type, rank, sizes, &count, error))
    return NULL;
  if (open && count > 0)
    count *= *open = tensor->count / count;
  if (count != tensor->count)
    return refuse_shape (tensor, "reshaped", rank, shape, error);

  ClikaView view = clika_view_of_tensor (tensor);
  if (restride (&view, rank, sizes))
    return clika_tensor_new_view (tensor, &view, error);

  g_autoptr (ClikaTensor) copy = clika_tensor_copy (tensor, error);
  g_autoptr (ClikaTensor) placed =
      clika_tensor_to_device (copy, clika_tensor_get_device (tensor), error);
  return clika_tensor_reshape (placed, rank, sizes, error);
}

ClikaTensor *
clika_tensor_permute (ClikaTensor *tensor, const int *order, GError **error)
{
  if (!clika_tensor_check (tensor, error))
    return NULL;

  ClikaView view = clika_view_of_tensor (tensor);
  for (guint axis = 0, seen = 0; axis < view.rank; axis++) {
    gint64 source = order ? order[axis] : -1 - (gint64) axis;

    if (!resolve_axis (tensor, &source, error))
      return NULL;
    if (seen >> source & 1) {
      (void) CLIKA_FAIL (error, INVALID_ARGUMENT, "axis %d is named twice", (int) source);
      return NULL;
    }
    seen |= 1U << source;
    view.shape[axis] = tensor->shape[source];
    view.strides[axis] = tensor->strides[source];
  }
  return clika_tensor_new_view (tensor, &view, error);
}

static gint64
clip_bound (gint64 bound, gint64 size, gint64 step)
{
  gint64 position = bound < 0 ? bound + size : bound, shift = step < 0;

  return CLAMP (position, -shift, size - shift);
}

ClikaTensor *
clika_tensor_slice (ClikaTensor *tensor, int axis, gint64 start, gint64 end, gint64 step,
                    GError **error)
{
  gint64 along = axis;

  if (!clika_tensor_check (tensor, error) || !resolve_axis (tensor, &along, error) ||
      !(step != 0 || CLIKA_FAIL (error, INVALID_ARGUMENT, "a slice's step cannot be 0")))
    return NULL;

  gint64 size = tensor->shape[along], first = clip_bound (start, size, step);
  gint64 distance = (clip_bound (end, size, step) - first) * (step < 0 ? -1 : 1);
  gint64 length = distance > 0 ? 1 + ABS ((distance - 1) / step) : 0;
  ClikaView view =
      clika_view_narrow (clika_view_of_tensor (tensor), along, length > 0 ? first : 0, length);
  view.strides[along] *= length > 1 ? step : 1;

  ClikaTensor *slice = clika_tensor_new_view (tensor, &view, error);
  if (slice)
    slice->medium = tensor->medium;
  return slice;
}

ClikaTensor *
clika_tensor_select (ClikaTensor *tensor, int axis, gint64 position, GError **error)
{
  gint64 along = axis;

  if (!clika_tensor_check (tensor, error) || !resolve_axis (tensor, &along, error) ||
      !clika_index_resolve (&position, tensor->shape[along], error))
    return NULL;

  ClikaView view = clika_view_pick (clika_view_of_tensor (tensor), along, position);
  return clika_tensor_new_view (tensor, &view, error);
}

ClikaTensor *
clika_tensor_broadcast (ClikaTensor *tensor, guint rank, const gint64 *shape, GError **error)
{
  ClikaView target = {.rank = rank};
  gint64 count;

  if (!clika_tensor_check (tensor, error) ||
      !clika_count_elements (tensor->type, rank, shape, &count, error))
    return NULL;

  gboolean fits = rank >= tensor->rank;
  for (guint axis = 0; fits && axis < tensor->rank; axis++)
    fits = tensor->shape[axis] == 1 || tensor->shape[axis] == shape[rank - tensor->rank + axis];
  if (!fits)
    return refuse_shape (tensor, "broadcast", rank, shape, error);
  for (guint axis = 0; axis < rank; axis++)
    target.shape[axis] = shape[axis];

  ClikaView view = clika_view_of_tensor (tensor);
  view = clika_view_broadcast (&view, &target);
  return clika_tensor_new_view (tensor, &view, error);
}

ClikaTensor *
clika_tensor_to_read_only (ClikaTensor *tensor, GError **error)
{
  if (!clika_tensor_check (tensor, error))
    return NULL;

  ClikaView view = clika_view_of_tensor (tensor);
  ClikaTensor *guarded = clika_tensor_new_view (tensor, &view, error);
  if (guarded) {
    guarded->medium = tensor->medium;
    guarded->is_read_only = TRUE;
  }
  return guarded;
}

gboolean
clika_tensor_is_read_only (const ClikaTensor *tensor)
{
  return clika_tensor_wait (tensor, NULL) && tensor->is_read_only;
}
