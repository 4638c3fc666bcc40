/* From the scores of one class, stretch by stretch, to the segments in which it is heard. */
#pragma once

#include <clika/results.h>

typedef struct {
  float threshold;
  float hysteresis;             /* while scores stay this close under the threshold, they count */
  gint64 min_duration, min_gap; /* nanoseconds */
} ClikaSegmentRules;

/* It starts zeroed. */
typedef struct {
  gboolean heard;     /* in the last stretch */
  gboolean under_way; /* there is a segment, which may yet prove too short */
  gboolean announced;
  ClikaSpan span;
  double score_sum;
  guint64 n_scores;
} ClikaSegmenter;

/* Returns whether there is news: an open segment that has grown long enough to be sure of, or one
 * that has ended. @segment then gets all but its class's label and index; its score is the mean. */
gboolean clika_segmenter_step (ClikaSegmenter *segmenter, const ClikaSegmentRules *rules,
                               ClikaSpan stretch, float score, ClikaSegment *segment);
/* The same, where the sound ends. */
gboolean clika_segmenter_close (ClikaSegmenter *segmenter, ClikaSegment *segment);
