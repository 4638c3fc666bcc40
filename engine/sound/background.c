/* A hearing that runs another on a thread of its own, so that a live stream flows on meanwhile. */
#include "engine/core/error.h"
#include "engine/sound/hearing.h"

/* With this much sound waiting, a push waits too. */
#define MAX_BACKLOG_SECONDS 120

typedef struct {
  ClikaClock clock;
  gboolean live;
  gint64 n_frames; /* 0 ends the passage */
  float samples[];
} Order;

typedef struct {
  ClikaHearing hearing;
  ClikaHearing *inner;
  ClikaSoundInput input;
  GThreadPool *thread;

  GMutex lock; /* guards the rest */
  GCond progress;
  guint n_orders;
  gint64 n_frames; /* in those */
  GPtrArray *results;
  GError *error; /* once there is one, orders are passed over */
} Background;

static GPtrArray *
make_results (void)
{
  return g_ptr_array_new_with_free_func ((GDestroyNotify) clika_results_unref);
}

static void
carry_out (gpointer data, gpointer user_data)
{
  g_autofree Order *order = data;
  Background *self = user_data;
  ClikaHearing *inner = self->inner;
  const ClikaPassage passage = {NULL, order->clock, order->live, make_results ()};
  g_autoptr (GError) error = NULL;

  g_mutex_lock (&self->lock);
  const gboolean failed = self->error != NULL;
  g_mutex_unlock (&self->lock);

  if (!failed && order->n_frames > 0)
    inner->klass->push (inner, &passage, order->samples, order->n_frames, &error);
  else if (!failed)
    inner->klass->finish (inner, &passage, &error);

  g_mutex_lock (&self->lock);
  g_ptr_array_extend_and_steal (self->results, passage.results);
  if (!self->error)
    self->error = g_steal_pointer (&error);
  self->n_orders--;
  self->n_frames -= order->n_frames;
  g_cond_signal (&self->progress);
  g_mutex_unlock (&self->lock);
}

static gboolean
place_order (Background *self, const ClikaPassage *passage, const float *samples, gint64 n_frames,
             GError **error)
{
  const gsize size = n_frames * self->input.channels * sizeof *samples;
  Order *order = g_try_malloc (sizeof *order + size);

  if (!order)
    return CLIKA_FAIL (error, OUT_OF_MEMORY, "no memory for %" G_GINT64_FORMAT " samples",
                       n_frames);
  *order = (Order){passage->clock, passage->live, n_frames};
  if (size > 0)
    memcpy (order->samples, samples, size);

  g_mutex_lock (&self->lock);
  while (self->n_frames > (gint64) MAX_BACKLOG_SECONDS * self->input.rate)
    g_cond_wait (&self->progress, &self->lock);
  self->n_orders++;
  self->n_frames += n_frames;
  g_mutex_unlock (&self->lock);
  return g_thread_pool_push (self->thread, order, error);
}

static gboolean
push (ClikaHearing *hearing, const ClikaPassage *passage, const float *samples, gint64 n_frames,
      GError **error)
{
  return n_frames == 0 || place_order ((Background *) hearing, passage, samples, n_frames, error);
}

static gboolean
finish (ClikaHearing *hearing, const ClikaPassage *passage, GError **error)
{
  return place_order ((Background *) hearing, passage, NULL, 0, error);
}

static gboolean
collect (ClikaHearing *hearing, gboolean all, GPtrArray *results, GError **error)
{
  Background *self = (Background *) hearing;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  while (all && self->n_orders > 0)
    g_cond_wait (&self->progress, &self->lock);
  while (self->results->len > 0)
    g_ptr_array_add (results, g_ptr_array_steal_index (self->results, 0));
  if (self->error)
    g_propagate_error (error, g_error_copy (self->error));
  return !self->error;
}

static void
cancel (ClikaHearing *hearing)
{
  Background *self = (Background *) hearing;

  g_mutex_lock (&self->lock);
  if (!self->error)
    (void) CLIKA_FAIL (&self->error, CANCELLED, "the listener was cancelled");
  g_mutex_unlock (&self->lock);
  self->inner->klass->cancel (self->inner);
}

static void
reset (ClikaHearing *hearing)
{
  Background *self = (Background *) hearing;
  g_autoptr (GPtrArray) stale = make_results ();

  cancel (hearing);
  collect (hearing, TRUE, stale, NULL);
  g_mutex_lock (&self->lock);
  g_clear_error (&self->error);
  g_mutex_unlock (&self->lock);
  self->inner->klass->reset (self->inner);
}

static void
add_stats (ClikaHearing *hearing, ClikaListenerStats *stats)
{
  Background *self = (Background *) hearing;

  g_mutex_lock (&self->lock);
  stats->backlog += (double) self->n_frames / self->input.rate;
  g_mutex_unlock (&self->lock);
}

static void
free_background (ClikaHearing *hearing)
{
  Background *self = (Background *) hearing;

  cancel (hearing);
  if (self->thread)
    g_thread_pool_free (self->thread, FALSE, TRUE);
  self->inner->klass->free (self->inner);
  g_ptr_array_unref (self->results);
  g_clear_error (&self->error);
  g_cond_clear (&self->progress);
  g_mutex_clear (&self->lock);
  g_free (self);
}

ClikaHearing *
clika_background_new (ClikaHearing *inner, const ClikaSoundInput *input, GError **error)
{
  static const ClikaHearingClass klass = {push,   finish,    collect,        reset,
                                          cancel, add_stats, free_background};
  Background *self = g_new (Background, 1);

  *self = (Background){
      .hearing = {&klass}, .inner = inner, .input = *input, .results = make_results ()};
  g_mutex_init (&self->lock);
  g_cond_init (&self->progress);
  self->thread = g_thread_pool_new (carry_out, self, 1, TRUE, error);
  if (self->thread && g_thread_pool_get_num_threads (self->thread) > 0)
    return &self->hearing;
  free_background (&self->hearing);
  return NULL;
}
