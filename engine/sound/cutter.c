/* The hearing without a model: its results hold what a model would be given. */
#include "engine/core/error.h"
#include "engine/sound/feeder.h"
#include "engine/sound/hearing.h"

typedef struct {
  ClikaHearing hearing;
  ClikaWindows windows;
  ClikaFeeder *feeder;
  gint64 covered;
} Cutter;

static void
set_default (ClikaDescription *description, ClikaKey key, guint count)
{
  g_autofree char *text = g_strdup_printf ("%u", count);

  clika_setting_stack_set (&description->settings, CLIKA_SOURCE_DEFAULT, key, text, NULL);
}

/* A second at a time, or one spectrum. Returns the port that stands in where none is given. */
static ClikaPort
choose_defaults (ClikaDescription *description)
{
  const guint rate = clika_description_get (description, CLIKA_KEY_RATE)->count;
  const ClikaFeatureKind kind = clika_description_get (description, CLIKA_KEY_FEATURES)->choice;

  if (kind != CLIKA_FEATURES_STFT) {
    set_default (description, CLIKA_KEY_WINDOW,
                 kind == CLIKA_FEATURES_PCM
                     ? rate
                     : rate / clika_feature_spec_default (kind, rate).frame_hop);
    return (ClikaPort){.rank = -1};
  }

  const guint window = clika_description_get (description, CLIKA_KEY_WINDOW)->count;
  set_default (description, CLIKA_KEY_HOP, MAX (window / 2, 1));
  return (ClikaPort){.rank = 3, .shape = {1, window / 2 + 1, 2}};
}

ClikaDescription *
clika_cutter_describe (GHashTable *settings, guint rank, const gint64 *shape, GError **error)
{
  g_autoptr (ClikaDescription) description = clika_description_begin (settings, error);
  g_autoptr (GPtrArray) missing = g_ptr_array_new_with_free_func (g_free);

  if (!description || (rank >= CLIKA_MAX_RANK &&
                       !CLIKA_FAIL (error, LIMIT_EXCEEDED, "a window cannot have %u axes", rank)))
    return NULL;
  clika_setting_stack_parse (&description->settings, CLIKA_SOURCE_DEFAULT,
                             "[clika]\nrate=16000\nfeatures=pcm\nwindow=512\n", NULL, NULL);

  ClikaPort port = choose_defaults (description);
  if (rank > 0) {
    port = (ClikaPort){.rank = (int) rank + 1, .shape = {1}};
    memcpy (port.shape + 1, shape, rank * sizeof *shape);
  }
  port.name = "window";
  port.type = CLIKA_TYPE_FLOAT32;

  ClikaSoundSetup *setup = description->details = g_atomic_rc_box_new0 (ClikaSoundSetup);
  description->medium = CLIKA_MEDIUM_SOUND;
  setup->input.rate = (int) clika_description_get (description, CLIKA_KEY_RATE)->count;
  setup->length_slot = setup->mask_slot = -1;
  if (!clika_sound_configure_input (setup, description, &port, ".", missing, error) ||
      !clika_description_check_missing (missing, error))
    return NULL;
  setup->input.latency =
      clika_clock_get_time (&(ClikaClock){.rate = setup->input.rate}, setup->windowing.size);
  return g_steal_pointer (&description);
}

static gboolean
cut (Cutter *self, const ClikaPassage *passage, const ClikaWindow *window, GError **error)
{
  ClikaTensor *copy = clika_feeder_make_input (self->feeder, window, error)
                          ? clika_feeder_copy_input (self->feeder, error)
                          : NULL;

  if (!copy)
    return FALSE;
  self->covered = window->start + window->length;
  clika_results_add_tensor (clika_passage_add_results (passage,
                                                       window->start + self->windows.shape.context,
                                                       self->covered, CLIKA_RESULTS_TENSORS),
                            "window", copy);
  return TRUE;
}

static gboolean
push (ClikaHearing *hearing, const ClikaPassage *passage, const float *samples, gint64 n_frames,
      GError **error)
{
  Cutter *self = (Cutter *) hearing;
  gboolean well = TRUE;
  ClikaWindow window;

  clika_windows_push (&self->windows, samples, n_frames);
  while (well && clika_windows_take (&self->windows, &window))
    well = cut (self, passage, &window, error);
  return well;
}

static void
reset (ClikaHearing *hearing)
{
  clika_windows_reset (&((Cutter *) hearing)->windows);
  ((Cutter *) hearing)->covered = 0;
}

static gboolean
finish (ClikaHearing *hearing, const ClikaPassage *passage, GError **error)
{
  Cutter *self = (Cutter *) hearing;
  gboolean well = TRUE;
  ClikaWindow window;

  if (MAX (self->covered, self->windows.next) < self->windows.end) {
    clika_windows_take_padded (&self->windows, &window);
    well = cut (self, passage, &window, error);
  }
  reset (hearing);
  return well;
}

static void
free_cutter (ClikaHearing *hearing)
{
  Cutter *self = (Cutter *) hearing;

  g_clear_pointer (&self->feeder, clika_feeder_free);
  clika_windows_clear (&self->windows);
  g_free (self);
}

ClikaHearing *
clika_cutter_new (const ClikaDescription *description, GError **error)
{
  static const ClikaHearingClass klass = {
      .push = push, .finish = finish, .reset = reset, .free = free_cutter};
  const ClikaSoundSetup *setup = clika_description_get_setup (description);
  Cutter *self = g_new0 (Cutter, 1);

  self->hearing.klass = &klass;
  if (clika_windows_init (&self->windows, &setup->windowing, error) &&
      (self->feeder = clika_feeder_new (setup, NULL, error)))
    return &self->hearing;
  free_cutter (&self->hearing);
  return NULL;
}
