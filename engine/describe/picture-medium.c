/* Describing a model that takes pictures. */
#include "engine/core/error.h"
#include "engine/describe/description.h"
#include "engine/describe/text.h"

/* A model with open sides is tried at this size, which every usual stride divides, to see what
 * family it is. */
#define TRIAL_SIDE 640
#define IMAGENET_CLASSES 1000

static const char defaults[] = "[clika]\n"
                               "resize=stretch\nfill=114\ncolor=rgb\n"
                               "columns=x1,y1,x2,y2,score,class\ncoordinates=pixels\n"
                               "threshold=0.25\niou=0.45\ntop=300\n";
static const char classifier_defaults[] = "[clika]\nthreshold=0\ntop=5\n";

static gboolean
is_open (const ClikaPort *port)
{
  for (int axis = 0; axis < port->rank; axis++)
    if (port->shape[axis] < 0)
      return TRUE;
  return port->rank < 0;
}

/* Finds the outputs' shapes at the picture's size: by compiling, unless the file settles them. */
static gboolean
measure_outputs (ClikaDescription *description, ClikaModel *model, GError **error)
{
  gboolean open = is_open (clika_model_get_input (model, 0));

  g_array_set_size (description->outputs, 0);
  for (guint slot = 0; slot < clika_model_get_n_outputs (model); slot++) {
    ClikaPort port = *clika_model_get_output (model, slot);

    if (port.type == CLIKA_TYPE_FLOAT16)
      port.type = CLIKA_TYPE_FLOAT32;
    open |= is_open (&port);
    g_array_append_val (description->outputs, port);
  }
  if (description->outputs->len == 0)
    return CLIKA_FAIL (error, INVALID_MODEL, "the model has no outputs");
  if (!open)
    return TRUE;

  g_autoptr (ClikaRequest) request = clika_picture_prepare (&description->picture, model, error);
  if (request)
    clika_description_take_outputs (description, model, request);
  return request != NULL;
}

static gboolean
has_size (const ClikaDescription *description)
{
  return description->picture.input.width > 0 && description->picture.input.height > 0;
}

/* Settles the family, the picture and the outputs, which each depend on the others. Returns TRUE
 * with no size if none is known. @possible gets the families that might apply. */
static gboolean
settle_family (ClikaDescription *description, ClikaModel *model, GPtrArray *possible,
               GError **error)
{
  const ClikaSetting *family = clika_description_get (description, CLIKA_KEY_FAMILY);
  ClikaPicture *picture = &description->picture;

  if (family)
    clika_description_take_family (description, family->choice);
  if (!clika_picture_configure (picture, model, &description->settings, error))
    return FALSE;

  const gboolean on_trial =
      !has_size (description) || !clika_description_get (description, CLIKA_KEY_CHANNELS);
  const int width = picture->input.width ? picture->input.width : TRIAL_SIDE;
  const int height = picture->input.height ? picture->input.height : TRIAL_SIDE;
  g_autoptr (GError) failure = NULL;

  picture->input.width = width;
  picture->input.height = height;
  if (measure_outputs (description, model, &failure) && !family)
    clika_description_recognise (description, possible);
  /* A size that does not suit the family explains a failure better than the node that met it. */
  if (!clika_picture_configure (picture, model, &description->settings, error) ||
      (failure && !clika_model_check_support (model, error)))
    return FALSE;
  if (failure && !on_trial) {
    g_propagate_prefixed_error (error, g_steal_pointer (&failure), "at size=%dx%d: ", width,
                                height);
    return FALSE;
  }
  if (failure)
    g_array_set_size (description->outputs, 0);
  else if (has_size (description) &&
           (picture->input.width != width || picture->input.height != height))
    return measure_outputs (description, model, error);
  return TRUE;
}

/* One vector of numbers may as well be an embedding or a regression, so there must be more to it:
 * labels, probabilities or ImageNet's length, with or without a background class. */
static gboolean
infer_task (ClikaDescription *description, ClikaModel *model, GError **error)
{
  if (clika_description_get (description, CLIKA_KEY_TASK))
    return TRUE;
  if (clika_description_get (description, CLIKA_KEY_LAYOUT)) {
    clika_description_reveal (description, CLIKA_KEY_TASK, "detect");
    return TRUE;
  }
  if (!has_size (description) || !clika_description_fit (description, &clika_layout_classes, NULL))
    return TRUE;

  const guint n_classes = description->decoder.n_classes;
  gboolean classifies = clika_description_get (description, CLIKA_KEY_LABELS) ||
                        clika_description_get (description, CLIKA_KEY_SCORES) ||
                        n_classes == IMAGENET_CLASSES || n_classes == IMAGENET_CLASSES + 1;
  if (!classifies && !clika_description_find_probabilities (description, model, &classifies, error))
    return FALSE;
  if (classifies)
    clika_description_reveal (description, CLIKA_KEY_TASK, "classify");
  return TRUE;
}

