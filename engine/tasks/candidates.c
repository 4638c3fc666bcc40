#include "engine/tasks/candidates.h"

#include "engine/tasks/box-index.h"

/* Scores that are looked at together, in vector code. */
#define RUN 32

static inline gboolean
has_better (const float *scores, float peak)
{
  int count = 0;

  for (int i = 0; i < RUN; i++)
    count += !(scores[i] <= peak);
  return count > 0;
}

guint
clika_find_best (const float *scores, guint count, gint64 stride)
{
  guint best = 0;
  float peak = -INFINITY;

  for (guint i = 0; i < count; i++) {
    while (stride == 1 && i > 0 && i % RUN == 0 && i + RUN < count &&
           !has_better (scores + i, peak))
      i += RUN;

    const float score = scores[i * stride];
    if (isnan (score))
      return i;
    if (score > peak) {
      peak = score;
      best = i;
    }
  }
  return best;
}

float
clika_sum_exponentials (const float *logits, guint count, float peak)
{
  double sum = 0;

  for (guint i = 0; i < count; i++)
    sum += expf (logits[i] - peak);
  return (float) sum;
}

ClikaScoreScale
clika_score_scale_new (ClikaScoreKind kind, const float *row, guint count)
{
  /* A lone logit stands against zero, which makes the softmax a sigmoid. */
  if (kind != CLIKA_SCORES_LOGITS || count == 1)
    return (ClikaScoreScale){.kind = kind == CLIKA_SCORES_LOGITS ? CLIKA_SCORES_MULTI_LABEL : kind};

  const float peak = row[clika_find_best (row, count, 1)];
  return (ClikaScoreScale){kind, peak, clika_sum_exponentials (row, count, peak)};
}

float
clika_score_scale_apply (const ClikaScoreScale *scale, float score)
{
  if (scale->kind == CLIKA_SCORES_LOGITS)
    return expf (score - scale->peak) / scale->sum;
  return scale->kind == CLIKA_SCORES_MULTI_LABEL ? clika_sigmoid (score) : score;
}

int
clika_decoding_find_class (ClikaDecoding *decoding, float number)
{
  const guint n_labels = decoding->decoder->labels->count;

  if (!isfinite (number))
    clika_results_add_flags (decoding->results, CLIKA_RESULTS_NON_FINITE);
  else if (number >= 0 && number < (float) n_labels)
    return (int) number;
  else
    clika_decoding_fail (decoding, CLIKA_STATUS_INVALID_ARGUMENT,
                         "the model reports class %.0f, but there are %u labels", number, n_labels);
  return -1;
}

void
clika_candidates_offer (ClikaDecoding *decoding, const ClikaCandidate *candidate)
{
  const ClikaDecoder *decoder = decoding->decoder;
  const ClikaBox *box = &candidate->box;

  if (!clika_may_pass (candidate->score, decoder->threshold))
    return;
  if (!isfinite (candidate->score + box->x + box->y + box->width + box->height +
                 candidate->angle)) {
    clika_results_add_flags (decoding->results, CLIKA_RESULTS_NON_FINITE);
    return;
  }
  if (clika_decoder_reports_boxes (decoder) && (box->width <= 0 || box->height <= 0))
    return;
  if (!clika_decoder_wants (decoder, candidate->category))
    return;

  ClikaCandidate *candidates = clika_decoding_reserve (
      decoding, CLIKA_BUFFER_CANDIDATES, decoding->n_candidates + 1, sizeof *candidate);
  if (candidates) {
    decoding->candidates = candidates;
    candidates[decoding->n_candidates++] = *candidate;
  }
}

static inline gboolean
is_better (const ClikaCandidate *a, const ClikaCandidate *b)
{
  if (a->score != b->score)
    return a->score > b->score;
  return a->row != b->row ? a->row < b->row : a->category < b->category;
}

/* The heap grows downwards from @end, with its root at end[-1]. So taking from it frees the start
 * of the array, where the chosen ones go. */
static void
sift (ClikaCandidate *end, gsize size, gsize node)
{
  const ClikaCandidate moving = *(end - node);

  for (gsize child = 2 * node; child <= size; node = child, child *= 2) {
    if (child < size && is_better (end - child - 1, end - child))
      child++;
    if (!is_better (end - child, &moving))
      break;
    *(end - node) = *(end - child);
  }
  *(end - node) = moving;
}

/* A candidate, and the better ones that might suppress it. */
typedef struct {
  const ClikaCandidate *candidate, *rivals;
  float iou;
} Contest;

static gboolean
beats_upright (gsize number, gconstpointer data)
{
  const Contest *contest = data;
  const ClikaCandidate *rival = &contest->rivals[number];

  return rival->category == contest->candidate->category &&
         clika_boxes_overlap (&rival->box, &contest->candidate->box, contest->iou);
}

/* The normal distribution that has a turned box's centre and spread. */
typedef struct {
  double x, y, xx, yy, xy;
} Gaussian;

