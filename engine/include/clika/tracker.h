/* A tracker follows the objects of one stream from frame to frame, and counts them at lines and in
 * zones. One thread at a time may use it. */
#pragma once

#include <clika/results.h>

G_BEGIN_DECLS

/* Objects past this many at a time are passed on without being followed. */
#define CLIKA_MAX_TRACKS 10000
/* The most lines and zones together, and the most points in one. */
#define CLIKA_MAX_FENCES 1000
#define CLIKA_MAX_FENCE_POINTS 1000

/* In seconds. */
#define CLIKA_DEFAULT_LOST_TIME 1.0
#define CLIKA_LONGEST_LOST_TIME 3600

typedef struct ClikaTracker ClikaTracker;

/* The point of a box that crosses lines and enters zones. */
typedef enum {
  CLIKA_ANCHOR_CENTER,
  CLIKA_ANCHOR_BOTTOM,
} ClikaAnchor;

/* All zero gives the defaults. */
typedef struct {
  const char *classes; /* the labels that get ids and are counted, with commas; NULL for all */
  double lost_time;    /* seconds for which an object that is not seen keeps its id */
  const char *lines, *zones; /* "name:x,y,x,y,...;..." in fractions of the frame, or NULL */
  ClikaAnchor anchor;
} ClikaTrackerOptions;

/* @options may be NULL, and are copied. */
CLIKA_API ClikaTracker *clika_tracker_new (const ClikaTrackerOptions *options, GError **error);
CLIKA_API void clika_tracker_free (ClikaTracker *tracker);

/* Takes the next frame's results and its time in nanoseconds. Returns new results, in which objects
 * have their tracks, those of a model that skipped the frame are predicted, and events and counters
 * are added. Time that goes back, or on by more than the lost time, is a restart. */
CLIKA_API ClikaResults *clika_tracker_update (ClikaTracker *tracker, ClikaResults *results,
                                              gint64 time);

/* Ends every track before the next frame. Counts go on, and ids are never used again. */
CLIKA_API void clika_tracker_restart (ClikaTracker *tracker);

/* The first of the tracker's classes that @results could not hold, or NULL: a likely misspelling.
 */
CLIKA_API const char *clika_tracker_find_unknown_class (ClikaTracker *tracker,
                                                        const ClikaResults *results);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaTracker, clika_tracker_free)

G_END_DECLS
