#include "engine/sound/arrangement.h"

static gboolean
is_free (const ClikaArrangement *arrangement, int axis)
{
  for (int i = 0; i < CLIKA_N_SOUND_AXES; i++)
    if (arrangement->axes[i] == axis)
      return FALSE;
  return TRUE;
}

/* The first or the last free axis of this size, which is -1 for an open one; or -1. */
static int
find_axis (const ClikaArrangement *arrangement, const ClikaPort *port, gint64 size, gboolean last)
{
  for (int i = 0; i < port->rank; i++) {
    const int axis = last ? port->rank - 1 - i : i;

    if (is_free (arrangement, axis) && port->shape[axis] == size)
      return axis;
  }
  return -1;
}

static int
find_frames (const ClikaArrangement *arrangement, const ClikaPort *port)
{
  for (int axis = port->rank - 1; axis >= 0; axis--)
    if (is_free (arrangement, axis) && port->shape[axis] > 1)
      return axis;

  /* An open first axis is the batch, if a later one could be a single frame. */
  const int open = find_axis (arrangement, port, -1, TRUE);
  return open == 0 && find_axis (arrangement, port, 1, TRUE) > 0 &&
                 arrangement->sizes[CLIKA_AXIS_VALUES] > 1
             ? -1
             : open;
}

gboolean
clika_arrangement_find (ClikaArrangement *arrangement, const ClikaPort *port, gint64 n_values,
                        gint64 n_parts, gboolean values_last)
{
  int *axes = arrangement->axes;

  *arrangement = (ClikaArrangement){MAX (port->rank, 0), {-1, -1, -1}, {1, n_values, n_parts}};
  if (n_parts > 1 && (axes[CLIKA_AXIS_PARTS] = find_axis (arrangement, port, n_parts, TRUE)) < 0)
    return FALSE;
  if (n_values > 1)
    axes[CLIKA_AXIS_VALUES] = find_axis (arrangement, port, n_values, values_last);

  const gboolean values_open = n_values > 1 && axes[CLIKA_AXIS_VALUES] < 0;
  if (values_open && !values_last)
    axes[CLIKA_AXIS_FRAMES] = find_frames (arrangement, port);
  if (values_open && (axes[CLIKA_AXIS_VALUES] = find_axis (arrangement, port, -1, TRUE)) < 0)
    return FALSE;
  if (axes[CLIKA_AXIS_FRAMES] < 0)
    axes[CLIKA_AXIS_FRAMES] = find_frames (arrangement, port);
  if (axes[CLIKA_AXIS_FRAMES] >= 0)
    arrangement->sizes[CLIKA_AXIS_FRAMES] = port->shape[axes[CLIKA_AXIS_FRAMES]];

  for (int axis = 0; axis < port->rank; axis++)
    if (is_free (arrangement, axis) && ABS (port->shape[axis]) != 1)
      return FALSE;
  return TRUE;
}

void
clika_arrangement_get_shape (const ClikaArrangement *arrangement, gint64 n_frames, gint64 *shape)
{
  for (guint axis = 0; axis < arrangement->rank; axis++)
    shape[axis] = 1;
  for (int i = 0; i < CLIKA_N_SOUND_AXES; i++)
    if (arrangement->axes[i] >= 0)
      shape[arrangement->axes[i]] = i == CLIKA_AXIS_FRAMES ? n_frames : arrangement->sizes[i];
}

gboolean
clika_arrangement_is_plain (const ClikaArrangement *arrangement)
{
  int previous = -1;

  for (int i = 0; i < CLIKA_N_SOUND_AXES; i++) {
    if (arrangement->axes[i] < 0)
      continue;
    if (arrangement->axes[i] < previous)
      return FALSE;
    previous = arrangement->axes[i];
  }
  return TRUE;
}

static void
rearrange (const ClikaArrangement *arrangement, gint64 n_frames, const float *from, float *to,
           gboolean to_plain)
{
  const gint64 sizes[] = {n_frames, arrangement->sizes[CLIKA_AXIS_VALUES],
                          arrangement->sizes[CLIKA_AXIS_PARTS]};
  gint64 strides[] = {1, 1, 1}, plain = 0;

  if (clika_arrangement_is_plain (arrangement)) {
    memcpy (to, from, sizes[0] * sizes[1] * sizes[2] * sizeof *to);
    return;
  }
  for (int i = 0; i < CLIKA_N_SOUND_AXES; i++)
    for (int inner = 0; inner < CLIKA_N_SOUND_AXES; inner++)
      if (arrangement->axes[inner] > arrangement->axes[i])
        strides[i] *= sizes[inner];
  for (gint64 frame = 0; frame < sizes[0]; frame++)
    for (gint64 value = 0; value < sizes[1]; value++)
      for (gint64 part = 0; part < sizes[2]; part++, plain++) {
        const gint64 arranged = frame * strides[0] + value * strides[1] + part * strides[2];

        to[to_plain ? plain : arranged] = from[to_plain ? arranged : plain];
      }
}

void
clika_arrangement_scatter (const ClikaArrangement *arrangement, gint64 n_frames, const float *plain,
                           float *arranged)
{
  rearrange (arrangement, n_frames, plain, arranged, FALSE);
}

void
clika_arrangement_gather (const ClikaArrangement *arrangement, gint64 n_frames,
                          const float *arranged, float *plain)
{
  rearrange (arrangement, n_frames, arranged, plain, TRUE);
}
