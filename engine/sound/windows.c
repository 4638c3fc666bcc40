#include "engine/sound/windows.h"

#include "engine/core/memory.h"

static gsize
count_bytes (const ClikaWindows *windows, gint64 n_frames)
{
  return n_frames * windows->shape.channels * sizeof (float);
}

static float *
get_held (const ClikaWindows *windows, gint64 index)
{
  return windows->held + index * windows->shape.channels;
}

static const float *
get_pushed (const ClikaWindows *windows, gint64 position)
{
  return windows->piece + (position - windows->piece_start) * windows->shape.channels;
}

gboolean
clika_windows_init (ClikaWindows *windows, const ClikaWindowing *shape, GError **error)
{
  *windows = (ClikaWindows){.shape = *shape};
  windows->held = clika_memory_allocate (count_bytes (windows, shape->size), error);
  if (windows->held)
    clika_windows_reset (windows);
  return windows->held != NULL;
}

void
clika_windows_clear (ClikaWindows *windows)
{
  g_clear_pointer (&windows->held, free);
}

void
clika_windows_reset (ClikaWindows *windows)
{
  windows->next = windows->held_start = -windows->shape.context;
  windows->n_held = windows->shape.context;
  windows->end = windows->piece_start = 0;
  memset (windows->held, 0, count_bytes (windows, windows->n_held));
}

void
clika_windows_push (ClikaWindows *windows, const float *samples, gint64 n_frames)
{
  windows->piece = samples;
  windows->piece_start = windows->end;
  windows->end += n_frames;
}

/* Makes the held frames be what there is of the next window. */
static void
hold_next (ClikaWindows *windows)
{
  const gint64 passed = windows->next - windows->held_start;

  if (passed > 0) {
    windows->n_held = MAX (windows->n_held - passed, 0);
    windows->held_start = windows->next;
    if (windows->n_held > 0)
      memmove (windows->held, get_held (windows, passed), count_bytes (windows, windows->n_held));
  }

  const gint64 from = windows->next + windows->n_held;
  const gint64 count = MIN (windows->end, windows->next + windows->shape.size) - from;
  if (count > 0) {
    memcpy (get_held (windows, windows->n_held), get_pushed (windows, from),
            count_bytes (windows, count));
    windows->n_held += count;
    windows->bytes_copied += count_bytes (windows, count);
  }
}

static void
give_held (ClikaWindows *windows, ClikaWindow *window)
{
  const ClikaWindowing *shape = &windows->shape;

  if (shape->mirrored && windows->next == -shape->context)
    for (gint64 i = 1; i <= shape->context && shape->context + i < windows->n_held; i++)
      memcpy (get_held (windows, shape->context - i), get_held (windows, shape->context + i),
              count_bytes (windows, 1));
  *window =
      (ClikaWindow){windows->held, windows->next, windows->n_held, windows->n_held < shape->size};
}

gboolean
clika_windows_take (ClikaWindows *windows, ClikaWindow *window)
{
  const gint64 size = windows->shape.size;

  if (windows->next >= windows->piece_start && windows->next + size <= windows->end) {
    *window = (ClikaWindow){get_pushed (windows, windows->next), windows->next, size, FALSE};
  } else {
    hold_next (windows);
    if (windows->n_held < size)
      return FALSE;
    give_held (windows, window);
  }
  windows->next += windows->shape.hop;
  return TRUE;
}

void
clika_windows_take_padded (ClikaWindows *windows, ClikaWindow *window)
{
  hold_next (windows);
  memset (get_held (windows, windows->n_held), 0,
          count_bytes (windows, windows->shape.size - windows->n_held));
  give_held (windows, window);
  windows->next += windows->shape.hop;
}
