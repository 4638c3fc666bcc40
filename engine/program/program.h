/* A program is a graph cut into stages, wherever what follows cannot be planned before what
 * precedes it has run. Most models are one stage. It never changes but for its caches of plans,
 * and any number of runners may use it at once. */
#pragma once

#include "engine/plan/plan.h"

/* In place of a register, for an operand that is absent or that nothing reads. */
#define CLIKA_NO_REGISTER G_MAXUINT

typedef struct ClikaProgram ClikaProgram;

/* Either a piece of the graph that is compiled to plans, or one node that is interpreted. */
typedef struct {
  ClikaGraph *graph;        /* before its shape rules have run */
  GArray *inputs, *outputs; /* of guint: the registers that it reads and writes */

  GArray *ports; /* of ClikaPort: what each input may be */
  GMutex lock;   /* guards the plans, and is held while compiling */
  GQueue plans;  /* the latest used first */

  ClikaNode *node;   /* the one in @graph, if it is interpreted */
  GPtrArray *bodies; /* then, for each of its attributes: a ClikaProgram or NULL */
} ClikaStage;

/* Values pass between stages in registers, of which the first hold the program's inputs. */
struct ClikaProgram {
  GPtrArray *stages;    /* of ClikaStage, in the order in which they run */
  GPtrArray *registers; /* for each: the ClikaTensor that it always holds, or NULL */
  guint n_inputs;
  GArray *outputs; /* of guint */
};

/* Takes @graph, fresh from the reader, all of whose operators are supported. @ports has an entry
 * for each of its inputs, and outlives the program. It may load constants: see ClikaLoading. */
ClikaProgram *clika_program_new (ClikaGraph *graph, const ClikaPort *ports, GError **error);
void clika_program_free (ClikaProgram *program);

/* A reference to a plan that serves these inputs, compiled now unless one is cached. The arguments
 * are as for clika_plan_serves(). */
ClikaPlan *clika_stage_get_plan (ClikaStage *stage, ClikaContext *context, const ClikaFeed *feeds,
                                 ClikaTensor *const *inputs, GArray *dim_values, GError **error);

/* Takes @plan out of the cache, if it is there. */
void clika_stage_forget_plan (ClikaStage *stage, const ClikaPlan *plan);

ClikaStage *clika_stage_new (void);
void clika_stage_free (ClikaStage *stage);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaProgram, clika_program_free)
