/* What the outputs of a picture model mean: its task, and the layout that reads them. */
#include "engine/core/error.h"
#include "engine/describe/description.h"
#include "engine/describe/ports.h"

#define IMAGENET_CLASSES 1000

static const ClikaOutputLayout *
get_layout (const ClikaDescription *description)
{
  const ClikaSetting *layout = clika_description_get (description, CLIKA_KEY_LAYOUT);

  return layout ? clika_layout_get (layout->choice) : NULL;
}

static gboolean
fits (ClikaDescription *description, const ClikaOutputLayout *layout)
{
  return description->outputs->len > 0 && clika_description_fit (description, layout, NULL);
}

static void
reveal_task (ClikaDescription *description, ClikaTaskKind task)
{
  clika_description_reveal (description, CLIKA_KEY_TASK,
                            clika_key_get_choice (CLIKA_KEY_TASK, task));
}

static gboolean
enlarges (const ClikaDescription *description)
{
  const ClikaDecoder *decoder = &description->decoder;

  return (decoder->layout == &clika_layout_picture || decoder->layout == &clika_layout_luma) &&
         decoder->planes.width >= 2 * decoder->given.input.width;
}

/* One vector of numbers may as well be an embedding or a regression, so there must be more to it:
 * labels, probabilities or ImageNet's length, with or without a background class. */
static gboolean
find_classifier (ClikaDescription *description, ClikaModel *model, GError **error)
{
  const guint n_classes = description->decoder.n_classes;
  gboolean classifies = clika_description_get (description, CLIKA_KEY_LABELS) ||
                        clika_description_get (description, CLIKA_KEY_SCORES) ||
                        n_classes == IMAGENET_CLASSES || n_classes == IMAGENET_CLASSES + 1;

  if (!classifies && !clika_description_find_probabilities (description, model, &classifies, error))
    return FALSE;
  if (classifies)
    reveal_task (description, CLIKA_TASK_CLASSIFY);
  return TRUE;
}

static gboolean
infer_task (ClikaDescription *description, ClikaModel *model, GError **error)
{
  const ClikaSetting *task = clika_description_get (description, CLIKA_KEY_TASK);
  const ClikaSetting *named = clika_description_get (description, CLIKA_KEY_LAYOUT);
  const ClikaOutputLayout *layout = get_layout (description);

  if (task && task->source > CLIKA_SOURCE_FAMILY)
    return TRUE;
  if (layout && layout->extras && clika_description_get (description, CLIKA_KEY_KEYPOINTS))
    reveal_task (description, CLIKA_TASK_POSE);
  else if (layout && fits (description, layout) && description->decoder.given.prototypes >= 0)
    reveal_task (description, CLIKA_TASK_SEGMENT);
  else if (layout &&
           (!task || (named->source > task->source && !(layout->tasks & 1U << task->choice))))
    reveal_task (description, layout->turned ? CLIKA_TASK_TEXT : g_bit_nth_lsf (layout->tasks, -1));
  else if (task)
    return TRUE;
  else if (fits (description, &clika_layout_classes))
    return find_classifier (description, model, error);
  else if (clika_description_get (description, CLIKA_KEY_LABELS) &&
           fits (description, &clika_layout_semantic))
    reveal_task (description, CLIKA_TASK_SEMANTIC);
  else if (fits (description, &clika_layout_picture) && enlarges (description))
    reveal_task (description, CLIKA_TASK_IMAGE);
  return TRUE;
}

/* One channel from a picture in colour is a matte if it holds probabilities, and else a depth. */
static gboolean
choose_for_one_channel (ClikaDescription *description, ClikaModel *model,
                        const ClikaOutputLayout **layout, GError **error)
{
  gboolean is_matte = clika_description_get (description, CLIKA_KEY_SCORES) != NULL;

  if (!fits (description, &clika_layout_matte))
    return TRUE;
  if (!is_matte && !clika_description_find_probabilities (description, model, &is_matte, error))
    return FALSE;
  *layout = is_matte ? &clika_layout_matte : &clika_layout_depth;
  return TRUE;
}

