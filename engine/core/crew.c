#include "engine/core/crew.h"

#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>

/* Longer than the gap between most kernels, and than most tasks. */
#define SPIN_MICROSECONDS 300
/* After this, a member that waits asks whether it is keeping another off their core. */
#define PATIENT_MICROSECONDS 20
#define LINGER_MICROSECONDS 30
/* Of a task's arguments, and what they point to further up the leader's stack. */
#define PREFETCHED_BYTES 1024

/* A member's share of a phase is one word, so that one compare-and-swap takes a chunk of tasks
 * and proves that the phase is still the current one: phase number, first chunk, end chunk. */
#define CHUNK_BITS 16
#define MAX_CHUNKS ((1 << CHUNK_BITS) - 1)

/* One cache line holds all that a member needs to start, since each line that comes from another
 * core may take a fifth of a microsecond. */
typedef struct ClikaSeat {
  alignas (64) _Atomic guint64 share;
  /* Read only by a member that holds a chunk, which keeps them from changing. */
  ClikaTask task;
  const void *args;
  ptrdiff_t n_tasks, chunk_size;

  alignas (64) ClikaCrew *crew;
  ClikaAssignment *assignment;
  atomic_int core; /* where the member last worked */
} Seat;

struct ClikaCrew {
  ClikaTeam team;
  Seat *seats;
  atomic_int size;

  alignas (64) guint32 phase;         /* the leader's own */
  alignas (64) atomic_int unfinished; /* chunks */
  alignas (64) atomic_int sleepers;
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

/* Spins for about half a microsecond. */
static inline gboolean
soon_holds (ClikaCrew *crew, Condition holds, gconstpointer data)
{
  for (int i = 0; i < 32; i++) {
    if (holds (crew, data))
      return TRUE;
    relax ();
  }
  return FALSE;
}

static gboolean
shares_core (const ClikaCrew *crew, int member)
{
  int core = sched_getcpu ();

  for (int other = 0, size = crew->size; other < size; other++)
    if (other != member && crew->seats[other].core == core)
      return TRUE;
  return FALSE;
}

static inline void
wait_until (ClikaCrew *crew, int member, Condition holds, gconstpointer data)
{
  if (holds (crew, data))
    return;
  for (gint64 start = g_get_monotonic_time (), waited = 0;
       waited < PATIENT_MICROSECONDS || (waited < SPIN_MICROSECONDS && !shares_core (crew, member));
       waited = g_get_monotonic_time () - start)
    if (soon_holds (crew, holds, data))
      return;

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

static guint32
get_phase (guint64 share)
{
  return (guint32) (share >> 2 * CHUNK_BITS);
}

/* The owner takes from the front and thieves from the back. Returns -1 when nothing is left. */
static ptrdiff_t
take_chunk (Seat *seat, guint32 phase, gboolean from_front)
{
  guint64 share = seat->share;
  for (;;) {
    ptrdiff_t first = (ptrdiff_t) (share >> CHUNK_BITS & MAX_CHUNKS);
    ptrdiff_t end = (ptrdiff_t) (share & MAX_CHUNKS);
    if (get_phase (share) != phase || first == end)
      return -1;
    if (atomic_compare_exchange_weak (&seat->share, &share,
                                      from_front ? share + (1 << CHUNK_BITS) : share - 1))
      return from_front ? first : end - 1;
  }
}

/* Runs what is left of @owner's share, and returns how many chunks that was. */
static int
run_share (ClikaCrew *crew, int owner, int member, guint32 phase)
{
  Seat *seat = &crew->seats[owner];
  int finished = 0;

  for (ptrdiff_t chunk; (chunk = take_chunk (seat, phase, owner == member)) >= 0; finished++) {
    ptrdiff_t end = MIN ((chunk + 1) * seat->chunk_size, seat->n_tasks);

    for (int i = 0; member > 0 && finished == 0 && i < PREFETCHED_BYTES; i += 64)
      __builtin_prefetch ((const char *) seat->args + i);
    for (ptrdiff_t task = chunk * seat->chunk_size; task < end; task++)
      seat->task (seat->args, task, member);
  }
  if (finished > 0 && atomic_fetch_sub (&crew->unfinished, finished) == finished)
    wake_sleepers (crew);
  return finished;
}

/* Does a member's part of a phase, and waits until it @is_over. Looking at the others' shares takes
 * their lines away, so it is put off while the phase may be about to end by itself. */
static inline void
work (ClikaCrew *crew, int member, guint32 phase, Condition is_over, gconstpointer data)
{
  int core = sched_getcpu (), size = crew->size;

  if (crew->seats[member].core != core)
    crew->seats[member].core = core;
  if (run_share (crew, member, member, phase) > 0 || member == 0)
    for (int i = 1; i < size && !(i == 1 ? soon_holds (crew, is_over, data) : is_over (crew, data));
         i++)
      run_share (crew, (member + i) % size, member, phase);
  wait_until (crew, member, is_over, data);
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

  ptrdiff_t chunk_size = (n_tasks + MAX_CHUNKS - 1) / MAX_CHUNKS;
  guint64 n_chunks = (n_tasks + chunk_size - 1) / chunk_size, size = team->size;
  guint64 phase = ++crew->phase;

  atomic_store_explicit (&crew->unfinished, (int) n_chunks, memory_order_relaxed);
  for (guint64 member = 0; member < size; member++) {
    guint64 first = (member * n_chunks + size - 1) / size;
    guint64 end = ((member + 1) * n_chunks + size - 1) / size;
    Seat *seat = &crew->seats[member];

    seat->task = task;
    seat->args = args;
    seat->n_tasks = n_tasks;
    seat->chunk_size = chunk_size;
    atomic_store_explicit (&seat->share, phase << 2 * CHUNK_BITS | first << CHUNK_BITS | end,
                           memory_order_release);
  }
  /* Whoever is not yet counted as a sleeper then sees the new phase. */
  atomic_thread_fence (memory_order_seq_cst);
  wake_sleepers (crew);
  work (crew, 0, crew->phase, phase_is_over, NULL);
}

typedef struct {
  ClikaAssignment *assignment;
  const Seat *seat;
  guint32 phase;
} Helper;

static gboolean
helper_has_news (G_GNUC_UNUSED ClikaCrew *crew, gconstpointer data)
{
  const Helper *helper = data;
  return get_phase (helper->seat->share) != helper->phase || *helper->assignment != helper->seat;
}

void
clika_crew_help (ClikaAssignment *assignment)
{
  const Seat *seat;

  while ((seat = *assignment)) {
    ClikaCrew *crew = seat->crew;
    Helper helper = {assignment, seat, get_phase (seat->share)};
    /* Checked after reading the phase: if that phase still has tasks, the seat is ours for it. */
    if (*assignment != seat)
      continue;
    work (crew, (int) (seat - crew->seats), helper.phase, helper_has_news, &helper);
  }
}

static gboolean
is_assigned (G_GNUC_UNUSED ClikaCrew *crew, gconstpointer assignment)
{
  return *(const ClikaAssignment *) assignment != NULL;
}

gboolean
clika_crew_linger (const ClikaAssignment *assignment)
{
  for (gint64 end = g_get_monotonic_time () + LINGER_MICROSECONDS; g_get_monotonic_time () < end;)
    if (soon_holds (NULL, is_assigned, assignment))
      return TRUE;
  return FALSE;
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
  seat->core = -1;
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
