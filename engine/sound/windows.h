/* Cutting a stream that comes in pieces into windows. Lengths and positions count frames, which
 * have a sample of each channel. */
#pragma once

#include <glib.h>

typedef struct {
  gint64 size, hop;
  gint64 context;    /* how far the first window starts before the stream */
  gboolean mirrored; /* that context mirrors the stream's start, and is not silence */
  guint channels;
} ClikaWindowing;

typedef struct {
  const float *samples; /* a whole window, valid until the next call */
  gint64 start;
  gint64 length; /* without the silence after the stream's end */
  gboolean last; /* it reaches past that end */
} ClikaWindow;

typedef struct {
  ClikaWindowing shape;
  gint64 next; /* where the next window starts */
  gint64 end;  /* of what has been pushed */
  guint64 bytes_copied;

  const float *piece;
  gint64 piece_start;
  float *held; /* room for a window */
  gint64 held_start, n_held;
} ClikaWindows;

gboolean clika_windows_init (ClikaWindows *windows, const ClikaWindowing *shape, GError **error);
void clika_windows_clear (ClikaWindows *windows);
void clika_windows_reset (ClikaWindows *windows);

/* @samples are read until clika_windows_take() returns FALSE, which must come before another push.
 * A window that lies within them is not copied. */
void clika_windows_push (ClikaWindows *windows, const float *samples, gint64 n_frames);
gboolean clika_windows_take (ClikaWindows *windows, ClikaWindow *window);
/* At the stream's end: the next window, filled up with silence. */
void clika_windows_take_padded (ClikaWindows *windows, ClikaWindow *window);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (ClikaWindows, clika_windows_clear)
