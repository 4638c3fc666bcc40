/* Reading sound out of a model: samples, spectra, or a mask for the spectra that went in. Frames
 * are overlapped and added, and the result lines up with the input, sample for sample. */
#include <math.h>

#include "engine/core/error.h"
#include "engine/core/memory.h"
#include "engine/sound/reader.h"

typedef struct {
  ClikaReader reader;
  gint64 length, hop; /* of a frame that is added */
  gint64 n_frames;    /* in a run */
  float *taper;
  float *gains; /* for each place in a hop: what undoes the tapers, the transform and the scale */
  float *sum;   /* a frame's length of what has been added so far */

  /* For spectra. */
  ClikaTransform *inverse;
  ClikaComplex *masked;
  float *frame;
} Enhancement;

static gsize
count_bytes (const Enhancement *self, gint64 length)
{
  return length * self->reader.setup->input.channels * sizeof (float);
}

static void
reset (ClikaReader *reader)
{
  Enhancement *self = (Enhancement *) reader;

  memset (self->sum, 0, count_bytes (self, self->length));
}

static void
find_gains (Enhancement *self)
{
  const double scale = self->reader.setup->spec.scale * (double) (self->inverse ? self->length : 1);

  for (gint64 place = 0; place < self->hop; place++) {
    double weight = 0;

    /* A spectrum's frame was tapered on its way in as well. */
    for (gint64 i = place; i < self->length; i += self->hop)
      weight += self->inverse ? self->taper[i] * self->taper[i] : self->taper[i];
    self->gains[place] = weight > 0 ? (float) (1 / (weight * scale)) : 0;
  }
}

static gboolean
open_reader (ClikaReader *reader, G_GNUC_UNUSED const ClikaDescription *description, GError **error)
{
  Enhancement *self = (Enhancement *) reader;
  const ClikaSoundSetup *setup = reader->setup;
  const gboolean spectra = setup->spec.kind == CLIKA_FEATURES_STFT;

  self->length = spectra ? setup->spec.frame_length : setup->output.sizes[CLIKA_AXIS_FRAMES];
  self->hop = spectra ? setup->spec.frame_hop : setup->windowing.hop;
  self->n_frames = spectra ? setup->n_frames : 1;
  if (spectra) {
    self->masked = g_new (ClikaComplex, self->length / 2 + 1);
    self->frame = g_new (float, self->length);
    if (!(self->inverse = clika_transform_new (self->length, TRUE, error)))
      return FALSE;
  }

  const ClikaTaper taper = spectra                    ? setup->spec.taper
                           : self->hop < self->length ? CLIKA_TAPER_HANN
                                                      : CLIKA_TAPER_RECTANGULAR;
  if (!(self->taper = clika_taper_new (taper, self->length, TRUE, error)) ||
      !(self->gains = clika_memory_allocate (self->hop * sizeof (float), error)) ||
      !(self->sum = clika_memory_allocate (count_bytes (self, self->length), error)))
    return FALSE;
  find_gains (self);
  reset (reader);
  return TRUE;
}

static void
close_reader (ClikaReader *reader)
{
  Enhancement *self = (Enhancement *) reader;

  g_clear_pointer (&self->inverse, clika_transform_free);
  g_free (self->masked);
  g_free (self->frame);
  free (self->taper);
  free (self->gains);
  free (self->sum);
}

static const float *
get_frame (Enhancement *self, const ClikaWindowRun *run, gint64 index)
{
  const gint64 n_bins = self->length / 2 + 1;
  const ClikaComplex *spectrum = self->masked;

  if (!self->inverse)
    return run->values;
  if (self->reader.setup->output.sizes[CLIKA_AXIS_PARTS] > 1) {
    spectrum = (const ClikaComplex *) run->values + index * n_bins;
  } else {
    const ClikaComplex *noisy = clika_feeder_get_spectra (run->feeder) + index * n_bins;
    const float *mask = run->values + index * n_bins;

    for (gint64 bin = 0; bin < n_bins; bin++)
      self->masked[bin] =
          (ClikaComplex){noisy[bin].real * mask[bin], noisy[bin].imaginary * mask[bin]};
  }
  clika_transform_inverse (self->inverse, spectrum, self->frame);
  return self->frame;
}

/* Adds @frame, and writes the hop that is then complete. Returns whether all of it is finite. */
static gboolean
add_frame (Enhancement *self, const float *frame, float *output)
{
  const gint64 channels = self->reader.setup->input.channels, overlap = self->length - self->hop;
  gboolean finite = TRUE;

  for (gint64 channel = 0; channel < channels; channel++) {
    for (gint64 i = 0; i < self->length; i++)
      self->sum[i * channels + channel] += frame[i * channels + channel] * self->taper[i];
    for (gint64 i = 0; i < self->hop; i++) {
      const float sample = self->sum[i * channels + channel] * self->gains[i];

      output[i * channels + channel] = isfinite (sample) ? sample : 0;
      finite &= isfinite (sample) != 0;
    }
  }
  memmove (self->sum, self->sum + self->hop * channels, count_bytes (self, overlap));
  memset (self->sum + overlap * channels, 0, count_bytes (self, self->hop));
  return finite;
}

static gboolean
read_sound (ClikaReader *reader, const ClikaWindowRun *run, GError **error)
{
  Enhancement *self = (Enhancement *) reader;
  const ClikaSoundSetup *setup = reader->setup;
  const gint64 channels = setup->input.channels, count = self->n_frames * self->hop;
  /* A model that gives one hop of samples gives the newest. */
  const gint64 skipped = self->inverse ? 0 : setup->windowing.size - self->length;
  const gint64 first = run->window->start + skipped - setup->delay;
  const gint64 start = MAX (first, 0), end = CLAMP (first + count, start, run->end);
  /* The first windows may make nothing but the sound from before the stream. */
  g_autoptr (ClikaResults) results =
      end > start ? clika_results_ref (clika_passage_add_results (run->passage, start, end, 0))
                  : clika_results_new (0, 0, 0);
  float *samples = clika_results_allocate (results, count_bytes (self, count));

  if (!samples)
    return CLIKA_FAIL (error, OUT_OF_MEMORY, "no memory for the model's sound");
  for (gint64 i = 0; i < self->n_frames; i++)
    if (!add_frame (self, get_frame (self, run, i), samples + i * self->hop * channels))
      clika_results_add_flags (results, CLIKA_RESULTS_NON_FINITE);
  if (end > start)
    clika_results_set_sound (results,
                             &(ClikaSound){samples + (start - first) * channels, end - start,
                                           setup->input.rate, (int) channels});
  reader->covered = end;
  return TRUE;
}

const ClikaReaderClass clika_enhancement_reader = {
    .size = sizeof (Enhancement),
    .open = open_reader,
    .close = close_reader,
    .read = read_sound,
    .reset = reset,
};
