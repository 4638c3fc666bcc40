/* From a frame of samples to its spectrum, and back. */
#pragma once

#include <glib.h>

/* In the order of the setting's choices. */
typedef enum {
  CLIKA_TAPER_HANN,
  CLIKA_TAPER_SQRT_HANN,
  CLIKA_TAPER_HAMMING,
  CLIKA_TAPER_POVEY,
  CLIKA_TAPER_VORBIS,
  CLIKA_TAPER_RECTANGULAR,
} ClikaTaper;

typedef struct {
  float real, imaginary;
} ClikaComplex;

/* The window function's @length weights. A periodic one is a symmetric one
 * of one more point, less its last. Free with free(). */
float *clika_taper_new (ClikaTaper taper, gsize length, gboolean periodic, GError **error);

/* A real transform of @size points, whose spectrum has @size / 2 + 1 bins. One thread at a time may
 * use it. */
typedef struct ClikaTransform ClikaTransform;

ClikaTransform *clika_transform_new (guint size, gboolean inverse, GError **error);
void clika_transform_free (ClikaTransform *transform);

void clika_transform_forward (ClikaTransform *transform, const float *samples,
                              ClikaComplex *spectrum);
/* Gives @size times the samples. */
void clika_transform_inverse (ClikaTransform *transform, const ClikaComplex *spectrum,
                              float *samples);
