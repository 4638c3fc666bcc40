/* A crew is the ClikaTeam of one inference: its leader publishes each kernel's tasks as a phase,
 * and helpers join whenever they can. A phase waits only for tasks that have started, so a helper
 * that is late or has lost its core holds nobody up. */
#pragma once

#include <glib.h>

#include "kernels/common/team.h"

typedef struct ClikaCrew ClikaCrew;

/* Where a worker finds which crew it helps, if any. */
typedef _Atomic (const struct ClikaSeat *) ClikaAssignment;

/* Crews are never freed, since a dismissed helper may still look at one. */
ClikaCrew *clika_crew_new (guint capacity);

/* The leader is member 0. */
ClikaTeam *clika_crew_get_team (ClikaCrew *crew);

/* Between phases, the leader adds helpers one by one, and dismisses them all at once. */
void clika_crew_add (ClikaCrew *crew, ClikaAssignment *assignment);
void clika_crew_dismiss (ClikaCrew *crew);

/* Works for the assigned crews, and returns when there is none. */
void clika_crew_help (ClikaAssignment *assignment);
/* Spins for about as long as waking from sleep takes, and returns whether a crew came. */
gboolean clika_crew_linger (const ClikaAssignment *assignment);
