#include "engine/tasks/semantic.h"

#include "engine/core/element.h"
#include "engine/tasks/candidates.h"
#include "engine/tasks/planes.h"
#include "kernels/common/frame-sampling.h"

/* A cell is a byte. */
#define MAX_CLASSES 256
/* Beyond this, a sigmoid rounds to 0 or 255. */
#define LARGEST_LOGIT 7
#define STEPS_PER_LOGIT 256

/* The cells whose centres lie within a frame of @length pixels. */
static void
find_cells_inside (float scale, float offset, int length, int n_cells, int *first, int *end)
{
  *first = (int) CLAMP (roundf (-offset / scale), 0.0f, (float) n_cells - 1);
  *end =
      (int) CLAMP (roundf (((float) length - offset) / scale), (float) *first + 1, (float) n_cells);
}

void
clika_semantic_add (ClikaResults *results, const ClikaDecoder *decoder, const ClikaMap *map,
                    const ClikaAffine *affine)
{
  const guint n_classes = MIN (decoder->labels->count, MAX_CLASSES);
  gint64 counts[MAX_CLASSES] = {0};
  int left, right, top, bottom;

  ClikaMap *added = clika_results_add_map (results, map, affine);
  const ClikaAffine *to = &added->to_frame;
  added->first_class = clika_results_get_n_classes (results);
  find_cells_inside (to->xx, to->x0, to->width, map->width, &left, &right);
  find_cells_inside (to->yy, to->y0, to->height, map->height, &top, &bottom);

  for (int y = top; y < bottom; y++) {
    const guint8 *row = (const guint8 *) map->data + y * map->row_stride;
    int covered = 0;

    if (map->kind == CLIKA_MAP_MATTE)
      for (int x = left; x < right; x++)
        covered += row[x] >> 7;
    else
      for (int x = left; x < right; x++)
        counts[row[x]]++;
    counts[0] += covered;
  }

  for (;;) {
    guint best = 0;

    for (guint k = 1; k < n_classes; k++)
      best = counts[k] > counts[best] ? k : best;
    if (counts[best] == 0)
      break;
    if (clika_decoder_wants (decoder, best))
      clika_results_add_class (
          results,
          &(ClikaClass){decoder->labels->names[best], (int) best,
                        (float) counts[best] / (float) (right - left) / (float) (bottom - top)});
    counts[best] = 0;
  }
  added->n_classes = clika_results_get_n_classes (results) - added->first_class;
}

static void
add_cells (ClikaDecoding *decoding, ClikaMapKind kind, const guint8 *cells, int width, int height)
{
  ClikaMap map = clika_planes_wrap (kind, cells, width, height);

  clika_planes_spread (decoding, &map);
  clika_semantic_add (decoding->results, decoding->decoder, &map, &decoding->to_frame);
}

static ClikaFit
fit_semantic (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  const ClikaType type = evidence->outputs[0]->type;

  if (!clika_planes_fit (decoder, evidence->outputs[0]))
    return CLIKA_FIT_NONE;

  const int channels = decoder->planes.channels;
  decoder->n_classes = channels > 1 ? channels : 0;
  return (channels > 1 ? type == CLIKA_TYPE_FLOAT32 && channels <= MAX_CLASSES
                       : !clika_type_is_float (type))
             ? CLIKA_FIT_POSSIBLE
             : CLIKA_FIT_NONE;
}

static void
read_numbers (ClikaDecoding *decoding, const ClikaMap *numbers, guint8 *cells)
{
  const gint64 n_labels = MIN (decoding->decoder->labels->count, MAX_CLASSES);

  for (gint64 i = 0; i < (gint64) numbers->width * numbers->height; i++) {
    const gint64 number = clika_element_get_int (numbers->type, numbers->data, i);

    if (number < 0 || number >= n_labels) {
      clika_decoding_fail (decoding, CLIKA_STATUS_INVALID_ARGUMENT,
                           "the model reports class %" G_GINT64_FORMAT
                           ", but the map has %d labels",
                           number, (int) n_labels);
      return;
    }
    cells[i] = (guint8) number;
  }
}

/* Planar scores are compared a row at a time, without a branch, which becomes vector code. This
 * and the next return whether there was a NaN. */
