/* Detectors whose shapes do not show how far the graph has decoded them: an SSD may end before its
 * softmax and anchors, and a YOLOX after its grid. */
#include <clika/npy.h>

#include "engine/core/element.h"
#include "engine/core/error.h"
#include "engine/core/tensor.h"
#include "engine/describe/description.h"

/* Corners are never the wrong way round, and most rows of offsets look as if they were. */
#define MOST_INVERTED_SHARE 0.1

static gboolean
load_anchors (ClikaDescription *description, const char *path, GError **error)
{
  const ClikaSetting *order = clika_description_get (description, CLIKA_KEY_ANCHOR_ORDER);
  ClikaDecoder *decoder = &description->decoder;

  if (decoder->layout != &clika_layout_ssd)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "anchors is for layout=ssd, not for '%s'",
                       decoder->layout->name);

  g_autoptr (ClikaTensor) anchors = clika_tensor_load_npy (path, error);
  if (!anchors)
    return FALSE;

  const gint64 *shape = clika_tensor_get_shape (anchors);
  const int rank = (int) clika_tensor_get_rank (anchors);
  if (clika_tensor_get_count (anchors) != 4 * decoder->n_rows || shape[rank - 1] != 4) {
    g_autofree char *found = clika_format_shape (rank, shape);
    return CLIKA_FAIL (error, SHAPE_MISMATCH,
                       "%s holds %s, and the model needs [%" G_GINT64_FORMAT ",4] anchors", path,
                       found, decoder->n_rows);
  }
  decoder->y_first = order && order->choice == CLIKA_ANCHORS_YX;
  decoder->anchors = clika_tensor_cast_plainly (anchors, CLIKA_TYPE_FLOAT32, error);
  return decoder->anchors != NULL;
}

static gboolean
are_corners (const ClikaTensor *boxes)
{
  const float *box = clika_tensor_get_data (boxes);
  const gint64 n_rows = clika_tensor_get_count (boxes) / 4;
  gint64 n_inverted = 0;

  for (gint64 row = 0; row < n_rows; row++, box += 4)
    n_inverted += box[2] < box[0] || box[3] < box[1];
  return (double) n_inverted <= MOST_INVERTED_SHARE * (double) n_rows;
}

/* An offset from the last cell is small, and its centre in pixels is near the far corner. */
static gboolean
has_left_the_grid (const ClikaDecoder *decoder, const ClikaTensor *table)
{
  const float *last = (const float *) clika_tensor_get_data (table) +
                      clika_tensor_get_count (table) - decoder->row_length;

  return 2 * last[0] > (float) decoder->given.input.width &&
         2 * last[1] > (float) decoder->given.input.height;
}

static void
ask_about_pair (const ClikaDescription *description, const ClikaRequest *trial, GPtrArray *missing)
{
  const ClikaSetting *scores = clika_description_get (description, CLIKA_KEY_SCORES);
  const ClikaDecoder *decoder = &description->decoder;

  if (!scores &&
      !clika_scores_are_probabilities (clika_request_get_output (trial, decoder->slots[0]), 0))
    g_ptr_array_add (missing, g_strdup ("scores (logits for a softmax, or multi-label for "
                                        "sigmoids), since they are not probabilities"));
  if (!decoder->anchors && !are_corners (clika_request_get_output (trial, decoder->slots[1])))
    g_ptr_array_add (missing, g_strdup ("anchors (a .npy file of [rows,4], with layout=ssd), since "
                                        "the boxes are not corners"));
}

gboolean
clika_description_configure_boxes (ClikaDescription *description, ClikaModel *model, GError **error)
{
  const ClikaSetting *anchors = clika_description_get (description, CLIKA_KEY_ANCHORS);
  const ClikaSetting *scores = clika_description_get (description, CLIKA_KEY_SCORES);
  ClikaDecoder *decoder = &description->decoder;
  const gboolean is_pair =
      decoder->layout == &clika_layout_ssd || decoder->layout == &clika_layout_boxes;

  if (anchors && !load_anchors (description, anchors->text, error))
    return FALSE;
  if (is_pair && scores)
    decoder->scores = scores->choice;
  if (!is_pair && decoder->layout != &clika_layout_yolox)
    return TRUE;

  g_autoptr (GPtrArray) missing = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (ClikaRequest) trial = clika_picture_prepare (&description->picture, model, error);
  if (!trial || !clika_request_run (trial, error))
    return FALSE;
  /* A file may declare other shapes than it gives, which decoding reports. */
  for (guint i = 0; i < decoder->n_outputs; i++) {
    const ClikaTensor *output = clika_request_get_output (trial, decoder->slots[i]);

    if (!output || clika_tensor_get_element_type (output) != CLIKA_TYPE_FLOAT32 ||
        clika_tensor_get_count (output) < (i == 0 ? decoder->row_length : 1))
      return TRUE;
  }
  if (is_pair)
    ask_about_pair (description, trial, missing);
  else if (has_left_the_grid (decoder, clika_request_get_output (trial, decoder->slots[0])))
    g_ptr_array_add (missing,
                     g_strdup ("family=yolox layout=yolov5 for a YOLOX, or family=yolov5 for "
                               "a YOLOv6 or the like, since the boxes are in pixels"));
  return clika_description_check_missing (missing, error);
}
