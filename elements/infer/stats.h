/* What clikainfer has done since it started, and the latency that follows from it. */
#pragma once

#include "elements/infer/handler.h"

/* Zero is the initial state. */
typedef struct {
  guint64 frames, skips, drops, bytes_copied;
  guint64 bytes_downloaded; /* of frames */
  ClikaJobSeconds seconds;
  double waiting_seconds;
  ClikaModelCounts earlier_runs; /* of the models that are no longer in use */
  double recent_delay;           /* a moving mean of the seconds that an analysed buffer is held */
  GstClockTime latency;
} ClikaStats;

/* Counts a finished work. Returns whether the latency changed. */
gboolean clika_stats_add (ClikaStats *stats, const ClikaWork *work);

/* Keeps what @model has counted, before it goes. */
void clika_stats_retire_model (ClikaStats *stats, const ClikaModel *model);

/* @model is the one in use, or NULL. */
GstStructure *clika_stats_to_structure (ClikaStats stats, const ClikaModel *model,
                                        const char *device);
