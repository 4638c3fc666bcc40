/* What GObject introspection shows besides sample.h. Everything that is returned keeps what it
 * needs alive, so a script may hold on to it. gi/overrides/Clika.py makes it into arrays and
 * properties. */
#pragma once

#include <gst/clika/sample.h>

typedef struct ClikaResults ClikaResults;
typedef struct ClikaTensor ClikaTensor;

CLIKA_API GType clika_results_get_type (void);
CLIKA_API GType clika_tensor_get_type (void);

/**
 * clika_tensor_get_layout:
 * @tensor: a tensor
 * @address: (out): of its first element
 * @layout: (out) (array length=length) (transfer full): its shape, and then its strides in bytes
 * @length: (out): twice its rank
 *
 * Returns: NumPy's name for the type of its elements
 */
CLIKA_API const char *clika_tensor_get_layout (ClikaTensor *tensor, guint64 *address,
                                               gint64 **layout, guint *length);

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
