/* What clikainfer has done since it started, and the latency that follows from it. */
#pragma once

#include "elements/infer/handler.h"

/* Zero is the initial state. */
typedef struct {
  guint64 frames, skips, drops, bytes_copied;
  guint64 bytes_downloaded; /* of frames */
  ClikaJobSeconds seconds;
  double waiting_seconds;
  ClikaModelCounts runs;
  double recent_delay; /* a moving mean of the seconds that an analysed buffer is held */
  GstClockTime latency;
} ClikaStats;

/* Counts a finished work. Returns whether the latency changed. */
gboolean clika_stats_add (ClikaStats *stats, const ClikaWork *work);

GstStructure *clika_stats_to_structure (ClikaStats stats, const char *device);
