/* Building results. They may change until they are shared, and never after. Results are pooled with
 * their memory, so building allocates nothing once a stream has settled.
 *
 * Structures, and the keypoints and polygons in them, are copied. Labels and the data of maps and
 * sound are not: those must lie in clika_results_allocate()'s memory, or in something held. */
#pragma once

#include <clika/results.h>

#include "engine/results/labels.h"

#define CLIKA_AFFINE_UNCHANGED ((ClikaAffine){.xx = 1, .yy = 1})

/* For sound, @width and @height are 0. */
ClikaResults *clika_results_new (int width, int height, ClikaResultsFlags flags);
/* A copy that may be changed. */
ClikaResults *clika_results_copy (ClikaResults *results);
void clika_results_add_flags (ClikaResults *results, ClikaResultsFlags flags);

/* Uninitialised memory, aligned to 16, that lives as long as @results. NULL if there is none. */
gpointer clika_results_allocate (ClikaResults *results, gsize size);
/* A copy in that memory; NULL for no bytes, or if there is none. */
gpointer clika_results_duplicate (ClikaResults *results, gconstpointer data, gsize size);

/* Each of these takes a reference of its own. Holding labels also says that their model looked at
 * the frame, which blurring and tracking rely on: do it even when nothing was found. */
void clika_results_hold_labels (ClikaResults *results, ClikaLabels *labels);
void clika_results_hold_tensor (ClikaResults *results, ClikaTensor *tensor);
void clika_results_hold (ClikaResults *results, ClikaResults *other);

gboolean clika_results_have_class_map (const ClikaResults *results);
/* The labels of each model that looked for where things are, or when they are heard; those of a
 * picture's classifier are not among them. NULL once @index is past the last. */
ClikaLabels *clika_results_get_labels (const ClikaResults *results, guint index);
gboolean clika_results_has_labels (const ClikaResults *results, const ClikaLabels *labels);
/* The table that the label of @category lies in, or NULL. */
const ClikaLabels *clika_results_find_labels (const ClikaResults *results,
                                              const ClikaClass *category);

/* Copies @object, taking its positions through @affine into the frame of @results, and gives it an
 * id. An oriented object's box and polygon are worked out here. Returns the copy, which may be
 * changed until the next is added; or NULL for an object that falls outside the frame, or has a
 * position that is not finite. */
ClikaObject *clika_results_add_object (ClikaResults *results, const ClikaObject *object,
                                       const ClikaAffine *affine);
ClikaObject *clika_results_edit_object (ClikaResults *results, guint index);
/* @affine follows the map's own. Returns the copy, which may be changed until the next is added. */
ClikaMap *clika_results_add_map (ClikaResults *results, const ClikaMap *map,
                                 const ClikaAffine *affine);
void clika_results_add_counter (ClikaResults *results, const ClikaCounter *counter,
                                const ClikaAffine *affine);

/* Adds and holds all that @other has. */
void clika_results_add_all (ClikaResults *results, ClikaResults *other, const ClikaAffine *affine);
/* Adds and holds what a second model found in the region of object @index. Its objects go through
 * @affine and become that object's children, a matte becomes its mask, and the rest joins its
 * findings. */
void clika_results_add_findings (ClikaResults *results, guint index, ClikaResults *findings,
                                 const ClikaAffine *affine);

void clika_results_add_class (ClikaResults *results, const ClikaClass *category);
/* Takes over the caller's reference to @tensor. */
void clika_results_add_tensor (ClikaResults *results, const char *name, ClikaTensor *tensor);
void clika_results_add_event (ClikaResults *results, const ClikaEvent *event);

/* These copy the text, which is valid UTF-8, and the numbers. */
void clika_results_set_text (ClikaResults *results, const char *text);
/* One that is not finite is left out, and flagged. */
void clika_results_set_embedding (ClikaResults *results, const float *values, guint length);

void clika_results_set_span (ClikaResults *results, ClikaSpan span);
void clika_results_set_segment (ClikaResults *results, const ClikaSegment *segment);
void clika_results_set_sound (ClikaResults *results, const ClikaSound *sound);
