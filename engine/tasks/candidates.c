#include "engine/tasks/candidates.h"

#include <math.h>

guint
clika_find_best (const float *scores, guint count, gint64 stride)
{
  guint best = 0;
  float peak = -INFINITY;

  for (guint i = 0; i < count; i++) {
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

void
clika_candidates_offer (ClikaScratch *scratch, const ClikaDecoder *decoder,
                        const ClikaCandidate *candidate)
{
  const ClikaBox *box = &candidate->box;

  if (!clika_may_pass (candidate->score, decoder->threshold))
    return;
  if (!isfinite (candidate->score + box->x + box->y + box->width + box->height)) {
    scratch->non_finite = TRUE;
    return;
  }
  if (decoder->layout->yields == CLIKA_RESULTS_OBJECTS && (box->width <= 0 || box->height <= 0))
    return;
  if (!decoder->wanted || decoder->wanted[candidate->category])
    scratch->candidates[scratch->n_candidates++] = *candidate;
}

static inline gboolean
is_better (const ClikaCandidate *a, const ClikaCandidate *b)
{
  return a->score > b->score || (a->score == b->score && a->row < b->row);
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

static inline gboolean
overlaps (const ClikaBox *a, const ClikaBox *b, float iou)
{
  const float width = MIN (a->x + a->width, b->x + b->width) - MAX (a->x, b->x);
  const float height = MIN (a->y + a->height, b->y + b->height) - MAX (a->y, b->y);
  const float shared = width * height;

  return width > 0 && height > 0 &&
         shared > iou * (a->width * a->height + b->width * b->height - shared);
}

static gboolean
is_suppressed (const ClikaCandidate *candidate, const ClikaCandidate *chosen, gsize n_chosen,
               float iou)
{
  for (gsize i = 0; i < n_chosen; i++)
    if (chosen[i].category == candidate->category &&
        overlaps (&chosen[i].box, &candidate->box, iou))
      return TRUE;
  return FALSE;
}

void
clika_candidates_select (ClikaScratch *scratch, float iou, guint top)
{
  gsize size = scratch->n_candidates, n_chosen = 0;
  ClikaCandidate *chosen = scratch->candidates, *end = chosen + size;

  for (gsize node = size / 2; node > 0; node--)
    sift (end, size, node);
  for (guint seen = 0; size > 0 && n_chosen < top && seen < CLIKA_MAX_CANDIDATES; seen++) {
    const ClikaCandidate best = end[-1];

    end[-1] = *(end - size);
    sift (end, --size, 1);
    if (iou >= 1 || !is_suppressed (&best, chosen, n_chosen, iou))
      chosen[n_chosen++] = best;
  }
  scratch->n_candidates = n_chosen;
}
