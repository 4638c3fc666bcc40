#include "engine/sound/features.h"

#include <float.h>
#include <math.h>

#include "engine/core/error.h"
#include "engine/sound/mel.h"

#define PREEMPHASIS 0.97f
/* Whisper's constants, in bels. */
#define SILENCE (-10.0f)
#define DYNAMIC_RANGE 8.0f

struct ClikaFeatures {
  ClikaFeatureSpec spec;
  guint size; /* of the transform */
  ClikaTransform *transform;
  ClikaMelBank *bank;
  float *taper, *frame, *power;
  ClikaComplex *spectrum;
};

ClikaFeatureSpec
clika_feature_spec_default (ClikaFeatureKind kind, guint rate)
{
  const gboolean kaldi = kind == CLIKA_FEATURES_FBANK;

  return (ClikaFeatureSpec){
      .kind = kind,
      .rate = rate,
      .frame_length = MAX (rate / 40, 1),
      .frame_hop = MAX (rate / 100, 1),
      .taper = kaldi                         ? CLIKA_TAPER_POVEY
               : kind == CLIKA_FEATURES_STFT ? CLIKA_TAPER_SQRT_HANN
                                             : CLIKA_TAPER_HANN,
      .scale = kaldi ? 32768 : 1,
      .bins = 80,
      .low_frequency = kaldi ? 20 : 0,
      .high_frequency = (float) rate / 2,
  };
}

/* What a clip needs beyond a hop for each frame. */
static gint64
get_overhang (const ClikaFeatureSpec *spec)
{
  return spec->kind == CLIKA_FEATURES_LOG_MEL ? 0 : (gint64) spec->frame_length - spec->frame_hop;
}

gint64
clika_feature_spec_count_samples (const ClikaFeatureSpec *spec, gint64 n_frames)
{
  return n_frames * spec->frame_hop + get_overhang (spec);
}

gint64
clika_feature_spec_count_frames (const ClikaFeatureSpec *spec, gint64 n_samples)
{
  return MAX (n_samples - get_overhang (spec), 0) / spec->frame_hop;
}

ClikaFeatures *
clika_features_new (const ClikaFeatureSpec *spec, GError **error)
{
  const gboolean kaldi = spec->kind == CLIKA_FEATURES_FBANK;
  const gboolean mel = spec->kind != CLIKA_FEATURES_STFT;

  if (mel &&
      !(spec->low_frequency < spec->high_frequency && spec->high_frequency <= spec->rate / 2.0)) {
    (void) CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "mel bands cannot run from %.0f to %.0f Hz at a rate of %u",
                       spec->low_frequency, spec->high_frequency, spec->rate);
    return NULL;
  }

  g_autoptr (ClikaFeatures) features = g_new0 (ClikaFeatures, 1);
  features->spec = *spec;
  features->size = kaldi ? 1U << g_bit_storage (spec->frame_length - 1) : spec->frame_length;
  features->transform = clika_transform_new (features->size, FALSE, error);
  if (!features->transform)
    return NULL;
  features->taper = clika_taper_new (spec->taper, spec->frame_length, !kaldi, error);
  if (!features->taper)
    return NULL;
  features->frame = g_new0 (float, features->size);
  features->power = g_new (float, features->size / 2 + 1);
  features->spectrum = g_new (ClikaComplex, features->size / 2 + 1);
  if (mel)
    features->bank = clika_mel_bank_new (spec, features->size);
  return g_steal_pointer (&features);
}

void
clika_features_free (ClikaFeatures *features)
{
  g_clear_pointer (&features->transform, clika_transform_free);
  g_clear_pointer (&features->bank, clika_mel_bank_free);
  free (features->taper);
  g_free (features->frame);
  g_free (features->power);
  g_free (features->spectrum);
  g_free (features);
}

typedef struct {
  const float *samples;
  gint64 n_samples;
  gint64 length; /* with the silence after them. Beyond that and before 0, the clip is mirrored. */
} Clip;

