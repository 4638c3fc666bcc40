/* Tensors to and from other libraries, without a copy. */
#include <dlpack/dlpack.h>

#include "engine/api/strided.h"
#include "engine/devices/device.h"

/* DLPack's kDLBool, which headers before 0.8 lack. */
#define BOOL_CODE 6

static const struct {
  ClikaType type;
  guint8 code;
} codes[] = {
    {CLIKA_TYPE_INT8, kDLInt},      {CLIKA_TYPE_INT16, kDLInt},
    {CLIKA_TYPE_INT32, kDLInt},     {CLIKA_TYPE_INT64, kDLInt},
    {CLIKA_TYPE_UINT8, kDLUInt},    {CLIKA_TYPE_UINT16, kDLUInt},
    {CLIKA_TYPE_UINT32, kDLUInt},   {CLIKA_TYPE_UINT64, kDLUInt},
    {CLIKA_TYPE_FLOAT16, kDLFloat}, {CLIKA_TYPE_FLOAT32, kDLFloat},
    {CLIKA_TYPE_FLOAT64, kDLFloat}, {CLIKA_TYPE_BFLOAT16, kDLBfloat},
    {CLIKA_TYPE_BOOL, BOOL_CODE},
};

static gboolean
find_type (DLDataType given, ClikaType *type, GError **error)
{
  for (gsize i = 0; i < G_N_ELEMENTS (codes); i++) {
    *type = codes[i].type;
    if (given.code == codes[i].code && given.bits == 8 * clika_type_size (*type) &&
        given.lanes == 1)
      return TRUE;
  }
  return CLIKA_FAIL (error, UNSUPPORTED,
                     "DLPack's type %u of %u bits and %u lanes is not supported", given.code,
                     given.bits, given.lanes);
}

static gboolean
find_device (DLDevice given, const ClikaDevice **device, GError **error)
{
  if (given.device_type == kDLCPU || given.device_type == kDLCUDAHost)
    return TRUE;
  if (given.device_type != kDLCUDA)
    return CLIKA_FAIL (error, DEVICE_UNAVAILABLE, "DLPack's device type %d is not supported",
                       given.device_type);

  g_autofree char *name = g_strdup_printf ("cuda:%d", given.device_id);
  return (*device = clika_device_open (name, error)) != NULL;
}

static void
release_theirs (gpointer data)
{
  DLManagedTensor *managed = data;

  if (managed->deleter)
    managed->deleter (managed);
}

ClikaTensor *
clika_tensor_from_dlpack (DLManagedTensor *managed, GError **error)
{
  const ClikaDevice *device = NULL;
  ClikaType type;

  if (!CLIKA_GIVEN (managed, error))
    return NULL;

  const DLTensor *given = &managed->dl_tensor;
  if (!find_type (given->dtype, &type, error) || !find_device (given->device, &device, error)) {
    release_theirs (managed);
    return NULL;
  }
  return clika_tensor_wrap_strided (device, type, given->ndim, given->shape, given->strides,
                                    given->data ? (char *) given->data + given->byte_offset : NULL,
                                    release_theirs, managed, error);
}

static void
release_ours (DLManagedTensor *managed)
{
  clika_tensor_unref (managed->manager_ctx);
  g_free (managed);
}

DLManagedTensor *
clika_tensor_to_dlpack (ClikaTensor *tensor, GError **error)
{
  gsize i = 0;

  if (!clika_tensor_check (tensor, error))
    return NULL;
  while (codes[i].type != tensor->type)
    i++;

  DLManagedTensor managed = {
      .dl_tensor = {.data = tensor->data,
                    .device = {tensor->device ? kDLCUDA : kDLCPU,
                               tensor->device ? (int) tensor->device->index : 0},
                    .ndim = (int) tensor->rank,
                    .dtype = {codes[i].code, 8 * clika_type_size (tensor->type), 1},
                    .shape = tensor->shape,
                    .strides = tensor->strides},
      .manager_ctx = clika_tensor_ref (tensor),
      .deleter = release_ours,
  };
  return g_memdup2 (&managed, sizeof managed);
}
