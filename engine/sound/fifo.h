/* The latest samples of a stream, in one piece. */
#pragma once

#include <glib.h>

/* It starts zeroed but for @channels. Positions count frames from the stream's start. */
typedef struct {
  gint64 channels;
  gint64 start, end;
  float *memory;
  gint64 memory_start, capacity;
} ClikaFifo;

gboolean clika_fifo_append (ClikaFifo *fifo, const float *samples, gint64 n_frames, GError **error);
/* Keeps the memory. */
void clika_fifo_reset (ClikaFifo *fifo);
void clika_fifo_clear (ClikaFifo *fifo);

/* Valid until the next append. Move @start to let go of what is before. */
static inline const float *
clika_fifo_get (const ClikaFifo *fifo, gint64 position)
{
  return fifo->memory + (position - fifo->memory_start) * fifo->channels;
}
