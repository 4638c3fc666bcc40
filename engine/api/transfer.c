/* Copies between layouts, and between devices. */
#include "engine/api/dispatch.h"
#include "engine/core/pool.h"
#include "engine/devices/cpu/cpu.h"
#include "engine/devices/cpu/operands.h"

const ClikaDevice *
clika_tensor_get_device (const ClikaTensor *tensor)
{
  if (!clika_tensor_wait (tensor, NULL))
    return NULL;
  return tensor->device ? tensor->device : clika_cpu_class.open (0, NULL);
}

/* A new reference to @tensor or, if that is on an accelerator, to its like in system memory. */
static ClikaTensor *
download (ClikaTensor *tensor, GError **error)
{
  if (!tensor->device)
    return clika_tensor_ref (tensor);

  ClikaReach reach = clika_tensor_get_reach (tensor);
  g_autoptr (ClikaTensor) bytes =
      clika_tensor_new_result (NULL, CLIKA_TYPE_UINT8, 1, &(gint64){(gint64) reach.size}, error);
  if (!bytes || (reach.size > 0 && !clika_device_download (tensor->device, bytes->data, reach.start,
                                                           reach.size, error)))
    return NULL;

  ClikaView view = clika_view_of_tensor (tensor);
  view.data = (char *) bytes->data + ((char *) tensor->data - reach.start);

  ClikaTensor *local = clika_tensor_new_view (bytes, &view, error);
  if (local)
    local->medium = tensor->medium;
  return local;
}

static void
copy_elements (const ClikaTensor *to, const ClikaTensor *from)
{
  ClikaView to_view = clika_view_of_tensor (to), from_view = clika_view_of_tensor (from);
  ClikaCall call = {.prepared = &clika_context_get_default ()->cpu_kernels,
                    .team = &clika_lone_team};

  clika_cpu_copy_view (&call, &to_view, &from_view);
}

ClikaTensor *
clika_tensor_copy_in (ClikaAllocator *allocator, ClikaTensor *tensor, GError **error)
{
  g_autoptr (ClikaTensor) local =
      clika_tensor_check (tensor, error) ? download (tensor, error) : NULL;
  ClikaTensor *copy =
      local ? clika_tensor_new_result (allocator, local->type, local->rank, local->shape, error)
            : NULL;

  if (copy) {
    copy_elements (copy, local);
    copy->medium = tensor->medium;
  }
  return copy;
}

ClikaTensor *
clika_tensor_copy (ClikaTensor *tensor, GError **error)
{
  return clika_tensor_copy_in (NULL, tensor, error);
}

ClikaTensor *
clika_tensor_to_dense (ClikaTensor *tensor, GError **error)
{
  if (!clika_tensor_wait (tensor, error))
    return NULL;
  return tensor->is_strided ? clika_tensor_copy (tensor, error) : download (tensor, error);
}

gboolean
clika_tensor_check_writable (const ClikaTensor *tensor, GError **error)
{
  if (!clika_tensor_check (tensor, error))
    return FALSE;
  if (tensor->is_read_only)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "the destination is read-only");
  if (tensor->device)
    return CLIKA_FAIL (error, DEVICE_MISMATCH, "the destination is on %s, not in system memory",
                       tensor->device->name);
  for (guint axis = 0; axis < tensor->rank; axis++)
    if (tensor->strides[axis] == 0 && tensor->count > 0)
      return CLIKA_FAIL (error, INVALID_ARGUMENT, "the destination is broadcast along axis %u",
                         axis);
  return TRUE;
}

gboolean
clika_tensor_assign (ClikaTensor *to, ClikaTensor *from, GError **error)
{
  if (!clika_tensor_check_writable (to, error) || !clika_tensor_check (from, error))
    return FALSE;
  if (to->type != from->type)
    return CLIKA_FAIL (error, TYPE_MISMATCH, "%s cannot be written to %s",
                       clika_type_name (from->type), clika_type_name (to->type));

  g_autoptr (ClikaTensor) apart =
      clika_tensors_overlap (to, from) ? clika_tensor_copy (from, error) : download (from, error);
  g_autoptr (ClikaTensor) spread = clika_tensor_broadcast (apart, to->rank, to->shape, error);
  if (spread)
    copy_elements (to, spread);
  return spread != NULL;
}

static void
free_on_device (gpointer data)
{
  ClikaTensor *tensor = data;

  clika_device_free (tensor->device, NULL, tensor->data, tensor->capacity);
}

ClikaTensor *
clika_tensor_new_on_accelerator (const ClikaDevice *device, ClikaType type, guint rank,
                                 const gint64 *shape, GError **error)
{
  g_autoptr (ClikaTensor) tensor = clika_tensor_new_bare (type, rank, shape, error);

  if (!tensor)
    return NULL;
  tensor->device = device;
  tensor->holding = CLIKA_HELD_BY_DEVICE;
  tensor->capacity = clika_tensor_get_size (tensor);
  tensor->release = free_on_device;
  tensor->user_data = tensor;
  if (tensor->count > 0 &&
      !(tensor->data = clika_device_allocate (device, NULL, tensor->capacity, error)))
    return NULL;
  return g_steal_pointer (&tensor);
}

ClikaTensor *
clika_tensor_to_device (ClikaTensor *tensor, const ClikaDevice *device, GError **error)
{
  if (!clika_tensor_check (tensor, error) || !CLIKA_GIVEN (device, error))
    return NULL;
  if (tensor->device == (device->klass->accelerator ? device : NULL))
    return clika_tensor_ref (tensor);

  g_autoptr (ClikaTensor) dense = clika_tensor_to_dense (tensor, error);
  if (!dense || !device->klass->accelerator)
    return g_steal_pointer (&dense);

  g_autoptr (ClikaTensor) moved =
      clika_tensor_new_on_accelerator (device, dense->type, dense->rank, dense->shape, error);
  if (!moved)
    return NULL;

  ClikaRowCopy all = {
      .to = moved->data, .from = dense->data, .width = moved->capacity, .height = 1};
  if (moved->count > 0 && !device->klass->accelerator->copy_now (device, &all, error))
    return NULL;
  moved->medium = tensor->medium;
  return g_steal_pointer (&moved);
}

ClikaTensor *
clika_tensor_to (ClikaTensor *tensor, const char *device, GError **error)
{
  return clika_tensor_check (tensor, error)
             ? clika_tensor_to_device (tensor, clika_device_start (device, error), error)
             : NULL;
}
