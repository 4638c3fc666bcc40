/* Layouts whose output is passed on as it is: a picture, or a depth map. */
#include "engine/tasks/planes.h"

static ClikaFit
fit_picture (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  const ClikaType type = evidence->outputs[0]->type;

  return (type == CLIKA_TYPE_FLOAT32 || type == CLIKA_TYPE_UINT8) &&
                 clika_planes_fit (decoder, evidence->outputs[0]) &&
                 (decoder->planes.channels == 1 || decoder->planes.channels == 3)
             ? CLIKA_FIT_POSSIBLE
             : CLIKA_FIT_NONE;
}

/* Only super-resolution makes a gray picture into a larger one. */
static ClikaFit
fit_luma (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  const ClikaFrameInput *input = &decoder->given.input;

  if (!fit_picture (decoder, evidence) || decoder->planes.channels != 1 ||
      input->color != CLIKA_COLOR_GRAY)
    return CLIKA_FIT_NONE;
  return decoder->planes.width >= 2 * input->width ? CLIKA_FIT_CERTAIN : CLIKA_FIT_POSSIBLE;
}

static ClikaFit
fit_depth (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  return fit_picture (decoder, evidence) && decoder->planes.channels == 1 ? CLIKA_FIT_POSSIBLE
                                                                          : CLIKA_FIT_NONE;
}

static void
pass_on (ClikaDecoding *decoding)
{
  const ClikaDecoder *decoder = decoding->decoder;
  const ClikaColor color = decoder->given.input.color;
  ClikaMap map = clika_planes_view (decoding, decoder->slots[0]);

  map.kind = decoder->layout == &clika_layout_depth ? CLIKA_MAP_DEPTH : CLIKA_MAP_PICTURE;
  map.color = map.channels == 1           ? CLIKA_COLOR_GRAY
              : color == CLIKA_COLOR_GRAY ? CLIKA_COLOR_RGB
                                          : color;
  map.is_luma = decoder->layout == &clika_layout_luma;
  memcpy (map.mean, decoder->mean, sizeof map.mean);
  memcpy (map.std, decoder->std, sizeof map.std);
  clika_results_hold_tensor (decoding->results, decoding->tensors[decoder->slots[0]]);
  clika_results_add_map (decoding->results, &map, &decoding->to_frame);
}

const ClikaOutputLayout clika_layout_picture = {
    .name = "picture",
    .shapes = "a picture with 1 or 3 channels",
    .tasks = CLIKA_TASK_BIT (IMAGE),
    .n_outputs = 1,
    .any_type = TRUE,
    .fit = fit_picture,
    .scan = pass_on,
};

const ClikaOutputLayout clika_layout_luma = {
    .name = "luma",
    .shapes = "a picture with 1 channel, as the input has",
    .tasks = CLIKA_TASK_BIT (IMAGE),
    .n_outputs = 1,
    .any_type = TRUE,
    .fit = fit_luma,
    .scan = pass_on,
};

const ClikaOutputLayout clika_layout_depth = {
    .name = "depth",
    .shapes = "[batch,1,height,width] or [batch,height,width]",
    .tasks = CLIKA_TASK_BIT (IMAGE),
    .n_outputs = 1,
    .fit = fit_depth,
    .scan = pass_on,
};
