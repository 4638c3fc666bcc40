/* Building results. They may change until they are shared, and never after. */
#pragma once

#include <clika/results.h>

#include "engine/tasks/labels.h"

ClikaResults *clika_results_new (int width, int height, ClikaResultsFlags flags);
void clika_results_add_flags (ClikaResults *results, ClikaResultsFlags flags);

/* Keeps alive the text that the labels and tensor names of @results point to. */
void clika_results_hold_labels (ClikaResults *results, ClikaLabels *labels);

/* Copies @object, taking its positions through @affine into the frame of @results. An object
 * that falls outside the frame, or has a position that is not finite, is left out. */
void clika_results_add_object (ClikaResults *results, const ClikaObject *object,
                               const ClikaAffine *affine);
void clika_results_add_class (ClikaResults *results, const ClikaClass *category);
/* Takes over the caller's reference to @tensor. */
void clika_results_add_tensor (ClikaResults *results, const char *name, ClikaTensor *tensor);