/* The first layout of the task that fits; or else its first, which will say what it needs. */
static gboolean
choose_layout (ClikaDescription *description, ClikaModel *model, ClikaTaskKind task, GError **error)
{
  const ClikaOutputLayout *layout, *chosen = NULL;

  for (guint i = 0; i < clika_layout_count_built_in (); i++) {
    layout = clika_layout_get (i);
    if (!(layout->tasks & 1U << task))
      continue;

    const gboolean fitting = fits (description, layout);
    chosen = fitting || !chosen ? layout : chosen;
    if (fitting)
      break;
  }
  if (!chosen)
    return TRUE;
  if (chosen == &clika_layout_picture && description->decoder.planes.channels == 1 &&
      !choose_for_one_channel (description, model, &chosen, error))
    return FALSE;
  clika_description_reveal (description, CLIKA_KEY_LAYOUT, chosen->name);
  return TRUE;
}

static char *
list_fitting_tasks (ClikaDescription *description)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  guint tasks = 0;

  for (guint i = 0; i < clika_layout_count_built_in (); i++)
    if (fits (description, clika_layout_get (i)))
      tasks |= clika_layout_get (i)->tasks & ~CLIKA_OBJECT_TASKS;
  for (guint task = 0; task <= CLIKA_TASK_TEXT; task++)
    if (tasks & 1U << task)
      g_ptr_array_add (names, (gpointer) clika_key_get_choice (CLIKA_KEY_TASK, task));
  return names->len > 0 ? clika_join_choices (g_steal_pointer (&names)) : NULL;
}

static char *
list_detector_layouts (void)
{
  GPtrArray *names = g_ptr_array_new ();

  for (guint i = 0; clika_layout_get (i); i++)
    if (clika_layout_get (i)->yields == CLIKA_RESULTS_OBJECTS)
      g_ptr_array_add (names, (gpointer) clika_layout_get (i)->name);
  return clika_join_choices (names);
}

static void
ask_about_outputs (ClikaDescription *description, GPtrArray *possible, GPtrArray *missing)
{
  const GArray *ports = description->outputs;
  g_autofree char *outputs = clika_text_list_ports ((ClikaPort *) ports->data, ports->len);
  g_autofree char *families = clika_join_choices (g_ptr_array_ref (possible));
  g_autofree char *tasks =
      clika_description_get (description, CLIKA_KEY_TASK) ? NULL : list_fitting_tasks (description);
  g_autofree char *layouts = list_detector_layouts ();
  GString *question = g_string_new (NULL);

  if (possible->len > 0)
    g_string_append_printf (question, "family (%s), or ", families);
  if (tasks)
    g_string_append_printf (question, "task (%s), or ", tasks);
  if (!tasks || ports->len > 1 || fits (description, &clika_layout_yolov8))
    g_string_append_printf (question, "layout (%s), or ", layouts);
  g_string_append_printf (question, "else task=raw, for %s", outputs);
  g_ptr_array_add (missing, g_string_free (question, FALSE));
}

gboolean
clika_description_find_task (ClikaDescription *description, ClikaModel *model, GPtrArray *possible,
                             GPtrArray *missing, GError **error)
{
  if (!infer_task (description, model, error))
    return FALSE;

  const ClikaSetting *task = clika_description_get (description, CLIKA_KEY_TASK);
  const ClikaSetting *named = clika_description_get (description, CLIKA_KEY_LAYOUT);
  if (task && task->choice > CLIKA_TASK_TEXT)
    return clika_description_refuse_task (description, error);
  if (task && task->choice == CLIKA_TASK_RAW)
    return TRUE;
  if (description->outputs->len == 0) {
    if (!task)
      clika_description_ask_for (missing, CLIKA_KEY_TASK, "");
    return TRUE;
  }

  /* A family's layout gives way to the user's task. */
  if (task && !(CLIKA_OBJECT_TASKS & 1U << task->choice) &&
      (!named || (named->source == CLIKA_SOURCE_FAMILY &&
                  !(get_layout (description)->tasks & 1U << task->choice))) &&
      !choose_layout (description, model, task->choice, error))
    return FALSE;

  const ClikaOutputLayout *layout = get_layout (description);
  if (!task || !layout)
    ask_about_outputs (description, possible, missing);
  else if (layout == &clika_layout_picture || layout == &clika_layout_luma)
    clika_setting_stack_set (&description->settings, CLIKA_SOURCE_DEFAULT, CLIKA_KEY_SIZE, "frame",
                             NULL);
  else if (layout == &clika_layout_ctc && !clika_description_get (description, CLIKA_KEY_LABELS))
    g_ptr_array_add (missing,
                     g_strdup ("labels (the model's dictionary, with one character on each line)"));
  return TRUE;
}