static void
cut_frame (ClikaFeatures *features, const Clip *clip, gint64 start)
{
  const gint64 length = features->spec.frame_length;
  const float scale = features->spec.scale;
  float *frame = features->frame;

  if (start >= 0 && start + length <= clip->n_samples) {
    for (gint64 i = 0; i < length; i++)
      frame[i] = clip->samples[start + i] * scale;
    return;
  }
  for (gint64 i = 0; i < length; i++) {
    const gint64 at = MIN (ABS (start + i), 2 * (clip->length - 1) - (start + i));

    frame[i] = at >= 0 && at < clip->n_samples ? clip->samples[at] * scale : 0;
  }
}

/* Removes the frame's mean and lifts its high frequencies. */
static void
emphasise (float *frame, guint length)
{
  float sum = 0;

  for (guint i = 0; i < length; i++)
    sum += frame[i];

  const float mean = sum / (float) length;
  float previous = frame[0] - mean;
  for (guint i = 0; i < length; i++) {
    const float sample = frame[i] - mean;

    frame[i] = sample - PREEMPHASIS * previous;
    previous = sample;
  }
}

static void
find_spectrum (ClikaFeatures *features, const Clip *clip, gint64 start, ClikaComplex *spectrum)
{
  const guint length = features->spec.frame_length;

  cut_frame (features, clip, start);
  if (features->spec.kind == CLIKA_FEATURES_FBANK)
    emphasise (features->frame, length);
  for (guint i = 0; i < length; i++)
    features->frame[i] *= features->taper[i];
  clika_transform_forward (features->transform, features->frame, spectrum);
}

static void
find_energies (ClikaFeatures *features, const Clip *clip, gsize n_frames, float *output)
{
  const ClikaFeatureSpec *spec = &features->spec;
  const gint64 first = spec->kind == CLIKA_FEATURES_LOG_MEL ? -(gint64) spec->frame_length / 2 : 0;
  const ClikaComplex *spectrum = features->spectrum;

  /* Whisper's clips are mostly padding, which is not worth a transform. */
  memset (output, 0, n_frames * spec->bins * sizeof *output);
  for (gsize frame = 0; frame < n_frames; frame++) {
    const gint64 start = first + (gint64) frame * spec->frame_hop;

    if (start >= clip->n_samples)
      break;
    find_spectrum (features, clip, start, features->spectrum);
    for (guint bin = 0; bin <= features->size / 2; bin++)
      features->power[bin] = spectrum[bin].real * spectrum[bin].real +
                             spectrum[bin].imaginary * spectrum[bin].imaginary;
    clika_mel_bank_apply (features->bank, features->power,
                          output + (spec->bins_first ? frame : frame * spec->bins),
                          spec->bins_first ? n_frames : 1);
  }
}

static void
compress_as_whisper (float *values, gsize count)
{
  float peak = SILENCE;

  for (gsize i = 0; i < count; i++) {
    values[i] = values[i] > 1e-10f ? logf (values[i]) * (float) (1 / G_LN10) : SILENCE;
    peak = MAX (peak, values[i]);
  }
  for (gsize i = 0; i < count; i++)
    values[i] = (MAX (values[i], peak - DYNAMIC_RANGE) + 4) / 4;
}

void
clika_features_compute (ClikaFeatures *features, const float *samples, gsize n_samples,
                        gsize n_frames, float *output)
{
  const ClikaFeatureSpec *spec = &features->spec;
  const gint64 length = clika_feature_spec_count_samples (spec, (gint64) n_frames);
  const Clip clip = {samples, MIN ((gint64) n_samples, length), length};

  if (spec->kind == CLIKA_FEATURES_STFT) {
    for (gsize frame = 0; frame < n_frames; frame++)
      find_spectrum (features, &clip, (gint64) frame * spec->frame_hop,
                     (ClikaComplex *) output + frame * (features->size / 2 + 1));
    return;
  }

  find_energies (features, &clip, n_frames, output);
  if (spec->kind == CLIKA_FEATURES_LOG_MEL)
    compress_as_whisper (output, n_frames * spec->bins);
  else
    for (gsize i = 0; i < n_frames * spec->bins; i++)
      output[i] = logf (MAX (output[i], FLT_EPSILON));
}