static void
ask_about_outputs (const ClikaDescription *description, GPtrArray *possible, GPtrArray *missing)
{
  const GArray *ports = description->outputs;
  g_autofree char *outputs = clika_text_list_ports ((ClikaPort *) ports->data, ports->len);
  g_autofree char *families = clika_text_list_choices (g_ptr_array_ref (possible));
  g_autofree char *layouts = clika_key_explain (CLIKA_KEY_LAYOUT);

  if (ports->len == 0)
    clika_description_ask_for (missing, CLIKA_KEY_TASK, "");
  else if (possible->len > 0)
    g_ptr_array_add (missing, g_strdup_printf ("family (%s, which could give %s), or else task=raw",
                                               families, outputs));
  else if (description->decoder.layout)
    g_ptr_array_add (missing, g_strdup_printf ("task (classify or raw, for %s)", outputs));
  else
    g_ptr_array_add (missing, g_strdup_printf ("task=raw, or layout (%s), since no family gives %s",
                                               layouts, outputs));
}

static gboolean
check_complete (const ClikaDescription *description, GPtrArray *possible, GError **error)
{
  const ClikaSetting *task = clika_description_get (description, CLIKA_KEY_TASK);
  g_autoptr (GPtrArray) missing = g_ptr_array_new_with_free_func (g_free);

  if (!task ||
      (task->choice == CLIKA_TASK_DETECT && !clika_description_get (description, CLIKA_KEY_LAYOUT)))
    ask_about_outputs (description, possible, missing);
  if (!has_size (description))
    clika_description_ask_for (missing, CLIKA_KEY_SIZE, "");
  if (!clika_description_get (description, CLIKA_KEY_CHANNELS))
    clika_description_ask_for (missing, CLIKA_KEY_CHANNELS, "");
  if (!clika_description_get (description, CLIKA_KEY_NORMALIZE) &&
      !clika_description_get (description, CLIKA_KEY_MEAN) &&
      !clika_description_get (description, CLIKA_KEY_STD)) {
    clika_description_ask_for (missing, CLIKA_KEY_NORMALIZE, "; or mean and std");
    if (clika_description_get (description, CLIKA_KEY_COLOR)->source == CLIKA_SOURCE_DEFAULT)
      g_ptr_array_add (missing, g_strdup ("color (bgr, if not rgb)"));
    if (clika_description_get (description, CLIKA_KEY_RESIZE)->source == CLIKA_SOURCE_DEFAULT)
      g_ptr_array_add (missing,
                       g_strdup ("resize (letterbox, letterbox-corner or crop, if not stretch)"));
  }
  return clika_description_check_missing (missing, error);
}

static gboolean
configure_classifier (ClikaDescription *description, ClikaModel *model, GError **error)
{
  gboolean probabilities;

  if (!clika_description_fit (description, &clika_layout_classes, error))
    return FALSE;
  if (!clika_description_get (description, CLIKA_KEY_SCORES)) {
    if (!clika_description_find_probabilities (description, model, &probabilities, error))
      return FALSE;
    clika_description_reveal (description, CLIKA_KEY_SCORES,
                              probabilities ? "probabilities" : "logits");
  }
  description->decoder.logits =
      clika_description_get (description, CLIKA_KEY_SCORES)->choice == CLIKA_SCORES_LOGITS;
  return clika_setting_stack_parse (&description->settings, CLIKA_SOURCE_DEFAULT,
                                    classifier_defaults, NULL, error);
}

static gboolean
configure_detector (ClikaDescription *description, GError **error)
{
  const guint layout = clika_description_get (description, CLIKA_KEY_LAYOUT)->choice;

  if (!clika_description_fit (description, clika_detector_layouts[layout], error))
    return FALSE;
  description->decoder.fractions =
      clika_description_get (description, CLIKA_KEY_COORDINATES)->choice ==
      CLIKA_COORDINATES_FRACTIONS;
  return TRUE;
}

static gboolean
describe_pictures (ClikaDescription *description, ClikaModel *model, GError **error)
{
  ClikaSettingStack *settings = &description->settings;
  g_autoptr (GPtrArray) possible = g_ptr_array_new ();

  if (!clika_setting_stack_parse (settings, CLIKA_SOURCE_DEFAULT, defaults, NULL, error) ||
      !clika_picture_examine (model, settings, error) ||
      !clika_setting_stack_read_metadata (settings, model, error) ||
      !settle_family (description, model, possible, error) ||
      !infer_task (description, model, error) || !check_complete (description, possible, error))
    return FALSE;

  description->task = clika_description_get (description, CLIKA_KEY_TASK)->choice;
  switch (description->task) {
  case CLIKA_TASK_RAW:
    return TRUE;
  case CLIKA_TASK_CLASSIFY:
    return configure_classifier (description, model, error);
  case CLIKA_TASK_DETECT:
    return configure_detector (description, error);
  default:
    return clika_description_refuse_task (description, error);
  }
}

static gboolean
compile_for_pictures (const ClikaDescription *description, ClikaModel *model, GError **error)
{
  g_autoptr (ClikaRequest) trial = clika_picture_prepare (&description->picture, model, error);

  return trial != NULL;
}

const ClikaMediumClass clika_picture_medium = {
    .noun = "pictures",
    .describe = describe_pictures,
    .compile = compile_for_pictures,
};
