/* Tensors to and from other libraries, without a copy. */
#include <dlpack/dlpack.h>

#include "engine/api/strided.h"
#include "engine/devices/device.h"

/* What DLPack has added since 0.6, whose header is the oldest that will do. */
#define BOOL_CODE 6
#define MAJOR_VERSION 1
#define READ_ONLY_FLAG 1

#ifndef DLPACK_FLAG_BITMASK_READ_ONLY
struct DLManagedTensorVersioned {
  struct {
    guint32 major, minor;
  } version;
  void *manager_ctx;
  void (*deleter) (struct DLManagedTensorVersioned *self);
  guint64 flags;
  DLTensor dl_tensor;
};
#endif

typedef struct DLManagedTensorVersioned Versioned;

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

/* Calls @release on failure too. */
static ClikaTensor *
import (const DLTensor *given, GDestroyNotify release, gpointer managed, GError **error)
{
  const ClikaDevice *device = NULL;
  ClikaType type;

  if (!find_type (given->dtype, &type, error) || !find_device (given->device, &device, error)) {
    release (managed);
    return NULL;
  }
  return clika_tensor_wrap_strided (device, type, given->ndim, given->shape, given->strides,
                                    given->data ? (char *) given->data + given->byte_offset : NULL,
                                    release, managed, error);
}

static DLTensor
describe (ClikaTensor *tensor)
{
  gsize i = 0;

  while (codes[i].type != tensor->type)
    i++;
  return (DLTensor){.data = tensor->data,
                    .device = {tensor->device ? kDLCUDA : kDLCPU,
                               tensor->device ? (int) tensor->device->index : 0},
                    .ndim = (int) tensor->rank,
                    .dtype = {codes[i].code, 8 * clika_type_size (tensor->type), 1},
                    .shape = tensor->shape,
                    .strides = tensor->strides};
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
  return CLIKA_GIVEN (managed, error) ? import (&managed->dl_tensor, release_theirs, managed, error)
                                      : NULL;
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
  if (!clika_tensor_check (tensor, error))
    return NULL;
  if (tensor->is_read_only) {
    (void) CLIKA_FAIL (error, UNSUPPORTED, "only DLPack's versioned tensor can be read-only");
    return NULL;
  }

  DLManagedTensor managed = {describe (tensor), clika_tensor_ref (tensor), release_ours};
  return g_memdup2 (&managed, sizeof managed);
}

static void
release_their_versioned (gpointer data)
{
  Versioned *managed = data;

  if (managed->deleter)
    managed->deleter (managed);
}

ClikaTensor *
clika_tensor_from_dlpack_versioned (Versioned *managed, GError **error)
{
  if (!CLIKA_GIVEN (managed, error))
    return NULL;
  /* Of another major version, only the deleter is known to be in its place. */
  if (managed->version.major != MAJOR_VERSION) {
    (void) CLIKA_FAIL (error, ABI_MISMATCH, "the tensor is of DLPack %u, not %d",
                       managed->version.major, MAJOR_VERSION);
    release_their_versioned (managed);
    return NULL;
  }

  ClikaTensor *tensor = import (&managed->dl_tensor, release_their_versioned, managed, error);
  if (tensor)
    tensor->is_read_only = (managed->flags & READ_ONLY_FLAG) != 0;
  return tensor;
}

static void
release_our_versioned (Versioned *managed)
{
  clika_tensor_unref (managed->manager_ctx);
  g_free (managed);
}

Versioned *
clika_tensor_to_dlpack_versioned (ClikaTensor *tensor, GError **error)
{
  if (!clika_tensor_check (tensor, error))
    return NULL;

  Versioned managed = {{MAJOR_VERSION, 0},
                       clika_tensor_ref (tensor),
                       release_our_versioned,
                       tensor->is_read_only ? READ_ONLY_FLAG : 0,
                       describe (tensor)};
  return g_memdup2 (&managed, sizeof managed);
}
