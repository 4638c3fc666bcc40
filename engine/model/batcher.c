#include "engine/model/batcher.h"

#include <stdatomic.h>
#include <string.h>

#include "engine/core/tensor.h"
#include "engine/model/model.h"
#include "engine/plan/weights.h"

#define DEFAULT_SIZE_ON_HOST 4
#define DEFAULT_SIZE_ON_ACCELERATOR 32

/* The best of this many runs is compared, each way. A batch must save a part of the time that is
 * worth its memory and its delay. */
#define N_TRIALS 6
#define WORTHWHILE_SHARE 0.93
/* A trial takes memory, so there is none unless a batch has something to save: the calls of a small
 * model, or the reading of weights where that is most of the work. Less than that is hidden behind
 * the arithmetic. */
#define SMALL_MICROSECONDS 500
#define WEIGHT_BYTES_PER_MICROSECOND 20000
#define HEAVY_SHARE 0.5

typedef enum {
  TIMING_SINGLES,
  TIMING_BATCHES,
  FASTER,
  SLOWER,
  IMPOSSIBLE,
} Verdict;

/* What one batch in flight needs. Each size has its own plan, so that nothing is bound again. */
typedef struct {
  guint size;
  ClikaRunner *runner;
  ClikaFeed feed;
  ClikaTensor *samplings;
  ClikaTensor **outputs;
  GList link;
} Carrier;

struct ClikaBatcher {
  ClikaPoolGroup group; /* first, so that the group is the batcher */
  const ClikaProgram *program;
  ClikaFeed feed; /* of one request */
  gboolean has_accelerator;
  _Atomic Verdict verdict;
  _Atomic guint ceiling; /* below the sizes that an accelerator has had no memory for */

  GMutex lock; /* guards the rest */
  GQueue idle_carriers;
  guint n_timed;
  GTimeSpan best_single, best_batched; /* on one core, for one request */
};

guint
clika_batch_get_default_size (const ClikaContext *context)
{
  return context->device->klass->accelerator ? DEFAULT_SIZE_ON_ACCELERATOR : DEFAULT_SIZE_ON_HOST;
}

gboolean
clika_request_can_batch (const ClikaRequest *request)
{
  return !request->keeps_exact && clika_model_get_n_inputs (request->model) == 1 &&
         request->inputs[0] && request->feeds[0].picture.channels > 0 &&
         request->feeds[0].shape[0] == 1 && request->runner &&
         request->runner->program->stages->len == 1;
}

gboolean
clika_batcher_suits (const ClikaBatcher *batcher, const ClikaRequest *request)
{
  return memcmp (&batcher->feed, &request->feeds[0], sizeof batcher->feed) == 0;
}

/* Batches come in few sizes: the most that is allowed, and the powers of two below. */
static guint
round_size (guint count, guint most, gboolean upwards)
{
  guint below = 1U << (g_bit_storage (count) - 1);

  return count >= most ? most : upwards && below < count ? MIN (2 * below, most) : below;
}

/* An accelerator would sooner fill a batch up with repeats than run two. A CPU pays for each item,
 * and has only timed full batches. */
static guint
choose_size (ClikaPoolJob *first, guint n_available)
{
  const ClikaBatcher *batcher = (ClikaBatcher *) first->group;

  if (batcher->has_accelerator)
    return MIN (n_available, batcher->ceiling);
  if (((ClikaRequest *) first)->insists_on_batch)
    return round_size (n_available, first->max_batch, FALSE);
  return n_available == first->max_batch && batcher->verdict < SLOWER ? n_available : 1;
}

ClikaBatcher *
clika_batcher_new (const ClikaRequest *request)
{
  ClikaBatcher *batcher = g_new0 (ClikaBatcher, 1);

  batcher->group.choose_size = choose_size;
  batcher->program = request->runner->program;
  batcher->feed = request->feeds[0];
  batcher->has_accelerator =
      clika_model_get_context (request->model)->device->klass->accelerator != NULL;
  batcher->verdict = batcher->has_accelerator ? FASTER : TIMING_SINGLES;
  batcher->ceiling = G_MAXUINT;
  batcher->best_single = batcher->best_batched = G_MAXINT64;
  g_mutex_init (&batcher->lock);
  return batcher;
}

