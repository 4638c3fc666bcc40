#pragma once

#include "engine/results/builder.h"

typedef struct ClikaResultsChunk ClikaResultsChunk;

struct ClikaResults {
  gatomicrefcount references;
  ClikaResultsFlags flags;
  int width, height;
  guint last_id;

  GArray *objects;  /* ClikaObject, by rising id */
  GArray *classes;  /* ClikaClass */
  GArray *tensors;  /* ClikaNamedTensor */
  GArray *maps;     /* ClikaMap */
  GArray *counters; /* ClikaCounter */
  GArray *events;   /* ClikaEvent */

  struct {
    const char *text;
    const float *embedding;
    guint embedding_length;
    const ClikaSpan *span;
    const ClikaSegment *segment;
    const ClikaSound *sound;
  } single;

  /* What the above point into. */
  GPtrArray *labels, *held_tensors, *held_results;
  ClikaResultsChunk *chunks;
};

/* Adds and holds all that @other has but objects, maps and counters, which have positions. */
void clika_results_add_unplaced (ClikaResults *results, ClikaResults *other);
/* Holds what clika_results_get_labels() gives for @other. */
void clika_results_hold_labels_of (ClikaResults *results, const ClikaResults *other);
