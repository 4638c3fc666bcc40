/* Reading what an appsink gives. All of this is thread-safe, and takes none of its arguments. What
 * it returns is the caller's, and stays valid after the sample has gone. */
#pragma once

#include <clika/clika.h>
#include <gst/clika/meta.h>

G_BEGIN_DECLS

/**
 * clika_results_from_sample:
 * @sample: a frame, or tensors
 *
 * Returns: (transfer full) (nullable): its results
 */
CLIKA_API ClikaResults *clika_results_from_sample (GstSample *sample);

/**
 * clika_results_from_sound:
 * @sample: sound
 *
 * Returns: (transfer container) (element-type ClikaResults): the results that came with it
 */
CLIKA_API GPtrArray *clika_results_from_sound (GstSample *sample);

/**
 * clika_tensor_from_sample:
 * @sample: a frame in a format that clikadecode gives, interleaved sound, or other/tensors
 * @index: of the plane or the tensor; 0 for sound
 * @error: where to report a failure
 *
 * A plane is an NHWC image of what is within the frame's crop, and sound has an audio descriptor.
 * The tensor keeps the buffer mapped, and so away from its pool.
 *
 * Returns: (transfer full): a read-only tensor over the sample's memory
 */
CLIKA_API ClikaTensor *clika_tensor_from_sample (GstSample *sample, guint index, GError **error);

G_END_DECLS