static void
free_carrier (Carrier *carrier)
{
  const ClikaProgram *program = carrier->runner->program;
  const ClikaPlan *plan = clika_runner_get_sole_plan (carrier->runner);

  /* With its arenas, and any weights that it packs in its own way. */
  if (plan)
    clika_stage_forget_plan (program->stages->pdata[0], plan);
  clika_tensors_clear (carrier->outputs, program->outputs->len);
  clika_runner_free (carrier->runner);
  clika_tensor_unref (carrier->samplings);
  g_free (carrier->outputs);
  g_free (carrier);
}

static void
free_carriers (GQueue *carriers)
{
  while (carriers->head)
    free_carrier (g_queue_pop_head_link (carriers)->data);
}

void
clika_batcher_free (ClikaBatcher *batcher)
{
  free_carriers (&batcher->idle_carriers);
  g_mutex_clear (&batcher->lock);
  g_free (batcher);
}

void
clika_batcher_enrol (ClikaBatcher *batcher, ClikaRequest *request, const ClikaBatching *batching)
{
  Verdict verdict = batcher->verdict;

  request->insists_on_batch = batching->size > 0;
  if (verdict == IMPOSSIBLE ||
      (!request->insists_on_batch && (verdict == TIMING_SINGLES || verdict == SLOWER)))
    return;

  request->job.group = &batcher->group;
  request->job.max_batch =
      batching->size ? batching->size
                     : clika_batch_get_default_size (clika_model_get_context (request->model));
  request->job.due = batching->wait > 0 ? g_get_monotonic_time () + batching->wait : 0;
}

void
clika_batcher_note_single (ClikaBatcher *batcher, const ClikaRequest *request, GTimeSpan time)
{
  const ClikaPlan *plan = clika_runner_get_sole_plan (request->runner);
  if (batcher->verdict > TIMING_BATCHES || !plan)
    return;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&batcher->lock);
  batcher->best_single = MIN (batcher->best_single, time);
  if (batcher->verdict != TIMING_SINGLES || ++batcher->n_timed < N_TRIALS)
    return;

  double reading = (double) clika_plan_count_weight_bytes (plan) / WEIGHT_BYTES_PER_MICROSECOND;
  GTimeSpan best = batcher->best_single;
  gboolean is_promising = best >= CLIKA_BRIEF_MICROSECONDS &&
                          (best < SMALL_MICROSECONDS || reading > (double) best * HEAVY_SHARE);
  batcher->n_timed = 0;
  batcher->verdict = is_promising ? TIMING_BATCHES : SLOWER;
}

/* Needs the lock. */
static void
note_batch (ClikaBatcher *batcher, const ClikaRequest *first, GTimeSpan time_each)
{
  if (batcher->verdict != TIMING_BATCHES)
    return;
  batcher->best_batched = MIN (batcher->best_batched, time_each);
  if (++batcher->n_timed < N_TRIALS)
    return;

  gboolean wins = (double) batcher->best_batched < (double) batcher->best_single * WORTHWHILE_SHARE;
  batcher->verdict = wins ? FASTER : SLOWER;
  g_info ("\"%s\" takes %" G_GINT64_FORMAT " us alone and %" G_GINT64_FORMAT " us in a batch",
          clika_model_get_path (first->model), batcher->best_single, batcher->best_batched);
}

static Carrier *
take_carrier (ClikaBatcher *batcher, guint size, GError **error)
{
  g_mutex_lock (&batcher->lock);
  GList *idle = batcher->idle_carriers.head;
  while (idle && ((Carrier *) idle->data)->size != size)
    idle = idle->next;
  if (idle)
    g_queue_unlink (&batcher->idle_carriers, idle);
  g_mutex_unlock (&batcher->lock);
  if (idle)
    return idle->data;

  ClikaFeed feed = batcher->feed;
  feed.shape[0] = size;
  feed.picture.are_stacked = TRUE;
  ClikaTensor *samplings = clika_tensor_new (feed.type, feed.rank, feed.shape, error);
  if (!samplings)
    return NULL;

  Carrier *carrier = g_new (Carrier, 1);
  *carrier = (Carrier){.size = size,
                       .runner = clika_runner_new (batcher->program),
                       .feed = feed,
                       .samplings = samplings,
                       .outputs = g_new0 (ClikaTensor *, batcher->program->outputs->len),
                       .link.data = carrier};
  carrier->runner->feeds = &carrier->feed;
  return carrier;
}

