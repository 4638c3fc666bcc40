/* Describing the output of a model of sound, from what it gives for a window of silence. */
#include "engine/core/error.h"
#include "engine/describe/ports.h"
#include "engine/model/request.h"
#include "engine/sound/clock.h"
#include "engine/sound/feeder.h"

#define SPEECH_AND_REST 2

/* A request that has been fed a window of silence, and owns all its inputs. */
static ClikaRequest *
feed_silence (const ClikaSoundSetup *setup, ClikaModel *model, GError **error)
{
  g_autoptr (ClikaFeeder) feeder = clika_feeder_new (setup, model, error);
  g_auto (ClikaWindows) windows = {0};
  ClikaWindow window;

  if (!feeder || !clika_windows_init (&windows, &setup->windowing, error))
    return NULL;
  clika_windows_take_padded (&windows, &window);
  window.length = setup->windowing.size;

  g_autoptr (ClikaRequest) request = clika_feeder_make_request (feeder);
  g_autoptr (ClikaTensor) input = clika_feeder_feed (feeder, &window, request, error)
                                      ? clika_feeder_copy_input (feeder, error)
                                      : NULL;
  return input && clika_request_set_input (request, setup->slot, input, error)
             ? g_steal_pointer (&request)
             : NULL;
}

GPtrArray *
clika_description_make_sound_inputs (const ClikaDescription *description, ClikaModel *model)
{
  if (!description || !model)
    return NULL;

  const gboolean has_windows =
      description->medium == CLIKA_MEDIUM_SOUND && description->task != CLIKA_TASK_TRANSCRIBE;
  g_autoptr (ClikaRequest) request =
      has_windows ? feed_silence (clika_description_get_setup (description), model, NULL) : NULL;
  GPtrArray *inputs =
      request ? g_ptr_array_new_with_free_func ((GDestroyNotify) clika_tensor_unref) : NULL;

  for (guint slot = 0; inputs && slot < clika_model_get_n_inputs (model); slot++)
    g_ptr_array_add (inputs, clika_tensor_ref (request->inputs[slot]));
  return inputs;
}

static gboolean
refuse (const ClikaDescription *description, const char *wanted, GError **error)
{
  g_autofree char *outputs =
      clika_text_list_ports ((ClikaPort *) description->outputs->data, description->outputs->len);

  return CLIKA_FAIL (error, SHAPE_MISMATCH,
                     "task=%s reads %s, but the model gives %s; set another task, or outputs",
                     clika_description_get (description, CLIKA_KEY_TASK)->text, wanted, outputs);
}

/* The one that is named; or else the first of floats that is not state, unless a later one says by
 * its name that it is the embedding asked for. */
static const ClikaPort *
choose_output (ClikaSoundSetup *setup, const ClikaDescription *description)
{
  const ClikaSetting *named = clika_description_get (description, CLIKA_KEY_OUTPUTS);
  const ClikaPort *chosen = NULL;

  for (guint slot = 0; slot < description->outputs->len; slot++) {
    const ClikaPort *port = clika_description_get_output (description, slot);
    const gboolean preferred = description->task == CLIKA_TASK_EMBED && strstr (port->name, "emb");

    if (port->type == CLIKA_TYPE_FLOAT32 && !port->is_sequence && !port->is_optional &&
        (named ? g_str_equal (named->text, port->name)
               : !clika_wiring_carries (setup->wiring, slot) && (!chosen || preferred))) {
      chosen = port;
      setup->output_slot = slot;
    }
  }
  return chosen;
}

static gboolean
fit_sound (ClikaSoundSetup *setup, const ClikaPort *port)
{
  ClikaArrangement *output = &setup->output;
  const gint64 *n_rows = &output->sizes[CLIKA_AXIS_FRAMES];

  if (setup->spec.kind == CLIKA_FEATURES_STFT)
    return (clika_arrangement_find (output, port, setup->spec.bins, 2, FALSE) ||
            clika_arrangement_find (output, port, setup->spec.bins, 1, FALSE)) &&
           *n_rows == setup->n_frames;
  return setup->spec.kind == CLIKA_FEATURES_PCM &&
         clika_arrangement_find (output, port, setup->spec.bins, 1, FALSE) &&
         (*n_rows == setup->windowing.size || *n_rows == setup->windowing.hop);
}

