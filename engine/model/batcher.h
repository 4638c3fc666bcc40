/* A batcher runs the requests of one loaded model that are each fed one picture of the same size as
 * a single request: the graph as it is for one picture, stacked. Unless it is told a size, it times
 * both ways on the CPU and keeps the faster. It is thread-safe. */
#pragma once

#include "engine/model/request.h"

typedef struct ClikaBatcher ClikaBatcher;

/* The most that are run together on @context's device, unless a size is asked for. */
guint clika_batch_get_default_size (const ClikaContext *context);

/* Whether the request, as it is fed now, could be part of a batch. */
gboolean clika_request_can_batch (const ClikaRequest *request);

/* For the requests that are fed as @request is. It must be freed before their program. */
ClikaBatcher *clika_batcher_new (const ClikaRequest *request);
void clika_batcher_free (ClikaBatcher *batcher);
gboolean clika_batcher_suits (const ClikaBatcher *batcher, const ClikaRequest *request);

/* Lets the job of @request, which is about to be submitted, join others. */
void clika_batcher_enrol (ClikaBatcher *batcher, ClikaRequest *request,
                          const ClikaBatching *batching);

/* Runs @first and its mates. If that fails, they are to be run one by one, which finds out why. */
gboolean clika_batcher_run (ClikaBatcher *batcher, ClikaRequest *first, ClikaTeam *team);
/* Tells it how long a request took alone, on one core. */
void clika_batcher_note_single (ClikaBatcher *batcher, const ClikaRequest *request, GTimeSpan time);
