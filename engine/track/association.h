/* Decides which of a frame's objects continues which track. */
#pragma once

#include "engine/track/assignment.h"
#include "engine/track/track.h"

/* A weaker object keeps a track going, and confirms none. */
#define CLIKA_STRONG_SCORE 0.25f

/* Sets the track of the @sightings that continue one, which then is no longer awaited. They must
 * be in the order of their left edges. */
void clika_associate (ClikaAssignment *assignment, GArray *tracks, GArray *sightings);