static ClikaRequest *
get_mate (const ClikaRequest *request)
{
  return (ClikaRequest *) request->job.mate;
}

static gboolean
run_carrier (Carrier *carrier, const ClikaRequest *first, ClikaTeam *team, GError **error)
{
  static const gint never_cancelled;
  ClikaFrameSampling *samplings = clika_tensor_get_data (carrier->samplings);
  ClikaProgramRun run = {.context = clika_model_choose_context (first->model, FALSE),
                         .team = team,
                         .cancelled = &never_cancelled};
  const ClikaRequest *request = first;
  guint count = 0;

  for (; request; request = get_mate (request))
    samplings[count++] = *clika_request_get_samplings (request, 0);
  for (guint i = count; i < carrier->size; i++) {
    samplings[i] = samplings[i - 1];
    samplings[i].repeats = true;
  }
  carrier->runner->registers[0] = clika_tensor_ref (carrier->samplings);

  gboolean done = clika_runner_run (carrier->runner, &run, carrier->outputs, error);
  for (request = first; request; request = get_mate (request))
    clika_model_count_traffic (request->model, (ClikaTraffic){run.traffic.uploaded / count,
                                                              run.traffic.downloaded / count});
  return done;
}

static gboolean
was_sifted (const ClikaRequest *request, guint slot)
{
  const ClikaFrameInterest *interest = &clika_request_get_samplings (request, 0)->interest;

  return interest->passed && interest->passed->count >= 0 &&
         g_str_equal (interest->output, clika_model_get_output (request->model, slot)->name);
}

/* Each request gets outputs of its own, since whoever keeps one should not keep a whole batch. */
static gboolean
share_out (const Carrier *carrier, ClikaRequest *first)
{
  gsize position = 0;

  for (ClikaRequest *request = first; request; request = get_mate (request), position++) {
    if (!clika_request_prepare (request, NULL))
      return FALSE;
    for (guint slot = 0; slot < carrier->runner->program->outputs->len; slot++) {
      ClikaTensor *all = carrier->outputs[slot], *own = request->outputs[slot];
      gsize size = clika_tensor_get_size (all) / carrier->size;

      if (!own || clika_tensor_get_size (own) != size)
        return FALSE;
      if (!was_sifted (request, slot))
        memcpy (clika_tensor_get_data (own), (char *) clika_tensor_get_data (all) + position * size,
                size);
    }
  }
  return TRUE;
}

gboolean
clika_batcher_run (ClikaBatcher *batcher, ClikaRequest *first, ClikaTeam *team)
{
  g_autoptr (GError) error = NULL;
  GQueue unwanted = G_QUEUE_INIT;
  guint count = 1;

  for (const ClikaRequest *request = get_mate (first); request; request = get_mate (request))
    count++;
  if (batcher->verdict == IMPOSSIBLE)
    return FALSE;

  gint64 start = g_get_monotonic_time ();
  guint size = round_size (count, first->job.max_batch, TRUE);
  Carrier *carrier = take_carrier (batcher, size, &error);
  gboolean done =
      carrier && run_carrier (carrier, first, team, &error) && share_out (carrier, first);
  GTimeSpan time_each = (g_get_monotonic_time () - start) / count;
  for (ClikaRequest *request = first; done && request; request = get_mate (request))
    clika_model_count_run (request->model, count, time_each);
  if (error)
    g_info ("\"%s\" is not run in batches of %u: %s", clika_model_get_path (first->model), size,
            error->message);

  g_mutex_lock (&batcher->lock);
  if (batcher->has_accelerator && size > 2 &&
      g_error_matches (error, CLIKA_ERROR, CLIKA_STATUS_OUT_OF_MEMORY))
    batcher->ceiling = MIN (batcher->ceiling, round_size (size - 1, size, FALSE));
  else if (error)
    batcher->verdict = IMPOSSIBLE;
  if (done && !first->insists_on_batch)
    note_batch (batcher, first, time_each * team->size);
  if (carrier)
    g_queue_push_head_link (&batcher->idle_carriers, &carrier->link);
  if (error || batcher->verdict == IMPOSSIBLE ||
      (batcher->verdict == SLOWER && !first->insists_on_batch)) {
    unwanted = batcher->idle_carriers;
    g_queue_init (&batcher->idle_carriers);
  }
  g_mutex_unlock (&batcher->lock);
  free_carriers (&unwanted);
  return done;
}
