#include "engine/sound/mel.h"

#include <math.h>

/* Slaney's scale is linear up to 1 kHz, which is 15 mels, and then has 27 mels to a factor 6.4. */
#define KNEE_HERTZ 1000.0
#define KNEE_MELS 15.0
#define LOG_STEP (log (6.4) / 27)

typedef struct {
  guint first_bin, n_bins;
} Band;

struct ClikaMelBank {
  guint n_bands;
  Band *bands;
  GArray *weights; /* of each band in turn */
};

static double
to_kaldi_mels (double hertz)
{
  return 1127 * log1p (hertz / 700);
}

static double
to_slaney_mels (double hertz)
{
  return hertz < KNEE_HERTZ ? hertz * KNEE_MELS / KNEE_HERTZ
                            : KNEE_MELS + log (hertz / KNEE_HERTZ) / LOG_STEP;
}

static double
from_slaney_mels (double mels)
{
  return mels < KNEE_MELS ? mels * KNEE_HERTZ / KNEE_MELS
                          : KNEE_HERTZ * exp ((mels - KNEE_MELS) * LOG_STEP);
}

/* Kaldi's triangles are straight in mels and have a height of one. Slaney's are straight in hertz
 * and have an area of one. */
static void
add_band (ClikaMelBank *bank, const ClikaFeatureSpec *spec, guint transform_size, guint index)
{
  const gboolean kaldi = spec->kind == CLIKA_FEATURES_FBANK;
  double (*const to_mels) (double) = kaldi ? to_kaldi_mels : to_slaney_mels;
  const double low = to_mels (spec->low_frequency), high = to_mels (spec->high_frequency);
  Band *band = &bank->bands[index];
  double corners[3];

  for (guint i = 0; i < 3; i++) {
    const double mels = low + (high - low) * (index + i) / (spec->bins + 1);
    corners[i] = kaldi ? mels : from_slaney_mels (mels);
  }
  for (guint bin = 0; bin <= transform_size / 2; bin++) {
    const double hertz = (double) bin * spec->rate / transform_size;
    const double x = kaldi ? to_mels (hertz) : hertz;
    const double height = fmin ((x - corners[0]) / (corners[1] - corners[0]),
                                (corners[2] - x) / (corners[2] - corners[1]));
    const float weight = (float) (kaldi ? height : height * 2 / (corners[2] - corners[0]));

    if (x >= corners[2])
      break;
    if (height <= 0)
      continue;
    if (band->n_bins++ == 0)
      band->first_bin = bin;
    g_array_append_val (bank->weights, weight);
  }
}

ClikaMelBank *
clika_mel_bank_new (const ClikaFeatureSpec *spec, guint transform_size)
{
  ClikaMelBank *bank = g_new (ClikaMelBank, 1);

  *bank = (ClikaMelBank){spec->bins, g_new0 (Band, spec->bins),
                         g_array_new (FALSE, FALSE, sizeof (float))};
  for (guint i = 0; i < spec->bins; i++)
    add_band (bank, spec, transform_size, i);
  return bank;
}

void
clika_mel_bank_free (ClikaMelBank *bank)
{
  g_array_unref (bank->weights);
  g_free (bank->bands);
  g_free (bank);
}

void
clika_mel_bank_apply (const ClikaMelBank *bank, const float *power, float *energies, gsize stride)
{
  const float *weight = (const float *) bank->weights->data;

  for (guint i = 0; i < bank->n_bands; i++) {
    const Band *band = &bank->bands[i];
    float sum = 0;

    for (guint bin = 0; bin < band->n_bins; bin++)
      sum += *weight++ * power[band->first_bin + bin];
    energies[i * stride] = sum;
  }
}
