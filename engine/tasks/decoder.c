#include "engine/tasks/decoder.h"

#include "engine/core/error.h"
#include "engine/tasks/candidates.h"

const ClikaOutputLayout *const clika_detector_layouts[] = {
    &clika_layout_yolov8, &clika_layout_yolov5, &clika_layout_yolox, &clika_layout_yunet,
    &clika_layout_ssd,    &clika_layout_detr,   &clika_layout_list,  NULL,
};

gboolean
clika_scratch_reserve (ClikaScratch *scratch, gint64 n_rows, GError **error)
{
  const gsize needed = MAX (n_rows, 1);

  if (needed <= scratch->capacity)
    return TRUE;
  clika_scratch_clear (scratch);
  scratch->candidates = n_rows <= G_MAXINT ? g_try_new (ClikaCandidate, needed) : NULL;
  if (!scratch->candidates)
    return CLIKA_FAIL (error, OUT_OF_MEMORY, "no memory to decode %" G_GINT64_FORMAT " rows",
                       n_rows);
  scratch->capacity = needed;
  return TRUE;
}

void
clika_scratch_clear (ClikaScratch *scratch)
{
  g_free (scratch->candidates);
  *scratch = (ClikaScratch){0};
}

static gboolean
find_candidates (const ClikaDecoder *decoder, const ClikaOutputs *outputs, ClikaScratch *scratch,
                 GError **error)
{
  if (!clika_scratch_reserve (scratch, outputs->n_rows, error))
    return FALSE;
  scratch->n_candidates = 0;
  scratch->non_finite = scratch->unlabelled = FALSE;

  decoder->layout->scan (decoder, outputs, scratch);
  if (scratch->unlabelled)
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "the model reports class %.0f, but there are %u labels",
                       scratch->unlabelled_class, decoder->labels->count);
  clika_candidates_select (scratch, decoder->iou, decoder->top);
  return TRUE;
}

static ClikaAffine
affine_to_frame (const ClikaDecoder *decoder, const ClikaFrameMapping *mapping)
{
  const gboolean fractions = decoder->fractions || decoder->layout->fractions;

  return (ClikaAffine){.xx = mapping->scale_x * (fractions ? (float) decoder->width : 1),
                       .x0 = mapping->offset_x,
                       .yy = mapping->scale_y * (fractions ? (float) decoder->height : 1),
                       .y0 = mapping->offset_y};
}

ClikaResults *
clika_decode (const ClikaDecoder *decoder, ClikaTensor *const *tensors,
              const ClikaFrameMapping *mapping, ClikaScratch *scratch, GError **error)
{
  const ClikaOutputLayout *layout = decoder->layout;
  ClikaOutputs outputs = {.n_rows = decoder->n_rows};

  for (guint i = 0; i < layout->n_outputs; i++)
    outputs.data[i] = clika_tensor_get_data (tensors[decoder->slots[i]]);
  if (layout->any_row_count)
    outputs.n_rows =
        clika_tensor_get_count (tensors[decoder->slots[0]]) / decoder->batch / decoder->row_length;
  if (!find_candidates (decoder, &outputs, scratch, error))
    return NULL;

  const ClikaAffine affine = affine_to_frame (decoder, mapping);
  ClikaResults *results =
      clika_results_new ((int) mapping->width, (int) mapping->height, layout->yields);
  clika_results_hold_labels (results, decoder->labels);
  if (scratch->non_finite)
    clika_results_add_flags (results, CLIKA_RESULTS_NON_FINITE);

  for (gsize i = 0; i < scratch->n_candidates; i++) {
    const ClikaCandidate *candidate = &scratch->candidates[i];
    ClikaKeypoint keypoints[CLIKA_MAX_KEYPOINTS];
    ClikaObject object = {.category = {decoder->labels->names[candidate->category],
                                       (int) candidate->category, candidate->score},
                          .box = candidate->box,
                          .keypoints = keypoints};

    if (layout->read_keypoints)
      object.n_keypoints = layout->read_keypoints (decoder, &outputs, candidate, keypoints);
    if (layout->yields == CLIKA_RESULTS_OBJECTS)
      clika_results_add_object (results, &object, &affine);
    else
      clika_results_add_class (results, &object.category);
  }
  return results;
}
