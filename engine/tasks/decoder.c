#include "engine/tasks/decoder.h"

#include "engine/core/error.h"
#include "engine/tasks/candidates.h"
#include "engine/tasks/planes.h"

void
clika_scratch_clear (ClikaScratch *scratch)
{
  for (guint use = 0; use < CLIKA_N_BUFFERS; use++)
    g_free (scratch->buffers[use].data);
  *scratch = (ClikaScratch){0};
}

void
clika_decoding_fail (ClikaDecoding *decoding, ClikaStatus status, const char *format, ...)
{
  va_list arguments;

  if (decoding->error)
    return;
  va_start (arguments, format);
  decoding->error = g_error_new_valist (CLIKA_ERROR, status, format, arguments);
  va_end (arguments);
}

static gpointer
check_memory (ClikaDecoding *decoding, gpointer memory)
{
  if (!memory)
    clika_decoding_fail (decoding, CLIKA_STATUS_OUT_OF_MEMORY, "no memory to decode the outputs");
  return memory;
}

gpointer
clika_decoding_reserve (ClikaDecoding *decoding, ClikaBufferUse use, gsize count, gsize size)
{
  static const gsize least = 1 << 14;
  gpointer *data = &decoding->scratch->buffers[use].data;
  gsize *room = &decoding->scratch->buffers[use].size;

  if (*data && count * size <= *room)
    return *data;

  const gsize wanted = MAX (2 * count * size, least);
  gpointer grown = check_memory (decoding, g_try_realloc (*data, wanted));
  if (grown) {
    *data = grown;
    *room = wanted;
  }
  return grown;
}

gpointer
clika_decoding_allocate (ClikaDecoding *decoding, gsize size)
{
  return check_memory (decoding, clika_results_allocate (decoding->results, size));
}

gconstpointer
clika_decoding_get_item (const ClikaDecoding *decoding, guint slot)
{
  const ClikaTensor *tensor = decoding->tensors[slot];

  return (const guint8 *) clika_tensor_get_data (tensor) +
         clika_tensor_get_size (tensor) / decoding->decoder->given.batch * decoding->item;
}

ClikaFit
clika_decoder_fit (ClikaDecoder *decoder, const ClikaPort *outputs, const ClikaPort *prototypes)
{
  const ClikaPremises *given = &decoder->given;
  ClikaEvidence evidence = {0};

  for (guint i = 0; i < decoder->n_outputs; i++) {
    evidence.outputs[i] = &outputs[i];
    if (!decoder->layout->any_type && outputs[i].type != CLIKA_TYPE_FLOAT32)
      return CLIKA_FIT_NONE;
  }
  if (prototypes &&
      (prototypes->type != CLIKA_TYPE_FLOAT32 || !clika_planes_fit (decoder, prototypes)))
    return CLIKA_FIT_NONE;
  evidence.n_extras = (prototypes ? decoder->planes.channels : 0) +
                      (gint64) given->n_keypoints * given->keypoint_size + given->angle;
  return decoder->layout->fit (decoder, &evidence);
}

static ClikaPort
describe_tensor (const ClikaTensor *tensor)
{
  ClikaPort port = {.type = clika_tensor_get_element_type (tensor),
                    .rank = (int) clika_tensor_get_rank (tensor)};

  for (int axis = 0; axis < port.rank; axis++)
    port.shape[axis] = clika_tensor_get_shape (tensor)[axis];
  return port;
}

