/* Making one map of those of the tiles, which meet in the middle of their overlap. */
#include <math.h>

#include "engine/analyze/job.h"
#include "engine/core/error.h"
#include "engine/tasks/semantic.h"

/* One axis of a tile's map within the stitched one: cell i of the latter, from @first up to @end,
 * is cell (i + 0.5) * @step + @offset of the former. */
typedef struct {
  int first, end, size;
  double step, offset;
} Stretch;

/* Each tile is drawn from the middle of its overlap with the one @before it, if there is one, to
 * its own end, where the next will draw over it. */
static Stretch
place_tile (float start, int length, float before, float scale, float shift, int size, double zoom,
            int limit)
{
  const double from = before < start ? (start + before + (double) length) / 2 : start;

  return (Stretch){(int) MIN (floor (from * zoom), limit),
                   (int) MIN (ceil ((start + (double) length) * zoom), limit), size,
                   1 / zoom / scale, -(start + shift) / scale};
}

static gint64
find_cell (const Stretch *stretch, int index)
{
  return (gint64) CLAMP ((index + 0.5) * stretch->step + stretch->offset, 0, stretch->size - 1);
}

static void
copy_tile (const ClikaMap *whole, const ClikaMap *tile, const Stretch *across, const Stretch *down)
{
  for (int c = 0; c < whole->channels; c++)
    for (int y = down->first; y < down->end; y++) {
      const gint64 to = c * whole->channel_stride + y * whole->row_stride;
      const gint64 from = c * tile->channel_stride + find_cell (down, y) * tile->row_stride;

      for (int x = across->first; x < across->end; x++) {
        const gint64 cell = from + find_cell (across, x) * tile->column_stride;

        if (whole->type == CLIKA_TYPE_UINT8)
          ((guint8 *) whole->data)[to + x] = ((const guint8 *) tile->data)[cell];
        else
          ((float *) whole->data)[to + x] = ((const float *) tile->data)[cell];
      }
    }
}

static void
copy_tiles (const ClikaJob *job, const ClikaMap *whole)
{
  float last_x = 0, last_y = 0, row_y = 0;

  for (guint i = 0; i < job->pieces->len; i++) {
    const ClikaPiece *piece = clika_job_get_piece (job, i);
    const ClikaMap *tile = clika_results_get_map (piece->results, 0);
    const ClikaAffine *own = &tile->to_frame;
    const float x = piece->to_frame.x0, y = piece->to_frame.y0;

    if (y > row_y) {
      last_y = row_y;
      row_y = y;
    }
    const Stretch across = place_tile (x, piece->width, last_x, own->xx, own->x0, tile->width,
                                       (double) whole->width / job->width, whole->width);
    const Stretch down = place_tile (y, piece->height, last_y, own->yy, own->y0, tile->height,
                                     (double) whole->height / job->height, whole->height);
    copy_tile (whole, tile, &across, &down);
    last_x = x;
  }
}

gboolean
clika_tiles_stitch_maps (ClikaJob *job, ClikaResults *results, GError **error)
{
  const ClikaDecoder *decoder = &job->description->decoder;
  ClikaMap whole = *clika_results_get_map (clika_job_get_piece (job, 0)->results, 0);
  const double width = MAX (round (job->width / (double) whole.to_frame.xx), 1);
  const double height = MAX (round (job->height / (double) whole.to_frame.yy), 1);

  if (MAX (width, height) > CLIKA_FRAME_MAX_SIZE)
    return CLIKA_FAIL (error, LIMIT_EXCEEDED,
                       "the tiles make a map of %.0fx%.0f; a side may be at most %d", width, height,
                       CLIKA_FRAME_MAX_SIZE);

  g_autoptr (ClikaTensor) canvas =
      clika_recycler_take (&job->canvases, whole.type, 3,
                           (gint64[]){whole.channels, (gint64) height, (gint64) width}, error);
  if (!canvas)
    return FALSE;

  whole.data = clika_tensor_get_data (canvas);
  whole.width = (int) width;
  whole.height = (int) height;
  whole.column_stride = 1;
  whole.row_stride = whole.width;
  whole.channel_stride = (gint64) whole.width * whole.height;
  whole.to_frame =
      (ClikaAffine){.xx = (float) (job->width / width), .yy = (float) (job->height / height)};
  copy_tiles (job, &whole);

  clika_results_hold_tensor (results, canvas);
  for (guint i = 0; i < job->pieces->len; i++)
    clika_results_add_flags (results,
                             clika_results_get_flags (clika_job_get_piece (job, i)->results));
  if (decoder->layout->yields == CLIKA_RESULTS_CLASSES) {
    clika_results_hold_labels (results, decoder->labels);
    clika_semantic_add (results, decoder, &whole, &CLIKA_AFFINE_UNCHANGED);
  } else {
    clika_results_add_map (results, &whole, &CLIKA_AFFINE_UNCHANGED);
  }
  return TRUE;
}
