/* What clikainfer has done since it started, and the latency that follows from it. */
#pragma once

#include "elements/infer/queue.h"

/* Zero is the initial state. */
typedef struct {
  guint64 frames, skips, bytes_copied;
  ClikaJobSeconds seconds;
  double recent_seconds; /* a moving mean of the time that a frame takes */
  GstClockTime latency;
} ClikaStats;

/* Counts a frame that has results. Returns whether the latency changed. */
gboolean clika_stats_add (ClikaStats *stats, const ClikaQueueItem *item);

GstStructure *clika_stats_to_structure (const ClikaStats *stats, const char *device);
