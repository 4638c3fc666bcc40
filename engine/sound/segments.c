#include "engine/sound/segments.h"

static void
describe_segment (const ClikaSegmenter *segmenter, gboolean open, ClikaSegment *segment)
{
  *segment = (ClikaSegment){.category.score =
                                (float) (segmenter->score_sum / (double) segmenter->n_scores),
                            .span = segmenter->span,
                            .open = open};
}

gboolean
clika_segmenter_close (ClikaSegmenter *segmenter, ClikaSegment *segment)
{
  const gboolean announced = segmenter->announced;

  if (announced)
    describe_segment (segmenter, FALSE, segment);
  *segmenter = (ClikaSegmenter){.span.end = segmenter->span.end};
  return announced;
}

gboolean
clika_segmenter_step (ClikaSegmenter *segmenter, const ClikaSegmentRules *rules, ClikaSpan stretch,
                      float score, ClikaSegment *segment)
{
  /* Hysteresis may at most halve the threshold, or a low one would never let a segment end. */
  const float release = MAX (rules->threshold - rules->hysteresis, rules->threshold / 2);

  segmenter->heard = score >= (segmenter->heard ? release : rules->threshold);
  if (!segmenter->heard)
    return segmenter->under_way && stretch.end - segmenter->span.end >= rules->min_gap &&
           clika_segmenter_close (segmenter, segment);

  /* Windows may overlap, and segments do not. */
  if (!segmenter->under_way)
    segmenter->span.start = MAX (stretch.start, segmenter->span.end);
  segmenter->under_way = TRUE;
  segmenter->span.end = stretch.end;
  segmenter->score_sum += score;
  segmenter->n_scores++;
  if (segmenter->announced || segmenter->span.end - segmenter->span.start <= rules->min_duration)
    return FALSE;
  segmenter->announced = TRUE;
  describe_segment (segmenter, TRUE, segment);
  return TRUE;
}
