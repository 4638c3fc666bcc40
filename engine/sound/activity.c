#include "engine/sound/activity.h"

#include <math.h>

#define FRAMES_A_SECOND 50
/* A level is that of the frames this far on either side, over which noise varies by about 1 dB. */
#define LEVEL_REACH 2
/* A sound is active where some band has this many times the energy that it has, within
 * CONTRAST_REACH frames, both before and after. */
#define MIN_CONTRAST 4
#define CONTRAST_REACH FRAMES_A_SECOND
/* A shorter clip may be one syllable, so it is taken to have silence around it. */
#define SHORT_CLIP_FRAMES (2 * FRAMES_A_SECOND)
/* Below the rounding of 16-bit samples. */
#define LEAST_ENERGY 1e-10F
#define PAUSE_REACH 8

#define N_BANDS 4
typedef float Bands __attribute__ ((vector_size (N_BANDS * sizeof (float)), aligned (4)));

typedef struct {
  Bands energy, level;
  gboolean is_active;
} Frame;

struct ClikaActivity {
  gint64 frame_size;
  Bands gain, first_feedback, second_feedback; /* of a band-pass biquad for each */
  GArray *frames;
};

ClikaActivity *
clika_activity_new (int rate)
{
  static const double centres[N_BANDS] = {350, 750, 1500, 3000};
  ClikaActivity *self = g_new (ClikaActivity, 1);

  self->frame_size = rate / FRAMES_A_SECOND;
  self->frames = g_array_new (FALSE, FALSE, sizeof (Frame));
  for (int band = 0; band < N_BANDS; band++) {
    double angle = 2 * G_PI * centres[band] / rate, width = sin (angle) / 2;

    self->gain[band] = (float) (width / (1 + width));
    self->first_feedback[band] = (float) (2 * cos (angle) / (1 + width));
    self->second_feedback[band] = (float) ((width - 1) / (1 + width));
  }
  return self;
}

void
clika_activity_free (ClikaActivity *self)
{
  g_array_unref (self->frames);
  g_free (self);
}

static Frame *
get_frame (const ClikaActivity *self, gint64 index)
{
  return &g_array_index (self->frames, Frame, CLAMP (index, 0, (gint64) self->frames->len - 1));
}

static void
filter (ClikaActivity *self, const float *samples)
{
  /* A trace of an offset keeps the filters' tails from becoming subnormal, and slow. */
  const float offset = 1e-15F;
  Bands last = {0}, before_last = {0};

  for (gint64 frame = 0, i = 0; frame < self->frames->len; frame++) {
    Bands squares = {0};

    for (; i < (frame + 1) * self->frame_size; i++) {
      float change = samples[i] - samples[MAX (i - 2, 0)] + offset;
      Bands next =
          self->gain * change + self->second_feedback * before_last + self->first_feedback * last;

      before_last = last;
      last = next;
      squares += next * next;
    }
    get_frame (self, frame)->energy = squares / (float) self->frame_size;
  }
}

static Bands
average_around (const ClikaActivity *self, gint64 frame, int reach)
{
  Bands sum = {0};

  for (gint64 i = frame - reach; i <= frame + reach; i++)
    sum += get_frame (self, i)->energy;
  return sum / (float) (2 * reach + 1) + LEAST_ENERGY;
}

static gboolean
falls_towards (const ClikaActivity *self, gint64 frame, int band, int direction)
{
  float low = get_frame (self, frame)->level[band] / MIN_CONTRAST;

  for (gint64 step = 1; step <= CONTRAST_REACH; step++)
    if (get_frame (self, frame + step * direction)->level[band] < low)
      return TRUE;
  return self->frames->len < SHORT_CLIP_FRAMES && LEAST_ENERGY < low;
}

void
clika_activity_measure (ClikaActivity *self, const float *samples, gint64 n_samples)
{
  g_array_set_size (self->frames, n_samples / self->frame_size);
  filter (self, samples);
  for (gint64 i = 0; i < self->frames->len; i++)
    get_frame (self, i)->level = average_around (self, i, LEVEL_REACH);
  for (gint64 i = 0; i < self->frames->len; i++) {
    Frame *frame = get_frame (self, i);

    frame->is_active = FALSE;
    for (int band = 0; band < N_BANDS && !frame->is_active; band++)
      frame->is_active = falls_towards (self, i, band, -1) && falls_towards (self, i, band, 1);
  }
}

gboolean
clika_activity_find (const ClikaActivity *self, gint64 start, gint64 end, gint64 *first,
                     gint64 *last)
{
  gint64 low = MAX (start, 0) / self->frame_size,
         high = MIN (end / self->frame_size, self->frames->len);

  while (low < high && !get_frame (self, low)->is_active)
    low++;
  while (low < high && !get_frame (self, high - 1)->is_active)
    high--;
  *first = MAX (low * self->frame_size, start);
  *last = high * self->frame_size;
  return low < high;
}

gint64
clika_activity_find_pause (const ClikaActivity *self, gint64 start, gint64 end)
{
  gint64 best = start;
  float least = INFINITY;

  for (gint64 place = start; place <= end && self->frames->len > 0; place += self->frame_size) {
    /* The wide average finds the longest pause, and the narrow one its middle. */
    gint64 frame = place / self->frame_size;
    Bands energies =
        average_around (self, frame, PAUSE_REACH) + average_around (self, frame, LEVEL_REACH);
    float energy = energies[0] + energies[1] + energies[2] + energies[3];

    if (energy <= least) {
      least = energy;
      best = place;
    }
  }
  return best;
}
