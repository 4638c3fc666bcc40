#include "engine/sound/feeder.h"

#include <math.h>

#include "engine/core/element.h"
#include "engine/core/memory.h"
#include "engine/core/tensor.h"
#include "engine/model/request.h"

struct ClikaFeeder {
  const ClikaSoundSetup *setup;
  ClikaModel *model;
  ClikaFeatures *features;
  /* Each has room for a window, or is NULL if it is not needed. */
  ClikaComplex *spectra;
  float *plain, *arranged;

  gint64 n_frames; /* that the tensors are for */
  gint64 n_heard;  /* of those, without padding */
  ClikaTensor *input, *length, *mask;
};

static gboolean
make_room (gpointer pointer, gboolean needed, gsize size, GError **error)
{
  return !needed || (*(gpointer *) pointer = clika_memory_allocate (size, error)) != NULL;
}

ClikaFeeder *
clika_feeder_new (const ClikaSoundSetup *setup, ClikaModel *model, GError **error)
{
  const ClikaArrangement *arrangement = &setup->arrangement;
  const gsize n_values = setup->n_frames * arrangement->sizes[CLIKA_AXIS_VALUES];
  const gsize size = n_values * arrangement->sizes[CLIKA_AXIS_PARTS] * sizeof (float);
  const gboolean pcm = setup->spec.kind == CLIKA_FEATURES_PCM;
  const gboolean as_it_is = pcm && setup->spec.scale == 1 && setup->cmvn.kind == CLIKA_CMVN_NONE;
  g_autoptr (ClikaFeeder) feeder = g_new0 (ClikaFeeder, 1);

  feeder->setup = setup;
  feeder->model = model;
  if ((!pcm && !(feeder->features = clika_features_new (&setup->spec, error))) ||
      !make_room (&feeder->spectra, setup->spec.kind == CLIKA_FEATURES_STFT,
                  n_values * sizeof (ClikaComplex), error) ||
      !make_room (&feeder->plain, !as_it_is, size, error) ||
      !make_room (&feeder->arranged, !clika_arrangement_is_plain (arrangement), size, error))
    return NULL;
  return g_steal_pointer (&feeder);
}

static void
drop_tensors (ClikaFeeder *feeder)
{
  g_clear_pointer (&feeder->input, clika_tensor_unref);
  g_clear_pointer (&feeder->length, clika_tensor_unref);
  g_clear_pointer (&feeder->mask, clika_tensor_unref);
  feeder->n_frames = 0;
}

void
clika_feeder_free (ClikaFeeder *feeder)
{
  drop_tensors (feeder);
  g_clear_pointer (&feeder->features, clika_features_free);
  free (feeder->spectra);
  free (feeder->plain);
  free (feeder->arranged);
  g_free (feeder);
}

/* Sound spans a far wider range than 16 bits hold, until a logarithm has been taken; and a state
 * would gather the rounding of every run. */
ClikaRequest *
clika_feeder_make_request (const ClikaFeeder *feeder)
{
  const ClikaSoundSetup *setup = feeder->setup;
  ClikaRequest *request = clika_request_new (feeder->model);

  if (setup->has_state || setup->spec.kind == CLIKA_FEATURES_PCM ||
      setup->spec.kind == CLIKA_FEATURES_STFT)
    clika_request_keep_exact (request);
  clika_wiring_feed (setup->wiring, request);
  return request;
}

/* A length is [1] or a scalar, and a mask is [1, frames]. */
static gboolean
make_side_tensor (const ClikaFeeder *feeder, int slot, gint64 count, ClikaTensor **tensor,
                  GError **error)
{
  if (slot < 0)
    return TRUE;

  const ClikaPort *port = clika_model_get_input (feeder->model, slot);
  *tensor = clika_tensor_new (port->type, port->rank, (gint64[]){1, count}, error);
  return *tensor != NULL;
}