static Gaussian
to_gaussian (const ClikaCandidate *candidate)
{
  const ClikaBox *box = &candidate->box;
  const double along = (double) box->width * box->width / 12;
  const double across = (double) box->height * box->height / 12;
  const double c = cosf (candidate->angle), s = sinf (candidate->angle);

  return (Gaussian){box->x + box->width / 2, box->y + box->height / 2,
                    along * c * c + across * s * s, along * s * s + across * c * c,
                    (along - across) * c * s};
}

/* Turned boxes overlap by one minus the Hellinger distance of their Gaussians ("ProbIoU"), which
 * is the measure that their models are trained and judged with. */
static gboolean
beats_turned (gsize number, gconstpointer data)
{
  const Contest *contest = data;
  const ClikaCandidate *rival = &contest->rivals[number];

  if (rival->category != contest->candidate->category)
    return FALSE;

  const Gaussian a = to_gaussian (rival), b = to_gaussian (contest->candidate);
  const Gaussian both = {a.x - b.x, a.y - b.y, a.xx + b.xx, a.yy + b.yy, a.xy + b.xy};
  const double spread = both.xx * both.yy - both.xy * both.xy;
  const double apart =
      (both.xx * both.y * both.y + both.yy * both.x * both.x - 2 * both.xy * both.x * both.y) /
      spread;
  const double areas =
      (double) clika_box_area (&rival->box) * clika_box_area (&contest->candidate->box);
  const double affinity = exp (-apart / 4) * sqrt (areas / 36 / spread);

  return 1 - sqrt (MAX (1 - affinity, 0)) > contest->iou;
}

static ClikaBox
enclose_turned (const ClikaCandidate *candidate)
{
  const ClikaBox *box = &candidate->box;
  const float c = fabsf (cosf (candidate->angle)), s = fabsf (sinf (candidate->angle));

  return clika_box_from_centre (box->x + box->width / 2, box->y + box->height / 2,
                                c * box->width + s * box->height, s * box->width + c * box->height);
}

/* What covers more than the share @iou of a box must reach into this middle part of it. */
static ClikaBox
find_middle (const ClikaBox *box, float iou)
{
  const float share = MAX (1 - 1.99f * iou, 0.01f);

  return clika_box_from_centre (box->x + box->width / 2, box->y + box->height / 2,
                                share * box->width, share * box->height);
}

/* Returns whether @best, which is worse than the @rivals in @index, stays. It becomes one of them
 * then. As in Ultralytics' code, a turned box does so even when it goes, with NaN as its score. */
static gboolean
compete (const ClikaDecoder *decoder, ClikaCandidate best, ClikaCandidate *rivals,
         ClikaBoxIndex *index)
{
  const gboolean turned = clika_decoder_turns_boxes (decoder);
  const ClikaBox box = turned ? enclose_turned (&best) : best.box;
  const ClikaBox area = turned ? box : find_middle (&box, decoder->iou);
  const Contest contest = {&best, rivals, decoder->iou};
  const gboolean stays =
      clika_box_index_find (index, &area, turned ? beats_turned : beats_upright, &contest) < 0;

  if (stays || turned) {
    best.score = stays ? best.score : NAN;
    rivals[index->n_boxes] = best;
    clika_box_index_add (index, &box);
  }
  return stays;
}

void
clika_candidates_select (ClikaDecoding *decoding)
{
  const ClikaDecoder *decoder = decoding->decoder;
  const gboolean suppresses = decoder->iou < 1 && clika_decoder_reports_boxes (decoder);
  gsize size = decoding->n_candidates, n_chosen = 0;

  if (size == 0)
    return;
  decoding->n_candidates = 0;

  ClikaCandidate *chosen = decoding->candidates, *end = chosen + size;
  const gsize n_blocks = clika_box_index_count_blocks (MIN (size, CLIKA_MAX_CANDIDATES));
  ClikaBoxBlock *blocks = clika_decoding_reserve (decoding, CLIKA_BUFFER_INDEX,
                                                  suppresses ? n_blocks : 0, sizeof *blocks);
  if (!blocks)
    return;

  const ClikaFrameInput *input = &decoder->given.input;
  ClikaBoxIndex index =
      clika_decoder_has_fractions (decoder)
          ? clika_box_index_new (blocks, 1, 1)
          : clika_box_index_new (blocks, (float) input->width, (float) input->height);

  for (gsize node = size / 2; node > 0; node--)
    sift (end, size, node);
  for (guint seen = 0; size > 0 && n_chosen < decoder->top && seen < CLIKA_MAX_CANDIDATES; seen++) {
    const ClikaCandidate best = end[-1];

    end[-1] = *(end - size);
    sift (end, --size, 1);
    if (suppresses)
      n_chosen += compete (decoder, best, chosen, &index);
    else
      chosen[n_chosen++] = best;
  }
  for (gsize i = 0; decoding->n_candidates < n_chosen; i++)
    if (!isnan (chosen[i].score))
      chosen[decoding->n_candidates++] = chosen[i];
}
