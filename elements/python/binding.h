/* What GObject introspection shows. Everything that is returned keeps what it needs alive, so a
 * script may hold on to it. gi/overrides/Clika.py makes it into arrays and properties. */
#pragma once

#include <gst/clika/meta.h>

typedef struct ClikaResults ClikaResults;
typedef struct ClikaTensor ClikaTensor;

CLIKA_API GType clika_results_get_type (void);
CLIKA_API GType clika_tensor_get_type (void);

/**
 * clika_tensor_get_layout:
 * @tensor: a tensor
 * @address: (out): of its elements, which are dense
 * @rank: (out): the length of @shape
 * @shape: (out) (array length=rank) (transfer none): its shape
 *
 * Returns: NumPy's name for the type of its elements
 */
CLIKA_API const char *clika_tensor_get_layout (ClikaTensor *tensor, guint64 *address,
                                               const gint64 **shape, guint *rank);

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
 * clika_results_gather_numbers:
 * @results: results
 *
 * Returns: (transfer full): float32 [objects, 5]: each one's box and score
 */
CLIKA_API ClikaTensor *clika_results_gather_numbers (ClikaResults *results, GError **error);

/**
 * clika_results_gather_ids:
 * @results: results
 *
 * Returns: (transfer full): int64 [objects, 3]: each one's class, track and parent's place
 */
CLIKA_API ClikaTensor *clika_results_gather_ids (ClikaResults *results, GError **error);

/**
 * clika_results_gather_labels:
 * @results: results
 *
 * Returns: (transfer container) (array zero-terminated=1): each object's label
 */
CLIKA_API const char **clika_results_gather_labels (ClikaResults *results);

/**
 * clika_results_ref_keypoints:
 * @results: results
 * @index: of an object
 *
 * Returns: (transfer full): float32 [keypoints, 3]
 */
CLIKA_API ClikaTensor *clika_results_ref_keypoints (ClikaResults *results, guint index,
                                                    GError **error);

/**
 * clika_results_ref_findings:
 * @results: results
 * @index: of an object
 *
 * Returns: (transfer full) (nullable): what later models gave for it
 */
CLIKA_API ClikaResults *clika_results_ref_findings (ClikaResults *results, guint index,
                                                    GError **error);

/**
 * clika_results_draw_mask:
 * @results: results
 * @index: of an object
 *
 * Returns: (transfer full) (nullable): uint8 [height, width]: its mask over the whole frame
 */
CLIKA_API ClikaTensor *clika_results_draw_mask (ClikaResults *results, guint index, GError **error);

/**
 * clika_results_draw_map:
 * @results: results
 *
 * Returns: (transfer full) (nullable): uint8 [height, width]: the last matte or map of classes
 */
CLIKA_API ClikaTensor *clika_results_draw_map (ClikaResults *results, GError **error);

/**
 * clika_results_ref_embedding:
 * @results: results
 *
 * Returns: (transfer full) (nullable): the embedding
 */
CLIKA_API ClikaTensor *clika_results_ref_embedding (ClikaResults *results, GError **error);

/**
 * clika_results_ref_tensor:
 * @results: results
 * @index: of a raw output
 * @name: (out) (transfer none) (nullable): its name
 *
 * Returns: (transfer full) (nullable): the output, or nothing past the last
 */
CLIKA_API ClikaTensor *clika_results_ref_tensor (ClikaResults *results, guint index,
                                                 const char **name);

/**
 * clika_results_to_json:
 * @results: results
 *
 * Returns: (transfer full): what clikasink would write, with times as they are on the buffer
 */
CLIKA_API char *clika_results_to_json (ClikaResults *results);

/**
 * clika_map_plane:
 * @sample: a frame
 * @plane: the plane's number
 * @rows: (out): within the frame's crop
 * @columns: (out): likewise
 * @stride: (out): bytes from row to row
 * @step: (out): bytes from column to column
 * @sample_size: (out): bytes in one sample
 *
 * Returns: (transfer full): the bytes from its first pixel to its last, which keep the frame mapped
 */
CLIKA_API ClikaTensor *clika_map_plane (GstSample *sample, guint plane, int *rows, int *columns,
                                        int *stride, int *step, int *sample_size, GError **error);
