#include "engine/core/crew.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>

/* Longer than the gap between most kernels, and than most tasks. */
#define SPIN_MICROSECONDS 300

/* A member's share of a phase is one word, so that one compare-and-swap takes a chunk of tasks
 * and proves that the phase is still the current one: phase number, first chunk, end chunk. */
#define CHUNK_BITS 16
#define MAX_CHUNKS ((1 << CHUNK_BITS) - 1)

typedef struct ClikaSeat {
  alignas (64) _Atomic guint64 share;
  ClikaCrew *crew;
  ClikaAssignment *assignment;
} Seat;

struct ClikaCrew {
  ClikaTeam team;
  Seat *seats;
  /* Read only by a member that holds a chunk, which keeps them from changing. */
  ClikaTask task;
  const void *args;
  ptrdiff_t n_tasks, chunk_size;
  atomic_int size;
  _Atomic guint32 phase;

  alignas (64) atomic_int unfinished; /* chunks */
  atomic_int sleepers;
  GMutex lock;
  GCond changed;
};

static void
relax (void)
{
#if defined(__x86_64__)
  __builtin_ia32_pause ();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

typedef gboolean (*Condition) (ClikaCrew *crew, gconstpointer data);

static inline void
wait_until (ClikaCrew *crew, Condition holds, gconstpointer data)
{
  gint64 deadline = g_get_monotonic_time () + SPIN_MICROSECONDS;
  do {
    for (int i = 0; i < 32; i++) {
      if (holds (crew, data))
        return;
      relax ();
    }
  } while (g_get_monotonic_time () < deadline);

  g_mutex_lock (&crew->lock);
  crew->sleepers++;
  while (!holds (crew, data))
    g_cond_wait (&crew->changed, &crew->lock);
  crew->sleepers--;
  g_mutex_unlock (&crew->lock);
}

static void
wake_sleepers (ClikaCrew *crew)
{
  if (crew->sleepers == 0)
    return;
  g_mutex_lock (&crew->lock);
  g_cond_broadcast (&crew->changed);
  g_mutex_unlock (&crew->lock);
}

/* The owner takes from the front and thieves from the back. Returns -1 when nothing is left. */
static ptrdiff_t
take_chunk (Seat *seat, guint32 phase, gboolean from_front)
{
  guint64 share = seat->share;
  for (;;) {
    ptrdiff_t first = (ptrdiff_t) (share >> CHUNK_BITS & MAX_CHUNKS);
    ptrdiff_t end = (ptrdiff_t) (share & MAX_CHUNKS);
    if (share >> 2 * CHUNK_BITS != phase || first == end)
      return -1;
    if (atomic_compare_exchange_weak (&seat->share, &share,
                                      from_front ? share + (1 << CHUNK_BITS) : share - 1))
      return from_front ? first : end - 1;
  }
}

static void
work (ClikaCrew *crew, int member, guint32 phase)
{
  int size = crew->size, finished = 0;

  for (int i = 0; i < size; i++) {
    ptrdiff_t chunk;
    while ((chunk = take_chunk (&crew->seats[(member + i) % size], phase, i == 0)) >= 0) {
      ptrdiff_t end = MIN ((chunk + 1) * crew->chunk_size, crew->n_tasks);
      for (ptrdiff_t task = chunk * crew->chunk_size; task < end; task++)
        crew->task (crew->args, task, member);
      finished++;
    }
  }
  if (finished > 0 && atomic_fetch_sub (&crew->unfinished, finished) == finished)
    wake_sleepers (crew);
}

static gboolean
phase_is_over (ClikaCrew *crew, G_GNUC_UNUSED gconstpointer data)
{
  return crew->unfinished == 0;
}

static void
run_phase (ClikaTeam *team, ClikaTask task, const void *args, ptrdiff_t n_tasks)
{
  ClikaCrew *crew = (ClikaCrew *) team;

  if (team->size == 1 || n_tasks <= 1) {
    for (ptrdiff_t i = 0; i < n_tasks; i++)
      task (args, i, 0);
    return;
  }

  crew->task = task;
  crew->args = args;
  crew->n_tasks = n_tasks;
  crew->chunk_size = (n_tasks + MAX_CHUNKS - 1) / MAX_CHUNKS;
  guint64 n_chunks = (n_tasks + crew->chunk_size - 1) / crew->chunk_size, size = team->size;
  guint32 phase = crew->phase + 1;
  atomic_store_explicit (&crew->unfinished, (int) n_chunks, memory_order_relaxed);
  for (guint64 member = 0; member < size; member++) {
    guint64 first = (member * n_chunks + size - 1) / size;
    guint64 end = ((member + 1) * n_chunks + size - 1) / size;
    atomic_store_explicit (&crew->seats[member].share,
                           (guint64) phase << 2 * CHUNK_BITS | first << CHUNK_BITS | end,
                           memory_order_relaxed);
  }
  crew->phase = phase;
  wake_sleepers (crew);

  work (crew, 0, phase);
  wait_until (crew, phase_is_over, NULL);
}

typedef struct {
  ClikaAssignment *assignment;
  const Seat *seat;
  guint32 phase;
} Helper;

static gboolean
helper_has_news (ClikaCrew *crew, gconstpointer data)
{
  const Helper *helper = data;
  return crew->phase != helper->phase || *helper->assignment != helper->seat;
}

void
clika_crew_help (ClikaAssignment *assignment)
{
  const Seat *seat;

  while ((seat = *assignment)) {
    ClikaCrew *crew = seat->crew;
    Helper helper = {assignment, seat, crew->phase};
    /* Checked after reading the phase: if that phase still has tasks, the seat is ours for it. */
    if (*assignment != seat)
      continue;
    work (crew, (int) (seat - crew->seats), helper.phase);
    wait_until (crew, helper_has_news, &helper);
  }
}

ClikaCrew *
clika_crew_new (guint capacity)
{
  ClikaCrew *crew = g_aligned_alloc0 (1, sizeof *crew, alignof (ClikaCrew));
  crew->team = (ClikaTeam){1, run_phase};
  crew->size = 1;
  crew->seats = g_aligned_alloc0 (capacity, sizeof (Seat), alignof (Seat));
  for (guint member = 0; member < capacity; member++)
    crew->seats[member].crew = crew;
  return crew;
}

ClikaTeam *
clika_crew_get_team (ClikaCrew *crew)
{
  return &crew->team;
}

void
clika_crew_add (ClikaCrew *crew, ClikaAssignment *assignment)
{
  Seat *seat = &crew->seats[crew->team.size];
  crew->size = ++crew->team.size;
  seat->assignment = assignment;
  *assignment = seat;
}

void
clika_crew_dismiss (ClikaCrew *crew)
{
  for (int member = 1; member < crew->team.size; member++)
    *crew->seats[member].assignment = NULL;
  crew->size = crew->team.size = 1;
  wake_sleepers (crew);
}
