/* The table of layouts, which only grows: a setting remembers a layout by its place. */
#include "engine/core/error.h"
#include "engine/tasks/decoder.h"

#define MAX_REGISTERED 64

/* Where a task has no layout set, the first that serves it and fits is taken. */
static const ClikaOutputLayout *const built_in[] = {
    &clika_layout_yolov8,    &clika_layout_yolov5,   &clika_layout_yolox, &clika_layout_yunet,
    &clika_layout_scrfd,     &clika_layout_ssd,      &clika_layout_boxes, &clika_layout_detr,
    &clika_layout_rtdetr,    &clika_layout_queries,  &clika_layout_list,  &clika_layout_classes,
    &clika_layout_embedding, &clika_layout_semantic, &clika_layout_luma,  &clika_layout_picture,
    &clika_layout_matte,     &clika_layout_depth,    &clika_layout_db,    &clika_layout_ctc,
};

static const ClikaOutputLayout *_Atomic registered[MAX_REGISTERED];

const ClikaOutputLayout *
clika_layout_get (guint index)
{
  if (index < G_N_ELEMENTS (built_in))
    return built_in[index];
  index -= G_N_ELEMENTS (built_in);
  return index < MAX_REGISTERED ? registered[index] : NULL;
}

guint
clika_layout_count_built_in (void)
{
  return G_N_ELEMENTS (built_in);
}

gboolean
clika_layout_add (const ClikaOutputLayout *layout, GError **error)
{
  static GMutex lock;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  guint count = 0;

  for (; clika_layout_get (count); count++)
    if (g_str_equal (clika_layout_get (count)->name, layout->name))
      return CLIKA_FAIL (error, INVALID_ARGUMENT, "there is a layout '%s' already", layout->name);
  if (count == G_N_ELEMENTS (built_in) + MAX_REGISTERED)
    return CLIKA_FAIL (error, LIMIT_EXCEEDED, "at most %d decoders can be registered",
                       MAX_REGISTERED);
  registered[count - G_N_ELEMENTS (built_in)] = layout;
  return TRUE;
}
