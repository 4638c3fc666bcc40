#include "engine/analyze/history.h"

#include "engine/analyze/clip.h"
#include "engine/tasks/box-index.h"

#define SECOND G_GINT64_CONSTANT (1000000000)
/* The time that a frame without a time stamp is taken to last. */
#define USUAL_FRAME (SECOND / 30)
/* An object whose area has grown by this much shows enough more for another look. */
#define GROWTH 1.5f
/* A track that has been away for this many frames is forgotten, even if time stands still. */
#define MAX_ABSENCE 64

typedef struct {
  guint64 track;
  ClikaResults *findings;
  float area;
  gint64 time;
  guint64 last_frame;
} Memory;

struct ClikaHistory {
  GMutex lock; /* guards the next three */
  GQueue waiting;
  gboolean in_use, starts_afresh;

  ClikaDescription *description; /* of the last frame, as are the next three */
  int width, height;
  gint64 time;
  guint64 frame;

  ClikaState *state;
  ClikaClip clip;
  GArray *memories; /* by track */
};

static void
clear_memory (gpointer data)
{
  clika_results_unref (((Memory *) data)->findings);
}

ClikaHistory *
clika_history_new (void)
{
  ClikaHistory *history = g_atomic_rc_box_new0 (ClikaHistory);

  g_mutex_init (&history->lock);
  history->memories = g_array_new (FALSE, FALSE, sizeof (Memory));
  g_array_set_clear_func (history->memories, clear_memory);
  return history;
}

ClikaHistory *
clika_history_ref (ClikaHistory *history)
{
  return history ? g_atomic_rc_box_acquire (history) : NULL;
}

static void
clear_history (gpointer data)
{
  ClikaHistory *history = data;

  g_clear_pointer (&history->description, clika_description_unref);
  g_clear_pointer (&history->state, clika_state_free);
  clika_clip_clear (&history->clip);
  g_array_unref (history->memories);
  g_mutex_clear (&history->lock);
}

void
clika_history_unref (ClikaHistory *history)
{
  if (history)
    g_atomic_rc_box_release_full (history, clear_history);
}

void
clika_history_reset (ClikaHistory *history)
{
  if (!history)
    return;
  g_mutex_lock (&history->lock);
  history->starts_afresh = TRUE;
  g_mutex_unlock (&history->lock);
}

gboolean
clika_history_queue (ClikaHistory *history, ClikaJob *job)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&history->lock);
  const gboolean waits = history->in_use;

  job->starts_afresh = history->starts_afresh;
  history->starts_afresh = FALSE;
  history->in_use = TRUE;
  if (waits)
    g_queue_push_tail_link (&history->waiting, &job->link);
  return !waits;
}

ClikaJob *
clika_history_pass_on (ClikaHistory *history)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&history->lock);
  const GList *next = g_queue_pop_head_link (&history->waiting);

  history->in_use = next != NULL;
  return next ? next->data : NULL;
}

static void
forget_old_findings (ClikaHistory *history)
{
  const double refresh = clika_description_get (history->description, CLIKA_KEY_REFRESH)->number;
  Memory *memories = (Memory *) history->memories->data;
  guint n_kept = 0;

  for (guint i = 0; i < history->memories->len; i++) {
    const Memory memory = memories[i];

    /* The setting is a float, whose error must not put a run off by a frame. */
    if ((double) (history->time - memory.time) < refresh * SECOND * (1 - 1e-6) &&
        history->frame - memory.last_frame <= MAX_ABSENCE) {
      memories[i] = memories[n_kept];
      memories[n_kept++] = memory;
    }
  }
  g_array_set_size (history->memories, n_kept);
}

void
clika_history_advance (ClikaHistory *history, const ClikaJob *job)
{
  ClikaWiring *wiring = job->description->picture.wiring;
  const gint64 time =
      job->time >= 0 ? job->time : MIN (history->time, G_MAXINT64 - USUAL_FRAME) + USUAL_FRAME;
  const gboolean afresh = job->starts_afresh || time < history->time ||
                          job->width != history->width || job->height != history->height ||
                          history->description->picture.wiring != wiring;

  if (afresh) {
    g_clear_pointer (&history->state, clika_state_free);
    history->state = clika_wiring_has_state (wiring) ? clika_state_new (wiring) : NULL;
    clika_clip_clear (&history->clip);
  }
  /* Other labels or another threshold give other findings. */
  if (afresh || job->description != history->description) {
    g_array_set_size (history->memories, 0);
    g_clear_pointer (&history->description, clika_description_unref);
    history->description = clika_description_ref (job->description);
  }
  history->width = job->width;
  history->height = job->height;
  history->time = time;
  history->frame++;
  forget_old_findings (history);
}

ClikaState *
clika_history_get_state (const ClikaHistory *history)
{
  return history ? history->state : NULL;
}

gboolean
clika_history_add_to_clip (ClikaHistory *history, const ClikaJob *job, const ClikaPiece *piece,
                           gboolean *due, GError **error)
{
  const ClikaFrame frame = clika_piece_crop (piece, &job->frame);
  const ClikaFrameInput input = clika_job_fit_input (job, piece);

  return clika_clip_add (&history->clip, clika_analyzer_get_model (job->analyzer),
                         &job->description->picture, &input, &frame, due, error);
}

ClikaTensor *
clika_history_get_clip (const ClikaHistory *history)
{
  return history->clip.ordered;
}

/* The place of the first memory whose track is not below @track. */
static guint
find_place (const ClikaHistory *history, guint64 track)
{
  guint first = 0, end = history->memories->len;

  while (first < end) {
    const guint middle = first + (end - first) / 2;

    if (g_array_index (history->memories, Memory, middle).track < track)
      first = middle + 1;
    else
      end = middle;
  }
  return first;
}

static Memory *
get_memory (const ClikaHistory *history, guint place, guint64 track)
{
  return place < history->memories->len &&
                 g_array_index (history->memories, Memory, place).track == track
             ? &g_array_index (history->memories, Memory, place)
             : NULL;
}

ClikaResults *
clika_history_recall (ClikaHistory *history, const ClikaObject *object)
{
  Memory *memory = get_memory (history, find_place (history, object->track), object->track);

  if (!memory || clika_box_area (&object->box) > GROWTH * memory->area)
    return NULL;
  memory->last_frame = history->frame;
  return memory->findings;
}

void
clika_history_remember (ClikaHistory *history, const ClikaObject *object, ClikaResults *findings)
{
  const guint place = find_place (history, object->track);
  const Memory memory = {object->track, clika_results_ref (findings), clika_box_area (&object->box),
                         history->time, history->frame};
  Memory *old = get_memory (history, place, object->track);

  if (old) {
    clear_memory (old);
    *old = memory;
  } else {
    g_array_insert_val (history->memories, place, memory);
  }
}
