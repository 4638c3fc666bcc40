/* GLib locks with futexes and counts references in its own code, of which ThreadSanitizer sees
 * neither. A test program that has this file stands in for those functions, and tells it. */
#include <dlfcn.h>
#include <gst/gst.h>
#include <sanitizer/tsan_interface.h>

/* Calls the function that this one stands in for. */
#define REAL(name, ...)                                                     \
  ({                                                                        \
    static __typeof__ (&(name)) real;                                       \
    if (!__atomic_load_n (&real, __ATOMIC_RELAXED))                         \
      __atomic_store_n (&real, dlsym (RTLD_NEXT, #name), __ATOMIC_RELAXED); \
    __atomic_load_n (&real, __ATOMIC_RELAXED) (__VA_ARGS__);                \
  })

// NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer looks this name up
const char *__tsan_default_options (void);

/* What other people's libraries do through the C library is ordered in ways that it cannot see. */
const char *
__tsan_default_options (void)
{
  return "ignore_interceptors_accesses=1:halt_on_error=1:detect_deadlocks=0:report_thread_leaks=0:"
         "report_mutex_bugs=0:report_destroy_locked=0:die_after_fork=0:atexit_sleep_ms=0";
}
// NOLINTEND(bugprone-reserved-identifier)

void
g_mutex_lock (GMutex *mutex)
{
  REAL (g_mutex_lock, mutex);
  __tsan_acquire (mutex);
}

gboolean
g_mutex_trylock (GMutex *mutex)
{
  gboolean locked = REAL (g_mutex_trylock, mutex);

  if (locked)
    __tsan_acquire (mutex);
  return locked;
}

void
g_mutex_unlock (GMutex *mutex)
{
  __tsan_release (mutex);
  REAL (g_mutex_unlock, mutex);
}

void
g_cond_wait (GCond *cond, GMutex *mutex)
{
  __tsan_release (mutex);
  REAL (g_cond_wait, cond, mutex);
  __tsan_acquire (mutex);
}

gboolean
g_cond_wait_until (GCond *cond, GMutex *mutex, gint64 end_time)
{
  __tsan_release (mutex);
  gboolean signalled = REAL (g_cond_wait_until, cond, mutex, end_time);
  __tsan_acquire (mutex);
  return signalled;
}

void
g_async_queue_push (GAsyncQueue *queue, gpointer data)
{
  __tsan_release (queue);
  REAL (g_async_queue_push, queue, data);
}

#define POP(name, parameters, ...)            \
  gpointer name parameters                    \
  {                                           \
    gpointer data = REAL (name, __VA_ARGS__); \
    __tsan_acquire (queue);                   \
    return data;                              \
  }

POP (g_async_queue_pop, (GAsyncQueue * queue), queue)
POP (g_async_queue_try_pop, (GAsyncQueue * queue), queue)
POP (g_async_queue_timeout_pop, (GAsyncQueue * queue, guint64 timeout), queue, timeout)

/* Whoever frees an object comes after all who have let it go. */

static _Thread_local GDestroyNotify clear_box;

static void
acquire_and_clear (gpointer box)
{
  __tsan_acquire (box);
  if (clear_box)
    clear_box (box);
}

void
g_atomic_rc_box_release_full (gpointer mem_block, GDestroyNotify clear_func)
{
  __tsan_release (mem_block);
  clear_box = clear_func;
  REAL (g_atomic_rc_box_release_full, mem_block, acquire_and_clear);
}

gboolean
g_atomic_ref_count_dec (gatomicrefcount *arc)
{
  return __atomic_sub_fetch (arc, 1, __ATOMIC_ACQ_REL) == 0;
}

gboolean
g_atomic_ref_count_compare (gatomicrefcount *arc, gint val)
{
  return __atomic_load_n (arc, __ATOMIC_ACQUIRE) == val;
}

/* These may finalise it, and so come after as well as before. */
static void
exchange (gpointer object)
{
  __tsan_release (object);
  __tsan_acquire (object);
}

void
g_object_unref (gpointer object)
{
  exchange (object);
  REAL (g_object_unref, object);
}

void
gst_mini_object_unref (GstMiniObject *mini_object)
{
  exchange (mini_object);
  REAL (gst_mini_object_unref, mini_object);
}

/* The other side of this is a load with acquire semantics, in the caller's own code. */
void (g_once_init_leave) (volatile void *location, gsize result)
{
  __tsan_release ((void *) location);
  REAL (g_once_init_leave, location, result);
}