static gboolean
configure_scores (ClikaDescription *description, ClikaModel *model, GError **error)
{
  const ClikaOutputLayout *layout = description->decoder.layout;
  gboolean probabilities;

  if (layout != &clika_layout_classes && layout != &clika_layout_matte &&
      layout != &clika_layout_ctc)
    return TRUE;
  if (!clika_description_get (description, CLIKA_KEY_SCORES)) {
    if (!clika_description_find_probabilities (description, model, &probabilities, error))
      return FALSE;
    clika_description_reveal (description, CLIKA_KEY_SCORES,
                              probabilities ? "probabilities" : "logits");
  }
  description->decoder.scores = clika_description_get (description, CLIKA_KEY_SCORES)->choice;
  return TRUE;
}

/* A picture comes out in the range that it went in, unless it is bytes. */
static void
configure_range (ClikaDescription *description)
{
  const ClikaSetting *range = clika_description_get (description, CLIKA_KEY_DENORMALIZE);
  const ClikaFrameInput *input = &description->picture.input;
  ClikaDecoder *decoder = &description->decoder;

  memcpy (decoder->mean, input->mean, sizeof decoder->mean);
  memcpy (decoder->std, input->std, sizeof decoder->std);
  if (range ||
      clika_description_get_output (description, decoder->slots[0])->type == CLIKA_TYPE_UINT8)
    clika_picture_get_preset (range ? range->choice : CLIKA_NORMALIZE_NONE, input->color,
                              decoder->mean, decoder->std);
}

/* Squeezing a frame into the fixed input of an upscaler would lose what it is to bring out. */
static void
configure_tiles (ClikaDescription *description)
{
  const ClikaPicture *picture = &description->picture;

  if (enlarges (description) && !picture->sizing.width && !picture->sizing.height &&
      !picture->clip.n_frames && !clika_wiring_has_state (picture->wiring) &&
      !clika_description_get (description, CLIKA_KEY_REGIONS) &&
      clika_description_get (description, CLIKA_KEY_RESIZE)->source < CLIKA_SOURCE_FILE)
    clika_description_reveal (description, CLIKA_KEY_TILES, "native");
}

static gboolean
configure_decoder (ClikaDescription *description, ClikaModel *model, GError **error)
{
  const ClikaOutputLayout *layout = get_layout (description);
  const ClikaSetting *first_class = clika_description_get (description, CLIKA_KEY_FIRST_CLASS);
  const char *task = clika_description_get (description, CLIKA_KEY_TASK)->text;
  ClikaDecoder *decoder = &description->decoder;

  if (!(layout->tasks & 1U << description->task))
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "the layout '%s' is not for task=%s", layout->name,
                       task);
  if (!clika_description_fit (description, layout, error))
    return FALSE;
  if (description->task == CLIKA_TASK_SEGMENT && decoder->given.prototypes < 0)
    return CLIKA_FAIL (error, SHAPE_MISMATCH,
                       "task=segment needs the masks' prototypes as a second output, "
                       "[batch,prototypes,height,width]; set task=detect for boxes");

  decoder->task = description->task;
  decoder->first_class = first_class ? first_class->count : 0;
  decoder->fractions = clika_description_get (description, CLIKA_KEY_COORDINATES)->choice ==
                       CLIKA_COORDINATES_FRACTIONS;
  configure_range (description);
  configure_tiles (description);
  return configure_scores (description, model, error) &&
         clika_description_configure_boxes (description, model, error) &&
         (!layout->defaults ||
          clika_setting_stack_parse (&description->settings, CLIKA_SOURCE_DEFAULT, layout->defaults,
                                     NULL, error));
}

gboolean
clika_description_gives_places (const ClikaDescription *description)
{
  const ClikaOutputLayout *layout = description->decoder.layout;

  return description->task == CLIKA_TASK_SEMANTIC || description->task == CLIKA_TASK_IMAGE ||
         (layout && layout->yields == CLIKA_RESULTS_OBJECTS);
}

gboolean
clika_description_configure_task (ClikaDescription *description, ClikaModel *model, GError **error)
{
  description->task = clika_description_get (description, CLIKA_KEY_TASK)->choice;
  description->decoder = (ClikaDecoder){0};
  if (description->task != CLIKA_TASK_RAW && !configure_decoder (description, model, error))
    return FALSE;

  /* What has a place is out of date as soon as its object moves. */
  return clika_setting_stack_set (&description->settings, CLIKA_SOURCE_DEFAULT, CLIKA_KEY_REFRESH,
                                  clika_description_gives_places (description) ? "0" : "1", error);
}
