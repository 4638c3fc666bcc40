#include "engine/tasks/planes.h"

#include <math.h>

/* How far the proportions of an output may be from the input's, as a ratio. */
#define PROPORTION_TOLERANCE 1.15
/* The sides of an output of other proportions, for it to count as a picture. */
#define LEAST_ODD_SIDE 8

static gboolean
read_planes (const ClikaPort *port, gboolean channels_last, ClikaPlanes *planes)
{
  const gint64 *sides = port->shape + (port->rank == 3 || channels_last ? 1 : 2);
  const gint64 channels = port->rank == 3 ? 1 : port->shape[channels_last ? 3 : 1];

  *planes = (ClikaPlanes){(int) sides[1], (int) sides[0], (int) channels, channels_last};
  return MIN (sides[0], sides[1]) > 0 && MAX (sides[0], sides[1]) <= CLIKA_FRAME_MAX_SIZE &&
         channels > 0 && channels <= CLIKA_MAX_CLASSES;
}

static gboolean
has_proportions (const ClikaPlanes *planes, const ClikaFrameInput *input)
{
  const double ratio = (double) planes->width * input->height / planes->height / input->width;

  return fabs (log (ratio)) <= log (PROPORTION_TOLERANCE);
}

/* Outputs usually have their channels where the input has, but converters also turn only one. */
gboolean
clika_planes_fit (ClikaDecoder *decoder, const ClikaPort *port)
{
  const ClikaFrameInput *input = &decoder->given.input;
  ClikaPlanes *planes = &decoder->planes;

  if ((port->rank != 3 && port->rank != 4) || port->shape[0] != decoder->given.batch)
    return FALSE;
  for (int turned = 0; turned < 2; turned++)
    if (read_planes (port, turned ? !input->channels_last : input->channels_last, planes) &&
        has_proportions (planes, input))
      return TRUE;
  return port->rank == 4 && read_planes (port, input->channels_last, planes) &&
         MIN (planes->width, planes->height) >= LEAST_ODD_SIDE;
}

void
clika_planes_spread (const ClikaDecoding *decoding, ClikaMap *map)
{
  const ClikaFrameInput *input = &decoding->decoder->given.input;

  map->to_frame = (ClikaAffine){.xx = (float) input->width / (float) map->width,
                                .yy = (float) input->height / (float) map->height};
}

ClikaMap
clika_planes_view (const ClikaDecoding *decoding, guint slot)
{
  const ClikaPlanes *planes = &decoding->decoder->planes;
  const gint64 step = planes->channels_last ? planes->channels : 1;
  ClikaMap map = {.type = clika_tensor_get_element_type (decoding->tensors[slot]),
                  .data = clika_decoding_get_item (decoding, slot),
                  .width = planes->width,
                  .height = planes->height,
                  .channels = planes->channels,
                  .column_stride = step,
                  .row_stride = step * planes->width,
                  .channel_stride =
                      planes->channels_last ? 1 : (gint64) planes->width * planes->height};

  clika_planes_spread (decoding, &map);
  return map;
}

ClikaMap
clika_planes_wrap (ClikaMapKind kind, const guint8 *cells, int width, int height)
{
  return (ClikaMap){kind,
                    CLIKA_TYPE_UINT8,
                    cells,
                    width,
                    height,
                    .channels = 1,
                    .column_stride = 1,
                    .row_stride = width};
}

ClikaBox
clika_planes_find_frame (const ClikaDecoding *decoding, const ClikaMap *map)
{
  const ClikaAffine *to = &decoding->to_frame;
  const float cell_x = to->xx * map->to_frame.xx, cell_y = to->yy * map->to_frame.yy;

  return (ClikaBox){-to->x0 / cell_x, -to->y0 / cell_y,
                    (float) clika_results_get_width (decoding->results) / cell_x,
                    (float) clika_results_get_height (decoding->results) / cell_y};
}