/* Sizes follow the input or the data, and a file may also declare them wrongly. */
static gboolean
fit_to_run (ClikaDecoder *decoder, ClikaTensor *const *tensors, GError **error)
{
  const guint n_classes = decoder->n_classes;
  const gboolean has_prototypes = decoder->given.prototypes >= 0;
  ClikaPort outputs[CLIKA_MAX_LAYOUT_OUTPUTS], prototypes;

  for (guint i = 0; i < decoder->n_outputs + has_prototypes; i++) {
    const guint slot =
        i < decoder->n_outputs ? decoder->slots[i] : (guint) decoder->given.prototypes;

    if (!tensors[slot] || clika_type_size (clika_tensor_get_element_type (tensors[slot])) == 0)
      return CLIKA_FAIL (error, UNSUPPORTED, "the model's output %u is not a tensor; set outputs",
                         slot);
  }
  for (guint i = 0; i < decoder->n_outputs; i++)
    outputs[i] = describe_tensor (tensors[decoder->slots[i]]);
  if (has_prototypes)
    prototypes = describe_tensor (tensors[decoder->given.prototypes]);
  if (clika_decoder_fit (decoder, outputs, has_prototypes ? &prototypes : NULL) != CLIKA_FIT_NONE &&
      decoder->n_classes == n_classes)
    return TRUE;

  const ClikaTensor *first = tensors[decoder->slots[0]];
  g_autofree char *shape =
      clika_format_shape (clika_tensor_get_rank (first), clika_tensor_get_shape (first));
  return CLIKA_FAIL (error, INVALID_MODEL,
                     "the model's outputs are not as it declares them: the first is %s %s, and the "
                     "layout '%s' reads %s",
                     shape, clika_type_name (clika_tensor_get_element_type (first)),
                     decoder->layout->name, decoder->layout->shapes);
}

static void
report_candidates (ClikaDecoding *decoding)
{
  const ClikaDecoder *decoder = decoding->decoder;
  const ClikaOutputLayout *layout = decoder->layout;
  ClikaAffine affine = decoding->to_frame;

  if (clika_decoder_has_fractions (decoder)) {
    affine.xx *= (float) decoder->given.input.width;
    affine.yy *= (float) decoder->given.input.height;
  }
  for (gsize i = 0; i < decoding->n_candidates && !decoding->error; i++) {
    const ClikaCandidate *candidate = &decoding->candidates[i];
    ClikaObject object = {.category = {decoder->labels->names[candidate->category],
                                       (int) candidate->category, candidate->score},
                          .box = candidate->box};

    if (!clika_decoder_reports_boxes (decoder)) {
      clika_results_add_class (decoding->results, &object.category);
      continue;
    }
    if (clika_decoder_turns_boxes (decoder)) {
      object.oriented = TRUE;
      object.unturned = candidate->box;
      object.angle = candidate->angle;
    }
    if (layout->complete)
      layout->complete (decoding, candidate, &object);
    clika_results_add_object (decoding->results, &object, &affine);
  }
}

ClikaResults *
clika_decode (const ClikaDecoder *described, ClikaTensor *const *tensors, guint item,
              const ClikaFrameInput *input, const ClikaFrameMapping *mapping, ClikaScratch *scratch,
              GError **error)
{
  const ClikaOutputLayout *layout = described->layout;
  ClikaDecoder decoder = *described;

  decoder.given.input = *input;
  if (!fit_to_run (&decoder, tensors, error))
    return NULL;

  g_autoptr (ClikaResults) results =
      clika_results_new ((int) mapping->width, (int) mapping->height, layout->yields);
  ClikaDecoding decoding = {.decoder = &decoder,
                            .tensors = tensors,
                            .item = item,
                            .to_frame = {.xx = mapping->scale_x,
                                         .x0 = mapping->offset_x,
                                         .yy = mapping->scale_y,
                                         .y0 = mapping->offset_y},
                            .scratch = scratch,
                            .results = results};

  for (guint i = 0; i < decoder.n_outputs; i++)
    decoding.data[i] = clika_decoding_get_item (&decoding, decoder.slots[i]);
  if (decoder.passed) {
    decoding.data[0] = decoder.passed->values;
    decoder.n_rows = decoder.passed->count;
    decoder.transposed = FALSE;
  }
  if (layout->yields)
    clika_results_hold_labels (results, decoder.labels);

  layout->scan (&decoding);
  clika_candidates_select (&decoding);
  if (layout->arrange && decoding.n_candidates > 0)
    layout->arrange (&decoding);
  report_candidates (&decoding);
  if (!decoding.error)
    return g_steal_pointer (&results);
  g_propagate_error (error, decoding.error);
  return NULL;
}
