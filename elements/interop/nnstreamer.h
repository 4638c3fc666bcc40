/* NNStreamer's other/tensors: each tensor is one memory, and dimensions run innermost first. */
#pragma once

#include <clika/tensor.h>
#include <gst/gst.h>

#define CLIKA_TENSORS_TYPE "other/tensors"
#define CLIKA_TENSORS_OUT_CAPS CLIKA_TENSORS_TYPE ", format = (string) static"
#define CLIKA_TENSORS_IN_CAPS CLIKA_TENSORS_TYPE ", format = (string) { static, flexible }"

/* A buffer holds no more memories. */
#define CLIKA_MAX_STREAM_TENSORS 16

typedef struct {
  ClikaType type;
  guint rank;
  gint64
      shape[CLIKA_MAX_RANK]; /* outermost first; those of caps and headers have no leading ones */
} ClikaTensorForm;

typedef struct {
  gboolean flexible; /* each memory begins with its own form, and the rest here is unknown */
  guint count;
  ClikaTensorForm forms[CLIKA_MAX_STREAM_TENSORS];
} ClikaTensorsInfo;

/* Fails unless @structure gives the types and dimensions, or is flexible. */
gboolean clika_tensors_info_from_structure (ClikaTensorsInfo *info, const GstStructure *structure,
                                            GError **error);
/* Whether @wish, which need not be fixed, asks for certain dimensions. @type stands in for its own.
 */
gboolean clika_tensors_info_from_wish (ClikaTensorsInfo *info, const GstStructure *wish,
                                       const char *type);
gboolean clika_tensors_info_equal (const ClikaTensorsInfo *a, const ClikaTensorsInfo *b);
/* Fails for a type that NNStreamer lacks. The frame rate is 0/1 for a stream that has none.
 * Dimensions are spelt as the peer of @src_pad asks for them, since caps compare them as text. */
GstCaps *clika_tensors_info_to_caps (const ClikaTensorsInfo *info, int rate_n, int rate_d,
                                     GstPad *src_pad, GError **error);

/* Whether the peer of @src_pad takes tensors, and none of @media. */
gboolean clika_pad_needs_tensors (GstPad *src_pad, GstCaps *media);

ClikaTensorForm clika_tensor_get_form (const ClikaTensor *tensor);
/* Tensor @index of @buffer, read in place, with ones put before its shape up to @rank. */
ClikaTensor *clika_tensors_wrap (const ClikaTensorsInfo *info, GstBuffer *buffer, guint index,
                                 guint rank, GError **error);
/* A read-only memory that keeps a reference to @tensor. */
GstMemory *clika_tensor_to_memory (ClikaTensor *tensor);
