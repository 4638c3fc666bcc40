/* Features of one channel of sound, as models are trained on them:
 *
 * - stft: the complex spectrum of each tapered frame.
 * - log-mel: Whisper's. Frames are centred on their hop; the bands are Slaney's; the logarithm is
 *   floored 80 dB under the loudest of the whole clip, and scaled to about -1..1.
 * - fbank: Kaldi's, with its defaults but for dither. */
#pragma once

#include "engine/sound/spectrum.h"

/* In the order of the setting's choices. */
typedef enum {
  CLIKA_FEATURES_PCM, /* the samples themselves, which need no extractor */
  CLIKA_FEATURES_STFT,
  CLIKA_FEATURES_LOG_MEL,
  CLIKA_FEATURES_FBANK,
} ClikaFeatureKind;

typedef struct {
  ClikaFeatureKind kind;
  guint rate;
  guint frame_length, frame_hop; /* in samples */
  ClikaTaper taper;
  float scale; /* what samples are multiplied by */

  /* For the mel features. */
  guint bins;
  float low_frequency, high_frequency;
  gboolean bins_first; /* [bins, frames], not [frames, bins] */
} ClikaFeatureSpec;

/* What the features' inventors use. */
ClikaFeatureSpec clika_feature_spec_default (ClikaFeatureKind kind, guint rate);
/* The samples that make @n_frames frames, and the whole frames in @n_samples samples. */
gint64 clika_feature_spec_count_samples (const ClikaFeatureSpec *spec, gint64 n_frames);
gint64 clika_feature_spec_count_frames (const ClikaFeatureSpec *spec, gint64 n_samples);

/* An extractor, which one thread at a time may use. */
typedef struct ClikaFeatures ClikaFeatures;

ClikaFeatures *clika_features_new (const ClikaFeatureSpec *spec, GError **error);
void clika_features_free (ClikaFeatures *features);

/* Writes @n_frames frames of @samples, which are followed by silence. A frame of stft is
 * frame_length / 2 + 1 pairs of a real and an imaginary part. */
void clika_features_compute (ClikaFeatures *features, const float *samples, gsize n_samples,
                             gsize n_frames, float *output);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaFeatures, clika_features_free)
