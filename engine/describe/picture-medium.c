/* Describing a model that takes pictures. */
#include "engine/core/element.h"
#include "engine/core/error.h"
#include "engine/describe/description.h"

static const char defaults[] = "[clika]\n"
                               "resize=stretch\nfill=114\ncolor=rgb\nalign=angle\n"
                               "columns=x1,y1,x2,y2,score,class\ncoordinates=pixels\n"
                               "threshold=0.25\niou=0.45\ntop=300\n";
/* Transformers' detectors ask which pixels are not padding. */
static const char default_inputs[] = "pixel_mask=1";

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
  gboolean open = is_open (clika_model_get_input (model, description->picture.slot));

  g_array_set_size (description->outputs, 0);
  for (guint slot = 0; slot < clika_model_get_n_outputs (model); slot++) {
    ClikaPort port = *clika_model_get_output (model, slot);

    port.type = clika_type_widen (port.type);
    open |= is_open (&port);
    g_array_append_val (description->outputs, port);
  }
  if (description->outputs->len == 0)
    return CLIKA_FAIL (error, INVALID_MODEL, "the model has no outputs");
  if (!open)
    return TRUE;

  g_autoptr (ClikaRequest) request = clika_picture_prepare (&description->picture, model, error);
  gboolean measured = request != NULL;

  /* Sizes that depend on data only show in a run. */
  for (guint slot = 0; measured && slot < description->outputs->len; slot++)
    if (!clika_request_get_output (request, slot)) {
      measured = clika_request_run (request, error);
      break;
    }
  if (measured)
    clika_description_take_outputs (description, model, request);
  return measured;
}

/* Settles the family, the picture and the outputs, which each depend on the others. The outputs are
 * left empty if the model does not run at a trial size. @possible gets the families that might
 * apply. */
static gboolean
settle_family (ClikaDescription *description, ClikaModel *model, GPtrArray *possible,
               GError **error)
{
  ClikaPicture *picture = &description->picture;
  const gboolean on_trial =
      !picture->has_size || !clika_description_get (description, CLIKA_KEY_CHANNELS) ||
      (picture->clip.n_frames && !clika_description_get (description, CLIKA_KEY_WINDOW));
  const ClikaFrameInput tried = picture->input;
  g_autoptr (GError) failure = NULL;

  if (measure_outputs (description, model, &failure) &&
      !clika_description_get (description, CLIKA_KEY_FAMILY))
    clika_description_recognise (description, possible);
  /* A size that does not suit the family explains a failure better than the node that met it. */
  if (!clika_picture_configure (picture, model, &description->settings, error) ||
      (failure && !clika_model_check_support (model, error)))
    return FALSE;
  if (failure && !on_trial) {
    g_propagate_prefixed_error (error, g_steal_pointer (&failure), "at size=%dx%d: ", tried.width,
                                tried.height);
    return FALSE;
  }
  if (failure)
    g_array_set_size (description->outputs, 0);
  else if (picture->input.width != tried.width || picture->input.height != tried.height)
    return measure_outputs (description, model, error);
  return TRUE;
}

static gboolean
gather_settings (ClikaDescription *description, const ClikaModel *model, GError **error)
{
  ClikaSettingStack *settings = &description->settings;

  if (!clika_setting_stack_parse (settings, CLIKA_SOURCE_DEFAULT, defaults, NULL, error) ||
      !clika_picture_examine (&description->picture, model, settings, error) ||
      !clika_setting_stack_read_metadata (settings, model, error) ||
      !clika_setting_stack_read_hub (settings, model, error))
    return FALSE;

  const ClikaSetting *family = clika_description_get (description, CLIKA_KEY_FAMILY);
  const ClikaSetting *task = clika_description_get (description, CLIKA_KEY_TASK);
  if (family)
    clika_description_take_family (description, family->choice);
  if (task && task->choice == CLIKA_TASK_POSE)
    clika_setting_stack_set (settings, CLIKA_SOURCE_DEFAULT, CLIKA_KEY_KEYPOINTS, "17x3", NULL);
  return clika_picture_configure (&description->picture, model, settings, error);
}

static gboolean
wire_inputs (ClikaDescription *description, const ClikaModel *model, GPtrArray *missing,
             GError **error)
{
  ClikaPicture *picture = &description->picture;

  picture->wiring = clika_description_wire (description, model, CLIKA_FED (picture->slot),
                                            default_inputs, missing, error);
  if (picture->wiring)
    description->details = g_atomic_rc_box_dup (sizeof (ClikaWiring *), &picture->wiring);
  return picture->wiring != NULL;
}

