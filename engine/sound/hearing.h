/* A hearing is a task at work on a passage: one unbroken stretch of a stream, from its start. */
#pragma once

#include "engine/results/builder.h"
#include "engine/sound/clock.h"
#include "engine/sound/setup.h"

/* What each call is made with. */
typedef struct {
  const ClikaDescription *description; /* with the live settings in force */
  ClikaClock clock;                    /* of the passage */
  gboolean live;
  GPtrArray *results; /* to append to */
} ClikaPassage;

typedef struct ClikaHearing ClikaHearing;

typedef struct {
  gboolean (*push) (ClikaHearing *hearing, const ClikaPassage *passage, const float *samples,
                    gint64 n_frames, GError **error);
  /* Ends the passage, and is ready for another. */
  gboolean (*finish) (ClikaHearing *hearing, const ClikaPassage *passage, GError **error);
  /* For one that works beside its caller: appends the results that are ready, or waits for all. */
  gboolean (*collect) (ClikaHearing *hearing, gboolean all, GPtrArray *results, GError **error);
  /* These are as the listener's. Cancel and add_stats are optional. */
  void (*reset) (ClikaHearing *hearing);
  void (*cancel) (ClikaHearing *hearing);
  void (*add_stats) (ClikaHearing *hearing, ClikaListenerStats *stats);
  void (*free) (ClikaHearing *hearing);
} ClikaHearingClass;

struct ClikaHearing {
  const ClikaHearingClass *klass;
};

/* @description and @model must outlive these. */
ClikaHearing *clika_windowed_new (const ClikaDescription *description, ClikaModel *model,
                                  GError **error);
ClikaHearing *clika_transcription_new (const ClikaDescription *description, ClikaModel *model,
                                       GError **error);
/* This one's description comes from the arguments of clika_listener_new_cutter(). */
ClikaDescription *clika_cutter_describe (GHashTable *settings, guint rank, const gint64 *shape,
                                         GError **error);
ClikaHearing *clika_cutter_new (const ClikaDescription *description, GError **error);
/* Takes @inner, and runs it on another thread. It must have no use for live settings. */
ClikaHearing *clika_background_new (ClikaHearing *inner, const ClikaSoundInput *input,
                                    GError **error);

/* Appends new results for the positions from @start to @end. The passage's array holds them. */
ClikaResults *clika_passage_add_results (const ClikaPassage *passage, gint64 start, gint64 end,
                                         ClikaResultsFlags flags);