static gboolean
compare_planes (const ClikaMap *scores, const float *row, float *restrict peaks,
                gint32 *restrict best, guint8 *cells)
{
  const int width = scores->width;
  int has_nan = 0;

  for (int x = 0; x < width; x++) {
    peaks[x] = -INFINITY;
    best[x] = 0;
  }
  for (int k = 0; k < scores->channels; k++, row += scores->channel_stride)
    for (int x = 0; x < width; x++) {
      best[x] += -(row[x] > peaks[x]) & (k - best[x]);
      peaks[x] = row[x] > peaks[x] ? row[x] : peaks[x];
      has_nan |= isnan (row[x]);
    }
  for (int x = 0; x < width; x++)
    cells[x] = (guint8) best[x];
  return has_nan != 0;
}

/* Where a cell has its scores together, the winner next to it nearly always wins again. */
static gboolean
compare_cells (const ClikaMap *scores, const float *cell, guint8 *cells)
{
  guint best = 0;
  gboolean has_nan = FALSE;

  for (int x = 0; x < scores->width; x++, cell += scores->column_stride) {
    int n_rivals = -1;

    for (int k = 0; k < scores->channels; k++)
      n_rivals += !(cell[k] < cell[best]);
    cells[x] = best = n_rivals > 0 ? clika_find_best (cell, scores->channels, 1) : best;
    has_nan |= isnan (cell[best]) != 0;
  }
  return has_nan;
}

static void
find_best_classes (ClikaDecoding *decoding, const ClikaMap *scores, guint8 *cells)
{
  float *peaks =
      clika_decoding_reserve (decoding, CLIKA_BUFFER_CELLS, scores->width, sizeof *peaks);
  gint32 *best = clika_decoding_reserve (decoding, CLIKA_BUFFER_INDEX, scores->width, sizeof *best);

  for (gint64 y = 0; peaks && best && y < scores->height; y++, cells += scores->width) {
    const float *row = (const float *) scores->data + y * scores->row_stride;

    if (scores->column_stride == 1 ? compare_planes (scores, row, peaks, best, cells)
                                   : compare_cells (scores, row, cells))
      clika_results_add_flags (decoding->results, CLIKA_RESULTS_NON_FINITE);
  }
}

static ClikaFrameAxis
enlarge_axis (int size, int enlarged)
{
  const double step = (double) size / enlarged;

  return (ClikaFrameAxis){llround (ldexp (step / 2 - 0.5, CLIKA_FRAME_POSITION_BITS)),
                          llround (ldexp (step, CLIKA_FRAME_POSITION_BITS)), size};
}

/* The best interpolated score, among the classes that win in the four cells around. */
static guint8
choose_between (const ClikaMap *scores, const guint8 *winners, ClikaFrameTaps x, ClikaFrameTaps y)
{
  const gint64 upper = (gint64) y.first * scores->width, lower = (gint64) y.second * scores->width;
  const gint64 cells[4] = {upper + x.first, upper + x.second, lower + x.first, lower + x.second};
  const float weights[4] = {(1 - y.weight) * (1 - x.weight), (1 - y.weight) * x.weight,
                            y.weight * (1 - x.weight), y.weight * x.weight};
  guint8 best = winners[cells[0]];
  float peak = -INFINITY;

  if (winners[cells[1]] == best && winners[cells[2]] == best && winners[cells[3]] == best)
    return best;
  for (int i = 0; i < 4; i++) {
    const float *plane = (const float *) scores->data + winners[cells[i]] * scores->channel_stride;
    float score = 0;

    for (int k = 0; k < 4; k++)
      score += weights[k] * plane[cells[k] * scores->column_stride];
    if (score > peak) {
      peak = score;
      best = winners[cells[i]];
    }
  }
  return best;
}

/* Scores that are coarser than the input are enlarged before they are compared, or the edges would
 * be steps. That matters only where neighbours disagree. */
static void
enlarge_classes (ClikaDecoding *decoding, const ClikaMap *scores, guint8 *cells, int width,
                 int height)
{
  const ClikaFrameAxis across = enlarge_axis (scores->width, width),
                       down = enlarge_axis (scores->height, height);
  guint8 *winners = clika_decoding_reserve (decoding, CLIKA_BUFFER_MARKS,
                                            (gsize) scores->width * scores->height, 1);

  if (winners)
    find_best_classes (decoding, scores, winners);
  for (gint64 y = 0; winners && !decoding->error && y < height; y++) {
    const ClikaFrameTaps rows = clika_frame_axis_taps (&down, y);

    for (int x = 0; x < width; x++)
      cells[y * width + x] =
          choose_between (scores, winners, clika_frame_axis_taps (&across, x), rows);
  }
}

