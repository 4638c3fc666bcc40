/* A reader turns the outputs of each window's run into results. */
#pragma once

#include "engine/sound/feeder.h"
#include "engine/sound/hearing.h"

typedef struct {
  const ClikaPassage *passage;
  const ClikaWindow *window;
  gint64 n_frames; /* that the model was given */
  gint64 end;      /* of the passage so far */
  const ClikaFeeder *feeder;
  const ClikaRequest *request;
  /* Of the task's output, in the plain arrangement. */
  const float *values;
  gint64 n_rows;
} ClikaWindowRun;

typedef struct ClikaReader ClikaReader;

/* A reader's own structure begins with a ClikaReader, and begins zeroed. All but read are optional.
 */
typedef struct {
  gsize size;
  /* Close is called after a failure too. */
  gboolean (*open) (ClikaReader *reader, const ClikaDescription *description, GError **error);
  void (*close) (ClikaReader *reader);
  gboolean (*read) (ClikaReader *reader, const ClikaWindowRun *run, GError **error);
  /* After the passage's last window. */
  void (*finish) (ClikaReader *reader, const ClikaPassage *passage);
  void (*reset) (ClikaReader *reader);
} ClikaReaderClass;

struct ClikaReader {
  const ClikaSoundSetup *setup;
  const ClikaModel *model;
  gint64 covered;       /* how far its results reach. Windows follow until that is the end. */
  gboolean wants_reset; /* of the model's state */
};

extern const ClikaReaderClass clika_embedding_reader, clika_enhancement_reader, clika_score_reader,
    clika_tensor_reader;

/* Appends results for what is new in the window: neither its context nor its padding. */
ClikaResults *clika_reader_cover_window (ClikaReader *reader, const ClikaWindowRun *run,
                                         ClikaResultsFlags flags);
