/* A model's raw outputs for GStreamer's own tensor decoders: a GstTensorMeta on the frame, and a
 * "tensors" field in its caps. */
#pragma once

#include <clika/results.h>
#include <gst/gst.h>

#define CLIKA_TENSORS_FIELD "tensors"

/* The names under which one kind of decoder looks for its tensors. */
typedef struct ClikaTensorGroup ClikaTensorGroup;

/* Finds the group that the tensors of @results fit and @wanted takes. Returns @frame_caps with the
 * field for it, or NULL. */
GstCaps *clika_tensor_group_choose (const ClikaResults *results, GstCaps *frame_caps,
                                    GstCaps *wanted, const ClikaTensorGroup **group);

/* Adds the meta to the writable @buffer, where GStreamer has one. Without @group, the tensors keep
 * the model's names. @mapping takes the model's input to the frame. */
void clika_tensor_meta_add (GstBuffer *buffer, const ClikaResults *results,
                            const ClikaTensorGroup *group, const ClikaFrameMapping *mapping);
