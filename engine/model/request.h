/* What the engine knows of a request beyond the public API. */
#pragma once

#include <clika/request.h>

#include "engine/core/pool.h"
#include "engine/program/runner.h"

/* About what it takes to hand a request to a worker that sleeps, and to get it back. */
#define CLIKA_BRIEF_MICROSECONDS 25

struct ClikaRequest {
  ClikaPoolJob job; /* first, so that the job is the request */
  ClikaModel *model;
  ClikaFeed *feeds;
  ClikaTensor **inputs, **outputs;
  ClikaTensor **buffers; /* the caller's, for each output; NULL until one is given */
  ClikaRunner *runner;   /* NULL if the model is not supported */
  gboolean is_prepared;  /* FALSE once a feed has changed */

  gboolean keeps_exact; /* whatever the data */
  gboolean wants_exact; /* for the data of the last run */
  gint cancelled;
  GError *error;
  gboolean is_timed, replay_only; /* as in ClikaProgramRun */
  GStringChunk *step_shapes;      /* those that profiles have handed out */
  struct ClikaBatcher *batcher;   /* of the last submission, or NULL */
  gboolean insists_on_batch;      /* whether or not that is faster */
  ClikaRequestCallback callback;
  gpointer user_data;
};

/* As clika_runner_set_destination(). */
void clika_request_set_destination (ClikaRequest *request, guint slot, ClikaTensor *tensor);

/* For a request that has buffers: before a run, and after one that went well. */
gboolean clika_request_check_buffers (const ClikaRequest *request, GError **error);
gboolean clika_request_fill_buffers (ClikaRequest *request, GError **error);

/* Makes every run float32 throughout, whatever the precision of the model's context. */
void clika_request_keep_exact (ClikaRequest *request);

/* Of the frames that @slot was just given, for the caller to add what it knows. Whatever that
 * points to must outlive the run. */
ClikaFrameSampling *clika_request_get_samplings (const ClikaRequest *request, guint slot);
