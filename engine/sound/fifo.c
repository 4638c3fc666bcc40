#include "engine/sound/fifo.h"

#include "engine/core/error.h"

/* Leaves as much room again as is needed, so that each sample is moved about once. */
static gboolean
make_room (ClikaFifo *fifo, gint64 n_more, GError **error)
{
  const gsize frame_size = fifo->channels * sizeof (float);
  const gint64 n_kept = fifo->end - fifo->start, wanted = 2 * (n_kept + n_more);

  if (n_kept > 0)
    memmove (fifo->memory, clika_fifo_get (fifo, fifo->start), n_kept * frame_size);
  fifo->memory_start = fifo->start;
  if (wanted <= fifo->capacity)
    return TRUE;

  float *memory = g_try_realloc_n (fifo->memory, wanted, frame_size);
  if (!memory)
    return CLIKA_FAIL (error, OUT_OF_MEMORY, "no memory for %" G_GINT64_FORMAT " samples", wanted);
  fifo->memory = memory;
  fifo->capacity = wanted;
  return TRUE;
}

gboolean
clika_fifo_append (ClikaFifo *fifo, const float *samples, gint64 n_frames, GError **error)
{
  if (n_frames == 0)
    return TRUE;
  if (fifo->end + n_frames > fifo->memory_start + fifo->capacity &&
      !make_room (fifo, n_frames, error))
    return FALSE;
  memcpy ((float *) clika_fifo_get (fifo, fifo->end), samples,
          n_frames * fifo->channels * sizeof *samples);
  fifo->end += n_frames;
  return TRUE;
}

void
clika_fifo_reset (ClikaFifo *fifo)
{
  fifo->start = fifo->end = fifo->memory_start = 0;
}

void
clika_fifo_clear (ClikaFifo *fifo)
{
  g_clear_pointer (&fifo->memory, g_free);
}