/* A row of values, or one for each frame. The values come last, unless the labels' count says
 * otherwise; and an axis of 1 after a long one is a single class. */
static gboolean
fit_rows (ClikaSoundSetup *setup, const ClikaDescription *description, const ClikaPort *port)
{
  const gboolean vad = description->task == CLIKA_TASK_VAD;
  const gint64 n_labels = clika_description_count_labels (description);
  gint64 sizes[CLIKA_MAX_RANK], n_values = 1;
  guint n_long = 0;

  for (int axis = 0; axis < port->rank; axis++)
    if (port->shape[axis] != 1)
      sizes[n_long++] = port->shape[axis];
  if (n_long == 2) {
    n_values = sizes[0] == n_labels && sizes[1] != n_labels ? sizes[0] : sizes[1];
  } else if (n_long == 1) {
    const gboolean one_class = vad || (description->task == CLIKA_TASK_SOUND &&
                                       (n_labels == 1 || (port->rank == 3 && port->shape[2] == 1)));

    n_values = one_class && sizes[0] > SPEECH_AND_REST && sizes[0] != n_labels ? 1 : sizes[0];
  }
  return n_values >= 1 && n_values <= CLIKA_MAX_CLASSES &&
         clika_arrangement_find (&setup->output, port, n_values, 1, TRUE);
}

static void
configure_scores (ClikaSoundSetup *setup, ClikaDescription *description, const ClikaModel *model,
                  const ClikaTensor *trial)
{
  const gint64 n_values = setup->output.sizes[CLIKA_AXIS_VALUES];

  ClikaDecoder *decoder = &description->decoder;

  if (description->task == CLIKA_TASK_VAD && n_values == SPEECH_AND_REST &&
      clika_description_count_labels (description) != SPEECH_AND_REST)
    setup->first_class = 1;
  decoder->n_classes = n_values - setup->first_class;
  if (description->task == CLIKA_TASK_VAD && decoder->n_classes == 1)
    clika_setting_stack_set (&description->settings, CLIKA_SOURCE_DEFAULT, CLIKA_KEY_LABELS,
                             "speech", NULL);

  gboolean probabilities;
  if (!clika_scores_show_kind (model, setup->output_slot, &probabilities))
    probabilities = clika_scores_are_probabilities (trial, 0);
  if (!clika_description_get (description, CLIKA_KEY_SCORES))
    clika_description_reveal (description, CLIKA_KEY_SCORES,
                              probabilities ? "probabilities" : "logits");
  decoder->scores = clika_description_get (description, CLIKA_KEY_SCORES)->choice;
}

static void
configure_latency (ClikaSoundSetup *setup, const ClikaDescription *description)
{
  const ClikaSetting *delay = clika_description_get (description, CLIKA_KEY_DELAY);

  setup->delay = delay ? delay->count : 0;
  setup->input.latency = clika_clock_get_time (&(ClikaClock){.rate = setup->input.rate},
                                               setup->windowing.size + setup->delay);
}

gboolean
clika_sound_configure_output (ClikaSoundSetup *setup, ClikaDescription *description,
                              ClikaModel *model, GError **error)
{
  g_autoptr (ClikaRequest) trial = feed_silence (setup, model, error);

  if (!trial)
    return FALSE;
  if (!clika_request_run (trial, error)) {
    g_prefix_error (error,
                    "with a window of %" G_GINT64_FORMAT " samples: ", setup->windowing.size);
    return FALSE;
  }
  clika_description_take_outputs (description, model, trial);
  if (description->task == CLIKA_TASK_RAW)
    return TRUE;

  const ClikaPort *port = choose_output (setup, description);
  if (description->task == CLIKA_TASK_ENHANCE) {
    configure_latency (setup, description);
    return (port && fit_sound (setup, port)) ||
           refuse (description,
                   "a window or a hop of samples from a model that takes pcm, or spectra or their "
                   "mask from one that takes stft",
                   error);
  }
  if (!port || !fit_rows (setup, description, port))
    return refuse (description, "floats as [batch,values] or [batch,frames,values]", error);
  if (description->task != CLIKA_TASK_EMBED)
    configure_scores (setup, description, model,
                      clika_request_get_output (trial, setup->output_slot));
  return TRUE;
}