static gboolean
make_tensors (ClikaFeeder *feeder, gint64 n_frames, GError **error)
{
  const ClikaSoundSetup *setup = feeder->setup;
  gint64 shape[CLIKA_MAX_RANK];

  drop_tensors (feeder);
  clika_arrangement_get_shape (&setup->arrangement, n_frames, shape);
  feeder->input = clika_tensor_wrap (CLIKA_TYPE_FLOAT32, setup->arrangement.rank, shape, NULL, NULL,
                                     NULL, error);
  if (!feeder->input || !make_side_tensor (feeder, setup->length_slot, 1, &feeder->length, error) ||
      !make_side_tensor (feeder, setup->mask_slot, n_frames, &feeder->mask, error))
    return FALSE;
  feeder->n_frames = n_frames;
  return TRUE;
}

static void
compute_plain (ClikaFeeder *feeder, const ClikaWindow *window)
{
  const ClikaSoundSetup *setup = feeder->setup;
  const gint64 count = feeder->n_frames * setup->arrangement.sizes[CLIKA_AXIS_VALUES];
  float *plain = feeder->plain;

  if (!feeder->features) {
    for (gint64 i = 0; i < count; i++)
      plain[i] = window->samples[i] * setup->spec.scale;
    return;
  }
  clika_features_compute (feeder->features, window->samples, window->length, feeder->n_frames,
                          feeder->spectra ? (float *) feeder->spectra : plain);
  if (feeder->spectra && setup->arrangement.sizes[CLIKA_AXIS_PARTS] > 1)
    memcpy (plain, feeder->spectra, count * sizeof *feeder->spectra);
  else if (feeder->spectra)
    for (gint64 i = 0; i < count; i++)
      plain[i] = hypotf (feeder->spectra[i].real, feeder->spectra[i].imaginary);
}

static void
set_whole (ClikaTensor *tensor, gint64 index, gint64 value)
{
  clika_element_set_int (clika_tensor_get_element_type (tensor), clika_tensor_get_data (tensor),
                         index, value);
}

static void
mark_padding (const ClikaFeeder *feeder, ClikaRequest *request)
{
  if (feeder->length) {
    set_whole (feeder->length, 0, feeder->n_heard);
    clika_request_set_input (request, feeder->setup->length_slot, feeder->length, NULL);
  }
  if (feeder->mask) {
    for (gint64 i = 0; i < feeder->n_frames; i++)
      set_whole (feeder->mask, i, i < feeder->n_heard);
    clika_request_set_input (request, feeder->setup->mask_slot, feeder->mask, NULL);
  }
}

ClikaTensor *
clika_feeder_make_input (ClikaFeeder *feeder, const ClikaWindow *window, GError **error)
{
  const ClikaSoundSetup *setup = feeder->setup;
  const float *values = window->samples;

  feeder->n_heard = MAX (clika_feature_spec_count_frames (&setup->spec, window->length), 1);
  const gint64 n_frames = MAX (feeder->n_heard, setup->least_frames);
  if (n_frames != feeder->n_frames && !make_tensors (feeder, n_frames, error))
    return NULL;
  if (feeder->plain) {
    compute_plain (feeder, window);
    clika_cmvn_apply (&setup->cmvn, feeder->plain, n_frames, feeder->n_heard);
    values = feeder->plain;
  }
  if (feeder->arranged) {
    clika_arrangement_scatter (&setup->arrangement, n_frames, values, feeder->arranged);
    values = feeder->arranged;
  }
  clika_tensor_move (feeder->input, (gpointer) values);
  return feeder->input;
}

gint64
clika_feeder_feed (ClikaFeeder *feeder, const ClikaWindow *window, ClikaRequest *request,
                   GError **error)
{
  if (!clika_feeder_make_input (feeder, window, error))
    return 0;
  clika_request_set_input (request, feeder->setup->slot, feeder->input, NULL);
  mark_padding (feeder, request);
  return feeder->n_frames;
}

ClikaTensor *
clika_feeder_copy_input (const ClikaFeeder *feeder, GError **error)
{
  const ClikaTensor *input = feeder->input;
  ClikaTensor *copy = clika_tensor_new (CLIKA_TYPE_FLOAT32, clika_tensor_get_rank (input),
                                        clika_tensor_get_shape (input), error);

  if (copy)
    memcpy (clika_tensor_get_data (copy), clika_tensor_get_data (input),
            clika_tensor_get_size (input));
  return copy;
}

const ClikaComplex *
clika_feeder_get_spectra (const ClikaFeeder *feeder)
{
  return feeder->spectra;
}
