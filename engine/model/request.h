/* A request's insides, which request.c and profile.c share. */
#pragma once

#include <clika/request.h>

#include "engine/core/pool.h"
#include "engine/plan/plan.h"

struct ClikaRequest {
  ClikaPoolJob job; /* first, so that the job is the request */
  ClikaModel *model;
  ClikaFeed *feeds;
  ClikaTensor **inputs, **outputs;
  GPtrArray **spare_outputs; /* for each slot: earlier outputs that a caller still held */

  ClikaPlan *plan;
  GArray *dim_values;
  gboolean plan_serves; /* FALSE once a feed has changed */

  gboolean wants_exact; /* for the data of the last run */
  gint cancelled;
  GError *error;
  const ClikaPlan *profiled; /* while one is: its steps' times go to @step_seconds */
  double *step_seconds;
  GStringChunk *step_shapes; /* those that profiles have handed out */
  ClikaRequestCallback callback;
  gpointer user_data;
};
