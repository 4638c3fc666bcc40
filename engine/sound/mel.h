/* Banks of triangular filters over a power spectrum. */
#pragma once

#include "engine/sound/features.h"

typedef struct ClikaMelBank ClikaMelBank;

/* Slaney's for log-mel and Kaldi's for fbank, over the spectrum of @transform_size points. */
ClikaMelBank *clika_mel_bank_new (const ClikaFeatureSpec *spec, guint transform_size);
void clika_mel_bank_free (ClikaMelBank *bank);

/* Writes each band's energy, @stride apart. */
void clika_mel_bank_apply (const ClikaMelBank *bank, const float *power, float *energies,
                           gsize stride);
