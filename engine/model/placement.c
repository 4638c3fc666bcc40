#include "engine/model/placement.h"

/* A smaller model of sound is over on the CPU before an accelerator has been told of it. */
#define LEAST_WEIGHT_BYTES ((gsize) 16 << 20)
#define LEAST_PICTURE_SIDE 16
/* For arenas, frames and the driver, beside the weights in both precisions. */
#define WORKING_BYTES ((guint64) 1 << 30)

/* Spectra and the states of a streaming model have axes of 1 too, but come with other inputs. */
static gboolean
may_be_picture (const ClikaPort *port, gboolean is_alone)
{
  guint n_sides = 0, n_colors = 0;

  for (int axis = port->rank > 3; axis < port->rank; axis++) {
    n_sides += port->shape[axis] < 0 || port->shape[axis] >= LEAST_PICTURE_SIDE;
    n_colors += port->shape[axis] == 3 || (port->shape[axis] == 1 && is_alone && port->rank > 3);
  }
  return n_sides >= 2 && n_sides + n_colors >= 3;
}

/* Even a small model of pictures gains, since the frames then need not leave the GPU. */
static gboolean
is_worth_offloading (const ClikaModelFile *file)
{
  const GArray *inputs = file->signature.inputs;

  for (guint i = 0; i < inputs->len; i++)
    if (may_be_picture (&g_array_index (inputs, ClikaPort, i), inputs->len == 1))
      return TRUE;
  return file->weight_bytes >= LEAST_WEIGHT_BYTES;
}

ClikaContext *
clika_placement_choose (const ClikaContext *context, const ClikaModelFile *file)
{
  const ClikaDevice *device = context->may_offload && file->program && is_worth_offloading (file)
                                  ? clika_device_find_room (2 * file->weight_bytes + WORKING_BYTES)
                                  : NULL;

  return device ? clika_context_move (context, device) : NULL;
}
