#include "engine/tasks/extras.h"

#include "engine/tasks/candidates.h"
#include "engine/tasks/outline.h"
#include "engine/tasks/planes.h"

/* Coverage is linear in the logit, so that its edge stays in place when it is enlarged. */
#define COVERAGE_PER_LOGIT 32.0f

static float
read_extra (const ClikaDecoding *decoding, gint64 row, gint64 index)
{
  const ClikaDecoder *decoder = decoding->decoder;
  const gint64 column = decoder->first_extra + index;

  return decoding->data[0][decoder->transposed ? column * decoder->n_rows + row
                                               : row * decoder->row_length + column];
}

float
clika_extras_read_angle (const ClikaDecoding *decoding, gint64 row)
{
  return decoding->decoder->task == CLIKA_TASK_ORIENTED ? read_extra (decoding, row, 0) : 0;
}

/* Keypoints without a score of their own take the object's. */
static void
add_keypoints (ClikaDecoding *decoding, const ClikaCandidate *candidate, ClikaObject *object)
{
  const ClikaPremises *given = &decoding->decoder->given;
  ClikaKeypoint *points =
      clika_decoding_reserve (decoding, CLIKA_BUFFER_KEYPOINTS, given->n_keypoints, sizeof *points);

  if (!points)
    return;
  for (gint64 i = 0; i < given->n_keypoints; i++) {
    float values[3] = {0, 0, candidate->score};

    for (guint k = 0; k < given->keypoint_size; k++)
      values[k] = read_extra (decoding, candidate->row, i * given->keypoint_size + k);
    /* The results leave out an object with a position that is not finite. */
    points[i] = (ClikaKeypoint){isfinite (values[2]) ? values[0] : NAN, values[1], values[2]};
  }
  object->keypoints = points;
  object->n_keypoints = given->n_keypoints;
}

/* Adds four prototypes at a time, which quarters the passes over the sums. */
static void
weigh_row (float *restrict sums, const float *prototypes, const ClikaMap *all, const float *weights,
           int count)
{
  const gint64 step = all->column_stride, plane = all->channel_stride;
  int k = 0;

  memset (sums, 0, count * sizeof *sums);
  for (; step == 1 && k + 4 <= all->channels; k += 4) {
    const float *a = prototypes + k * plane, *b = a + plane, *c = b + plane, *d = c + plane;

    for (int x = 0; x < count; x++)
      sums[x] += weights[k] * a[x] + weights[k + 1] * b[x] +
                 (weights[k + 2] * c[x] + weights[k + 3] * d[x]);
  }
  for (; k < all->channels; k++)
    for (int x = 0; x < count; x++)
      sums[x] += weights[k] * prototypes[k * plane + x * step];
}

/* The cells whose centres enclose the span from @start to @end, among @size. */
static void
find_cells (float start, float end, int size, int *first, int *count)
{
  *first = (int) CLAMP (floorf (start - 0.5f), 0.0f, (float) size - 1);
  *count = (int) CLAMP (ceilf (end - 0.5f), (float) *first, (float) size - 1) - *first + 1;
}

/* Only the cells under the box are computed. */
static void
add_mask (ClikaDecoding *decoding, const ClikaCandidate *candidate, ClikaObject *object)
{
  const ClikaDecoder *decoder = decoding->decoder;
  const ClikaMap all = clika_planes_view (decoding, decoder->given.prototypes);
  const gboolean fractions = clika_decoder_has_fractions (decoder);
  const float unit_x = (fractions ? 1 : (float) decoder->given.input.width) / (float) all.width;
  const float unit_y = (fractions ? 1 : (float) decoder->given.input.height) / (float) all.height;
  const ClikaBox *box = &candidate->box, seen = clika_planes_find_frame (decoding, &all);
  const float x1 = MAX (box->x / unit_x, seen.x),
              x2 = MIN ((box->x + box->width) / unit_x, seen.x + seen.width);
  const float y1 = MAX (box->y / unit_y, seen.y),
              y2 = MIN ((box->y + box->height) / unit_y, seen.y + seen.height);
  int left, top, width, height;

  if (!(x1 < x2 && y1 < y2))
    return;
  find_cells (x1, x2, all.width, &left, &width);
  find_cells (y1, y2, all.height, &top, &height);

  float *weights = clika_decoding_reserve (decoding, CLIKA_BUFFER_CELLS,
                                           (gsize) all.channels + width, sizeof (float));
  ClikaMap *mask = clika_decoding_allocate (decoding, sizeof *mask + (gsize) width * height);
  if (!weights || !mask)
    return;

  float *sums = weights + all.channels;
  guint8 *cells = (guint8 *) (mask + 1);
  for (int k = 0; k < all.channels; k++)
    weights[k] = read_extra (decoding, candidate->row, k) * COVERAGE_PER_LOGIT;
  for (gint64 y = 0; y < height; y++) {
    weigh_row (sums,
               (const float *) all.data + (top + y) * all.row_stride + left * all.column_stride,
               &all, weights, width);
    for (int x = 0; x < width; x++)
      cells[y * width + x] = clika_to_byte (sums[x] + 127.49f);
  }

  *mask = clika_planes_wrap (CLIKA_MAP_MATTE, cells, width, height);
  mask->to_frame = (ClikaAffine){
      .xx = unit_x, .x0 = unit_x * (float) left, .yy = unit_y, .y0 = unit_y * (float) top};
  object->mask = mask;
  clika_outline_add (decoding, &(ClikaBox){x1 - (float) left, y1 - (float) top, x2 - x1, y2 - y1},
                     object);
}

void
clika_extras_complete (ClikaDecoding *decoding, const ClikaCandidate *candidate,
                       ClikaObject *object)
{
  if (decoding->decoder->task == CLIKA_TASK_POSE)
    add_keypoints (decoding, candidate, object);
  else if (decoding->decoder->task == CLIKA_TASK_SEGMENT)
    add_mask (decoding, candidate, object);
}