static void
clear_details (gpointer details)
{
  clika_wiring_unref (*(ClikaWiring **) details);
}

static gboolean
is_normalised_from (const ClikaDescription *description, ClikaSource lowest)
{
  for (ClikaKey key = CLIKA_KEY_NORMALIZE; key <= CLIKA_KEY_STD; key++)
    if (clika_description_get (description, key) &&
        clika_description_get (description, key)->source >= lowest)
      return TRUE;
  return FALSE;
}

static void
ask_about_picture (const ClikaDescription *description, GPtrArray *missing)
{
  const ClikaSetting *family = clika_description_get (description, CLIKA_KEY_FAMILY);
  const ClikaSetting *doubts = clika_description_get (description, CLIKA_KEY_NORMALIZATIONS);

  if (!clika_description_get (description, CLIKA_KEY_SIZE))
    clika_description_ask_for (missing, CLIKA_KEY_SIZE, "");
  if (description->picture.clip.n_frames && !clika_description_get (description, CLIKA_KEY_WINDOW))
    g_ptr_array_add (missing, g_strdup ("window (the frames in a clip)"));
  if (!clika_description_get (description, CLIKA_KEY_CHANNELS))
    clika_description_ask_for (missing, CLIKA_KEY_CHANNELS, "");
  if (family && doubts) {
    /* The family's own normalisation then holds only if the user has named it. */
    if (!is_normalised_from (description, family->source >= CLIKA_SOURCE_FILE ? CLIKA_SOURCE_FAMILY
                                                                              : CLIKA_SOURCE_MODEL))
      g_ptr_array_add (missing, g_strdup_printf ("normalize (%s)", doubts->text));
  } else if (!is_normalised_from (description, CLIKA_SOURCE_DEFAULT)) {
    clika_description_ask_for (missing, CLIKA_KEY_NORMALIZE, "; or mean and std");
    if (clika_description_get (description, CLIKA_KEY_COLOR)->source == CLIKA_SOURCE_DEFAULT)
      g_ptr_array_add (missing, g_strdup ("color (bgr, if not rgb)"));
    if (clika_description_get (description, CLIKA_KEY_RESIZE)->source == CLIKA_SOURCE_DEFAULT)
      g_ptr_array_add (missing,
                       g_strdup ("resize (letterbox, letterbox-corner or crop, if not stretch)"));
  }
}

/* Regions and tiles have no past of their own, and only what has a place can be put together. */
static gboolean
check_pieces (const ClikaDescription *description, GError **error)
{
  const ClikaSetting *regions = clika_description_get (description, CLIKA_KEY_REGIONS);
  const ClikaSetting *tiles = clika_description_get_tiles (description);
  const ClikaPicture *picture = &description->picture;

  if (regions && tiles)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "regions and tiles cannot be used together");
  if ((regions || tiles) && (picture->clip.n_frames || clika_wiring_has_state (picture->wiring)))
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "%s cannot be used with a model that has state or takes a clip",
                       regions ? "regions" : "tiles");
  if (tiles && !clika_description_gives_places (description))
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "tiles is for a model that gives objects or a map, and this one has task=%s",
                       clika_description_get (description, CLIKA_KEY_TASK)->text);
  if (tiles && tiles->width < 0 && (picture->sizing.width || picture->sizing.height))
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "tiles=native needs size=WIDTHxHEIGHT for the tiles");
  return TRUE;
}

static gboolean
describe_pictures (ClikaDescription *description, ClikaModel *model, GError **error)
{
  g_autoptr (GPtrArray) possible = g_ptr_array_new ();
  g_autoptr (GPtrArray) missing = g_ptr_array_new_with_free_func (g_free);

  if (!gather_settings (description, model, error) ||
      !wire_inputs (description, model, missing, error) ||
      (missing->len == 0 && !settle_family (description, model, possible, error)) ||
      !clika_description_find_task (description, model, possible, missing, error))
    return FALSE;
  ask_about_picture (description, missing);
  if (!clika_description_check_missing (missing, error))
    return FALSE;

  /* The task may have brought a size. */
  if (!description->picture.has_size &&
      (!clika_picture_configure (&description->picture, model, &description->settings, error) ||
       !measure_outputs (description, model, error)))
    return FALSE;
  return clika_description_configure_task (description, model, error) &&
         check_pieces (description, error);
}

const ClikaSetting *
clika_description_get_tiles (const ClikaDescription *description)
{
  const ClikaSetting *tiles = clika_description_get (description, CLIKA_KEY_TILES);

  return tiles && (tiles->width != 1 || tiles->height != 1) ? tiles : NULL;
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
    .clear_details = clear_details,
};
