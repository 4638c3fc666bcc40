/* The inside of a job. A frame is cut into pieces: the whole of it, tiles or regions. Lanes run the
 * model on them side by side, and their results are then put together. */
#pragma once

#include <clika/analyzer.h>
#include <clika/label-filter.h>

#include "engine/core/recycler.h"
#include "engine/describe/description.h"

/* As many requests as are worth batching; more pieces take turns. */
#define CLIKA_MAX_LANES 16

typedef struct {
  int width, height;
  ClikaAffine to_frame; /* only a shift by whole pixels, unless it is turned */
  gboolean turned;
  guint object;          /* of a region: its id in the earlier results */
  gboolean remembered;   /* its results are from an earlier frame */
  ClikaResults *results; /* in its own pixels */
} ClikaPiece;

typedef struct ClikaLane ClikaLane;

struct ClikaJob {
  ClikaAnalyzer *analyzer;
  ClikaLabels *output_names;
  ClikaHistory *own_history;
  ClikaLabelFilter *regions;
  ClikaLane *_Atomic lanes[CLIKA_MAX_LANES];
  GArray *working[2];     /* for putting tiles together */
  ClikaRecycler canvases; /* for stitched maps */

  /* The last submission. */
  ClikaDescription *description;
  ClikaFrame frame;
  int width, height;     /* of what the frame shows */
  ClikaResults *earlier; /* at that size, or NULL */
  ClikaHistory *history; /* NULL unless it is needed */
  gint64 time;
  gboolean starts_afresh;
  GList link; /* while it waits for its history */
  ClikaJobCallback callback;
  gpointer user_data;
  gint64 start_time;
  gint cancelled;

  GArray *pieces;
  GMutex lock; /* guards the next two, and the outcome, while lanes run */
  guint next_piece, n_busy;

  /* Its outcome. */
  ClikaResults *results;
  GError *error;
  ClikaJobSeconds seconds;
  ClikaFrameMapping mapping;
};

static inline ClikaPiece *
clika_job_get_piece (const ClikaJob *job, guint index)
{
  return &g_array_index (job->pieces, ClikaPiece, index);
}

/* Adds the piece that @box, widened by the setting "margin", covers of the frame. */
ClikaPiece *clika_job_add_piece (ClikaJob *job, ClikaBox box);
/* For lanes. Keeps the first of the errors, which it takes. */
void clika_job_fail (ClikaJob *job, GError *error);
/* For a lane that has ended its run: starts it again, or else ends the job if it was the last. */
void clika_job_continue (ClikaJob *job, ClikaLane *lane, double decoding_seconds);

/* lane.c */

/* The part of @frame that an upright piece is. */
ClikaFrame clika_piece_crop (const ClikaPiece *piece, const ClikaFrame *frame);
ClikaFrameInput clika_job_fit_input (const ClikaJob *job, const ClikaPiece *piece);

ClikaLane *clika_lane_new (ClikaJob *job, GError **error);
void clika_lane_free (ClikaLane *lane);
/* Takes the next of the job's pieces that need a run, as many as its batch holds. Needs the job's
 * lock. Returns whether there were any. */
gboolean clika_lane_take_pieces (ClikaLane *lane);
/* Returns whether the run has started, which then ends in clika_job_continue(). */
gboolean clika_lane_start (ClikaLane *lane);
void clika_lane_cancel (ClikaLane *lane);

/* regions.c */

/* Whether some region has a track, whose findings could serve again. */
gboolean clika_regions_are_tracked (ClikaJob *job);
void clika_regions_cut (ClikaJob *job);
/* Adds to @results, a copy of the earlier ones. */
void clika_regions_join (ClikaJob *job, ClikaResults *results);

/* tiles.c and stitch.c */

gboolean clika_tiles_cut (ClikaJob *job, GError **error);
void clika_tiles_join_objects (ClikaJob *job, ClikaResults *results);
gboolean clika_tiles_stitch_maps (ClikaJob *job, ClikaResults *results, GError **error);
