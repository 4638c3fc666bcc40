/* Running work on the caller's thread, outside any request. */
#pragma once

#include "engine/devices/context.h"
#include "engine/program/program.h"

/* Runs @program once, on dense copies of those of its @inputs that need one. */
gboolean clika_program_call (const ClikaProgram *program, ClikaContext *context,
                             ClikaTensor *const *inputs, ClikaTensor **outputs, GError **error);

/* Runs @func on this thread, with the idle workers that @context allows if it @wants_team. */
typedef gboolean (*ClikaTeamFunc) (gpointer data, ClikaTeam *team, GError **error);
gboolean clika_run_with_team (const ClikaContext *context, gboolean wants_team, ClikaTeamFunc func,
                              gpointer data, GError **error);
