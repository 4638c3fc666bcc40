#include "engine/sound/spectrum.h"

#include <kiss_fftr.h>
#include <math.h>

#include "engine/core/error.h"
#include "engine/core/memory.h"

G_STATIC_ASSERT (sizeof (ClikaComplex) == sizeof (kiss_fft_cpx));

static double
weigh (ClikaTaper taper, double point, double period)
{
  const double hann = 0.5 - 0.5 * cos (2 * G_PI * point / period);

  switch (taper) {
  case CLIKA_TAPER_HANN:
    return hann;
  case CLIKA_TAPER_SQRT_HANN:
    return sqrt (hann);
  case CLIKA_TAPER_HAMMING:
    return 0.08 + 0.92 * hann;
  case CLIKA_TAPER_POVEY:
    return pow (hann, 0.85);
  case CLIKA_TAPER_VORBIS:
    return sin (G_PI / 2 * pow (sin (G_PI * (point + 0.5) / period), 2));
  default:
    return 1;
  }
}

float *
clika_taper_new (ClikaTaper taper, gsize length, gboolean periodic, GError **error)
{
  const double period = (double) (periodic || length == 1 ? length : length - 1);
  float *weights = clika_memory_allocate (length * sizeof *weights, error);

  for (gsize i = 0; weights && i < length; i++)
    weights[i] = (float) weigh (taper, (double) i, period);
  return weights;
}

ClikaTransform *
clika_transform_new (guint size, gboolean inverse, GError **error)
{
  if (size % 2 != 0) {
    (void) CLIKA_FAIL (error, UNSUPPORTED, "a spectrum's frame must have an even length, not %u",
                       size);
    return NULL;
  }

  kiss_fftr_cfg plan = kiss_fftr_alloc ((int) size, inverse, NULL, NULL);
  if (!plan)
    (void) CLIKA_FAIL (error, OUT_OF_MEMORY, "no memory for a transform of %u points", size);
  return (ClikaTransform *) plan;
}

void
clika_transform_free (ClikaTransform *transform)
{
  kiss_fftr_free (transform);
}

void
clika_transform_forward (ClikaTransform *transform, const float *samples, ClikaComplex *spectrum)
{
  kiss_fftr ((kiss_fftr_cfg) transform, samples, (kiss_fft_cpx *) spectrum);
}

void
clika_transform_inverse (ClikaTransform *transform, const ClikaComplex *spectrum, float *samples)
{
  kiss_fftri ((kiss_fftr_cfg) transform, (const kiss_fft_cpx *) spectrum, samples);
}
