#include "engine/media/patches.h"

/* A picture that is bottom-up stays so. */
static ptrdiff_t
count_rows_below (const ClikaFrameComponent *component)
{
  return component->stride < 0 ? component->y.size - 1 : 0;
}

static const guint8 *
find_lowest_sample (const ClikaFrameComponent *component)
{
  return component->data + count_rows_below (component) * component->stride;
}

/* Components that share a plane have rows that overlap. */
static gboolean
join (ClikaRowCopy *patch, const ClikaRowCopy *other)
{
  const guintptr a = (guintptr) patch->from, b = (guintptr) other->from;
  const gsize width = MAX (a + patch->width, b + other->width) - MIN (a, b);

  if (patch->height != other->height || patch->from_pitch != other->from_pitch ||
      width > MIN (patch->width + other->width, patch->from_pitch))
    return FALSE;
  patch->from = a < b ? patch->from : other->from;
  patch->width = width;
  return TRUE;
}

ClikaPatches
clika_patches_find (const ClikaFrameSampling *sampling)
{
  ClikaPatches patches = {0};

  for (int c = 0; c < sampling->n_components; c++) {
    const ClikaFrameComponent *component = &sampling->components[c];
    const ClikaRowCopy own = {.from = find_lowest_sample (component),
                              .width = clika_frame_row_size (component, sampling->sample_size),
                              .height = component->y.size,
                              .from_pitch = ABS (component->stride)};
    guint at = 0;

    while (at < patches.count && !join (&patches.copies[at], &own))
      at++;
    if (at == patches.count)
      patches.copies[patches.count++] = own;
    patches.of_component[c] = at;
  }
  for (guint i = 0; i < patches.count; i++)
    patches.size += patches.copies[i].width * patches.copies[i].height;
  return patches;
}

void
clika_patches_aim (ClikaPatches *patches, ClikaFrameSampling *sampling, guint8 *memory)
{
  for (ClikaRowCopy *copy = patches->copies; copy < patches->copies + patches->count; copy++) {
    copy->to = memory;
    copy->to_pitch = copy->width;
    memory += copy->width * copy->height;
  }
  for (int c = 0; c < sampling->n_components; c++) {
    ClikaFrameComponent *component = &sampling->components[c];
    const ClikaRowCopy *copy = &patches->copies[patches->of_component[c]];
    const ptrdiff_t pitch = (ptrdiff_t) copy->to_pitch;

    component->data = (const guint8 *) copy->to + count_rows_below (component) * pitch +
                      (find_lowest_sample (component) - (const guint8 *) copy->from);
    component->stride = component->stride < 0 ? -pitch : pitch;
  }
}
