/* Lines and zones, and the counting at them. */
#pragma once

#include <clika/tracker.h>

#include "engine/track/track.h"

/* An array of ClikaCounter that own their names and points, in fractions of the frame. */
GArray *clika_fences_parse (const char *lines, const char *zones, GError **error);

/* @track was just seen with its anchor at @anchor. These add their events to @results. */
void clika_fences_move (GArray *fences, ClikaTrack *track, ClikaPoint anchor,
                        ClikaResults *results);
void clika_fences_end_track (GArray *fences, ClikaTrack *track, ClikaResults *results);

void clika_fences_add_counters (const GArray *fences, ClikaResults *results);