static void
scan_semantic (ClikaDecoding *decoding)
{
  const ClikaFrameInput *input = &decoding->decoder->given.input;
  const ClikaMap scores = clika_planes_view (decoding, decoding->decoder->slots[0]);
  const gboolean coarse = scores.channels > 1 && 3 * scores.width < 2 * input->width;
  const int width = coarse ? input->width : scores.width,
            height = coarse ? input->height : scores.height;
  guint8 *cells = clika_decoding_allocate (decoding, (gsize) width * height);

  if (!cells)
    return;
  if (scores.channels == 1)
    read_numbers (decoding, &scores, cells);
  else if (coarse)
    enlarge_classes (decoding, &scores, cells, width, height);
  else
    find_best_classes (decoding, &scores, cells);
  if (!decoding->error)
    add_cells (decoding, CLIKA_MAP_CLASSES, cells, width, height);
}

static ClikaFit
fit_matte (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  decoder->n_classes = 1;
  return clika_planes_fit (decoder, evidence->outputs[0]) && decoder->planes.channels <= 2
             ? CLIKA_FIT_POSSIBLE
             : CLIKA_FIT_NONE;
}

/* Only the result's byte matters, so the sigmoid is looked up. @back may be NULL. */
static void
squash_logits (const float *fore, const float *back, gint64 step, gint64 count, guint8 *cells)
{
  static guint8 table[2 * LARGEST_LOGIT * STEPS_PER_LOGIT + 1];
  static gsize filled;

  if (g_once_init_enter (&filled)) {
    for (guint i = 0; i < sizeof table; i++)
      table[i] = clika_to_byte (
          255 * clika_sigmoid (((float) i + 0.5f) / STEPS_PER_LOGIT - LARGEST_LOGIT));
    g_once_init_leave (&filled, 1);
  }
  for (gint64 i = 0; i < count; i++) {
    float place = (fore[i * step] - (back ? back[i * step] : 0) + LARGEST_LOGIT) * STEPS_PER_LOGIT;

    place = place > 0 ? place : 0;
    cells[i] = table[(int) MIN (place, sizeof table - 1)];
  }
}

static gboolean
find_nan (const float *values, gint64 count)
{
  int has_nan = 0;

  for (gint64 i = 0; i < count; i++)
    has_nan |= isnan (values[i]);
  return has_nan != 0;
}

/* Of two channels, the first is the background's. */
static void
scan_matte (ClikaDecoding *decoding)
{
  const ClikaMap scores = clika_planes_view (decoding, decoding->decoder->slots[0]);
  const gint64 count = (gint64) scores.width * scores.height, step = scores.column_stride;
  const float *back = scores.data, *fore = back + (scores.channels - 1) * scores.channel_stride;
  guint8 *restrict cells = clika_decoding_allocate (decoding, count);

  if (!cells)
    return;
  if (find_nan (back, count * scores.channels))
    clika_results_add_flags (decoding->results, CLIKA_RESULTS_NON_FINITE);
  if (decoding->decoder->scores != CLIKA_SCORES_PROBABILITIES)
    squash_logits (fore, fore != back ? back : NULL, step, count, cells);
  else
    for (gint64 i = 0; i < count; i++)
      cells[i] = clika_to_byte (255 * fore[i * step]);
  add_cells (decoding, CLIKA_MAP_MATTE, cells, scores.width, scores.height);
}

const ClikaOutputLayout clika_layout_semantic = {
    .name = "semantic",
    .shapes = "scores [batch,classes,height,width] of up to 256 classes, or whole class numbers "
              "[batch,height,width]",
    .tasks = CLIKA_TASK_BIT (SEMANTIC),
    .n_outputs = 1,
    .any_type = TRUE,
    .yields = CLIKA_RESULTS_CLASSES,
    .fit = fit_semantic,
    .scan = scan_semantic,
};

const ClikaOutputLayout clika_layout_matte = {
    .name = "matte",
    .shapes = "[batch,1,height,width], or with the background as a first channel",
    .tasks = CLIKA_TASK_BIT (SEMANTIC) | CLIKA_TASK_BIT (IMAGE),
    .n_outputs = 1,
    .yields = CLIKA_RESULTS_CLASSES,
    .defaults = "[clika]\nlabels=foreground\n",
    .fit = fit_matte,
    .scan = scan_matte,
};
