/* Tensors over other tensors' and callers' memory, and copies between layouts and devices.
 *
 * Every function that returns a tensor gives a new reference, takes none of its arguments, and is
 * thread-safe. A view shares its elements with its source and keeps them alive. An axis or a
 * position below 0 counts from the end. */
#pragma once

#include <clika/tensor.h>

G_BEGIN_DECLS

/* As clika_tensor_wrap(), for @data at element [0, 0, ...], aligned as its type. @strides count
 * elements and may be 0 or negative; NULL is dense. @device is NULL for system memory. */
CLIKA_API ClikaTensor *clika_tensor_wrap_strided (const ClikaDevice *device, ClikaType type,
                                                  guint rank, const gint64 *shape,
                                                  const gint64 *strides, gpointer data,
                                                  GDestroyNotify release, gpointer user_data,
                                                  GError **error);

/* One size may be -1, for whatever is left. A view where the strides allow it, or else a copy. */
CLIKA_API ClikaTensor *clika_tensor_reshape (ClikaTensor *tensor, guint rank, const gint64 *shape,
                                             GError **error);
/* Axis i of the view is axis @order[i] of @tensor. NULL reverses them. */
CLIKA_API ClikaTensor *clika_tensor_permute (ClikaTensor *tensor, const int *order, GError **error);
/* Python's [start:end:step] along @axis. G_MAXINT64 and G_MININT64 reach past either end. */
CLIKA_API ClikaTensor *clika_tensor_slice (ClikaTensor *tensor, int axis, gint64 start, gint64 end,
                                           gint64 step, GError **error);
/* One position along @axis, without that axis. */
CLIKA_API ClikaTensor *clika_tensor_select (ClikaTensor *tensor, int axis, gint64 position,
                                            GError **error);
/* Repeats axes of size 1, and adds axes in front, by NumPy's rule. */
CLIKA_API ClikaTensor *clika_tensor_broadcast (ClikaTensor *tensor, guint rank, const gint64 *shape,
                                               GError **error);

/* A view that Clika refuses to write to, and so do its own views. DLPack carries this both ways. */
CLIKA_API ClikaTensor *clika_tensor_to_read_only (ClikaTensor *tensor, GError **error);
CLIKA_API gboolean clika_tensor_is_read_only (const ClikaTensor *tensor);

/* @tensor itself if it is on that device, or else a dense copy there. */
CLIKA_API ClikaTensor *clika_tensor_to_device (ClikaTensor *tensor, const ClikaDevice *device,
                                               GError **error);
/* The same for a name such as "cuda:0". */
CLIKA_API ClikaTensor *clika_tensor_to (ClikaTensor *tensor, const char *device, GError **error);
/* @tensor itself if it is dense and in system memory, or else a copy that is. */
CLIKA_API ClikaTensor *clika_tensor_to_dense (ClikaTensor *tensor, GError **error);
/* Always a copy: dense, and in system memory. */
CLIKA_API ClikaTensor *clika_tensor_copy (ClikaTensor *tensor, GError **error);
/* Writes the elements of @from, which has its type and broadcasts to it, into @to, which is in
 * system memory. They may overlap. Nobody else may be using the elements of @to. */
CLIKA_API gboolean clika_tensor_assign (ClikaTensor *to, ClikaTensor *from, GError **error);

typedef enum {
  CLIKA_IMAGE_NHWC, /* the channels of a pixel lie together */
  CLIKA_IMAGE_NCHW, /* each channel is a plane */
} ClikaImageLayout;

typedef struct {
  ClikaImageLayout layout;
  gint64 batch; /* 0 stands for 1 */
  gint64 height, width, channels;
  gint64 row_bytes; /* from one row to the next; 0 stands for rows with no padding */
} ClikaImageDescriptor;

typedef struct {
  int rate;
  gint64 channels, frames;
  gboolean planar; /* the shape is [channels, frames], and otherwise [frames, channels] */
} ClikaAudioDescriptor;

/* As clika_tensor_wrap(). An image has four axes, in the order of its layout. */
CLIKA_API ClikaTensor *clika_tensor_wrap_image (ClikaType type, const ClikaImageDescriptor *image,
                                                gpointer data, GDestroyNotify release,
                                                gpointer user_data, GError **error);
CLIKA_API ClikaTensor *clika_tensor_wrap_audio (ClikaType type, const ClikaAudioDescriptor *audio,
                                                gpointer data, GDestroyNotify release,
                                                gpointer user_data, GError **error);
/* A view of an image, with its axes in the order of @layout. */
CLIKA_API ClikaTensor *clika_tensor_to_layout (ClikaTensor *image, ClikaImageLayout layout,
                                               GError **error);
/* FALSE for a tensor of another kind. Slices, casts and copies keep their source's kind. */
CLIKA_API gboolean clika_tensor_get_image (const ClikaTensor *tensor, ClikaImageDescriptor *image);
CLIKA_API gboolean clika_tensor_get_audio (const ClikaTensor *tensor, ClikaAudioDescriptor *audio);

/* From <dlpack/dlpack.h>: the structure before version 1.0, and the one since. Neither direction
 * copies, and work on a GPU must be complete before its tensor is handed over. */
struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* These take @managed, also when they fail: its deleter runs exactly once. */
CLIKA_API ClikaTensor *clika_tensor_from_dlpack (struct DLManagedTensor *managed, GError **error);
CLIKA_API ClikaTensor *clika_tensor_from_dlpack_versioned (struct DLManagedTensorVersioned *managed,
                                                           GError **error);
/* The result holds a reference to @tensor until its deleter is called. Only the versioned one can
 * stand for a tensor that is read-only. */
CLIKA_API struct DLManagedTensor *clika_tensor_to_dlpack (ClikaTensor *tensor, GError **error);
CLIKA_API struct DLManagedTensorVersioned *clika_tensor_to_dlpack_versioned (ClikaTensor *tensor,
                                                                             GError **error);

G_END_DECLS
