/* Describing the input of a model of sound: its features, their arrangement and the windows. */
#include "engine/core/error.h"
#include "engine/sound/setup.h"

#define USUAL_BINS 80
#define MOST_LIKELY_BINS 256
#define STEREO 2
/* With regions, a model of open length hears each segment whole, up to this. */
#define SEGMENT_SECONDS 30
/* And one of open length that takes spectra and has no state hears this much at a time. */
#define SPECTRA_SECONDS 4
/* A last window is padded to at least this, which the usual stacks of strides still cover. */
#define LEAST_SECONDS 0.5

/* A family's lengths are for its own rate, and last as long at another. */
static gint64
get_samples (const ClikaDescription *description, ClikaKey key, gint64 fallback)
{
  const ClikaSetting *setting = clika_description_get (description, key);
  const ClikaSetting *family_rate =
      clika_setting_stack_get_from (&description->settings, CLIKA_SOURCE_FAMILY, CLIKA_KEY_RATE);

  if (!setting)
    return fallback;
  if (setting->source != CLIKA_SOURCE_FAMILY || !family_rate)
    return setting->count;
  return MAX ((gint64) setting->count * clika_description_get (description, CLIKA_KEY_RATE)->count /
                  family_rate->count,
              1);
}

static gint64
get_count (const ClikaDescription *description, ClikaKey key, gint64 fallback)
{
  const ClikaSetting *setting = clika_description_get (description, key);

  return setting ? setting->count : fallback;
}

static gint64
count_channels (const ClikaPort *port)
{
  guint n_pairs = 0, n_others = 0;

  for (int axis = port->rank > 2; axis < port->rank; axis++) {
    n_pairs += port->shape[axis] == STEREO;
    n_others += port->shape[axis] > STEREO || port->shape[axis] < 0;
  }
  return n_pairs == 1 && n_others > 0 ? STEREO : 1;
}

/* One axis beside the batch and the channels can only be samples. */
static gboolean
takes_samples (const ClikaPort *port)
{
  guint n_long = 0;

  for (int axis = port->rank > 1; axis < port->rank; axis++)
    n_long += port->shape[axis] > STEREO || port->shape[axis] < 0;
  return port->rank <= 3 && n_long <= 1 &&
         (port->rank < 3 || port->shape[2] < 0 ||
          MAX (port->shape[1], port->shape[2]) > MOST_LIKELY_BINS || port->shape[1] < 0);
}

/* The mel bands or, for spectra, the odd number of bins that the shape shows; or 0. */
static gint64
find_bins (const ClikaPort *port, ClikaFeatureKind kind)
{
  gint64 found = 0;

  for (int i = 0; i < port->rank; i++) {
    const gint64 size = port->shape[kind == CLIKA_FEATURES_FBANK ? port->rank - 1 - i : i];
    const gboolean likely = kind == CLIKA_FEATURES_STFT
                                ? size % 2 == 1 && size <= CLIKA_MAX_FRAME_LENGTH / 2 + 1
                                : size <= MOST_LIKELY_BINS;

    if (size > STEREO && likely && (found == 0 || size == USUAL_BINS))
      found = size;
  }
  return found;
}

static void
reveal_count (ClikaDescription *description, ClikaKey key, gint64 count)
{
  g_autofree char *text = g_strdup_printf ("%" G_GINT64_FORMAT, count);

  if (count > 0)
    clika_description_reveal (description, key, text);
}

static void
configure_features (ClikaFeatureSpec *spec, ClikaDescription *description, const ClikaPort *port)
{
  const ClikaSetting *taper = clika_description_get (description, CLIKA_KEY_TAPER);
  const ClikaSetting *low = clika_description_get (description, CLIKA_KEY_LOW_FREQUENCY);
  const ClikaSetting *high = clika_description_get (description, CLIKA_KEY_HIGH_FREQUENCY);

  *spec =
      clika_feature_spec_default (clika_description_get (description, CLIKA_KEY_FEATURES)->choice,
                                  get_count (description, CLIKA_KEY_RATE, 1));
  spec->scale = (float) get_count (description, CLIKA_KEY_SCALE, (gint64) spec->scale);
  spec->taper = taper ? taper->choice : spec->taper;
  if (spec->kind == CLIKA_FEATURES_PCM) {
    spec->frame_length = spec->frame_hop = 1;
    spec->bins = count_channels (port);
  } else if (spec->kind == CLIKA_FEATURES_STFT) {
    reveal_count (description, CLIKA_KEY_WINDOW, (find_bins (port, spec->kind) - 1) * 2);
    spec->frame_length = get_count (description, CLIKA_KEY_WINDOW, 0);
    spec->frame_hop = get_count (description, CLIKA_KEY_HOP, 0);
    spec->bins = spec->frame_length / 2 + 1;
  } else {
    reveal_count (description, CLIKA_KEY_BINS, find_bins (port, spec->kind));
    spec->bins = get_count (description, CLIKA_KEY_BINS, spec->bins);
    spec->frame_length = get_samples (description, CLIKA_KEY_FRAME_LENGTH, spec->frame_length);
    spec->frame_hop = get_samples (description, CLIKA_KEY_FRAME_HOP, spec->frame_hop);
    spec->low_frequency = low ? low->number : spec->low_frequency;
    spec->high_frequency = high ? high->number : spec->high_frequency;
  }
}

static gboolean
arrange (ClikaSoundSetup *setup, const ClikaDescription *description, const ClikaPort *declared,
         GError **error)
{
  const ClikaFeatureSpec *spec = &setup->spec;
  const gboolean values_last = spec->kind == CLIKA_FEATURES_FBANK;
  const ClikaPort assumed = {.rank = spec->kind == CLIKA_FEATURES_PCM ? 2 : 3,
                             .shape = {1, -1, -1}};
  const ClikaPort *port = declared->rank < 0 ? &assumed : declared;

  if ((spec->kind == CLIKA_FEATURES_STFT &&
       clika_arrangement_find (&setup->arrangement, port, spec->bins, 2, values_last)) ||
      clika_arrangement_find (&setup->arrangement, port, spec->bins, 1, values_last))
    return TRUE;

  const ClikaKey key = spec->kind == CLIKA_FEATURES_STFT ? CLIKA_KEY_WINDOW : CLIKA_KEY_BINS;
  const ClikaSetting *setting = clika_description_get (description, key);
  return clika_setting_stack_refuse (
      &description->settings,
      setting && setting->source >= CLIKA_SOURCE_FILE ? key : CLIKA_KEY_FEATURES, declared, error);
}

/* The frames in a window, or 0 if nothing says. */
static gint64
count_window_frames (const ClikaSoundSetup *setup, const ClikaDescription *description)
{
  const ClikaFeatureSpec *spec = &setup->spec;
  const gint64 fixed = setup->arrangement.sizes[CLIKA_AXIS_FRAMES];

  const gint64 seconds = spec->kind == CLIKA_FEATURES_STFT               ? SPECTRA_SECONDS
                         : setup->input.has_regions && !setup->has_state ? SEGMENT_SECONDS
                                                                         : 0;
  const gint64 fallback = fixed >= 0 ? fixed : seconds * spec->rate / spec->frame_hop;

  if (spec->kind == CLIKA_FEATURES_STFT)
    return fixed < 0 && setup->has_state ? 1 : MAX (fallback, 1);
  return spec->kind == CLIKA_FEATURES_PCM ? get_samples (description, CLIKA_KEY_WINDOW, fallback)
                                          : get_count (description, CLIKA_KEY_WINDOW, fallback);
}

static gboolean
configure_windows (ClikaSoundSetup *setup, ClikaDescription *description, const ClikaPort *port,
                   GError **error)
{
  const ClikaFeatureSpec *spec = &setup->spec;
  const gboolean spectra = spec->kind == CLIKA_FEATURES_STFT,
                 pcm = spec->kind == CLIKA_FEATURES_PCM;
  const gboolean enhances = description->task == CLIKA_TASK_ENHANCE;
  const gboolean streams = enhances || setup->has_state;
  const gint64 fixed = setup->arrangement.sizes[CLIKA_AXIS_FRAMES], n_frames = setup->n_frames;
  const gint64 hop = spectra ? n_frames
                     : pcm   ? get_samples (description, CLIKA_KEY_HOP, n_frames)
                             : get_count (description, CLIKA_KEY_HOP, n_frames);
  ClikaWindowing *windowing = &setup->windowing;

  if (fixed >= 0 && n_frames != fixed)
    return clika_setting_stack_refuse (
        &description->settings, spectra ? CLIKA_KEY_FEATURES : CLIKA_KEY_WINDOW, port, error);
  if (n_frames > CLIKA_MAX_WINDOW / MAX (spec->frame_hop, spec->bins) ||
      (spectra && spec->frame_length > CLIKA_MAX_FRAME_LENGTH))
    return CLIKA_FAIL (error, LIMIT_EXCEEDED,
                       "the window is too long: the limits are %d samples or values, and %d "
                       "samples for one spectrum",
                       CLIKA_MAX_WINDOW, CLIKA_MAX_FRAME_LENGTH);

  *windowing = (ClikaWindowing){.size = clika_feature_spec_count_samples (spec, n_frames),
                                .hop = hop * spec->frame_hop,
                                .mirrored = spectra,
                                .channels = pcm ? spec->bins : 1};
  if ((enhances || spectra) && windowing->hop > windowing->size)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "hop cannot be longer than window for this model");
  if (spectra || (pcm && streams))
    windowing->context = MAX (windowing->size - windowing->hop, 0);

  const gboolean needs_padding = fixed >= 0 || streams || description->task == CLIKA_TASK_RAW;
  const gint64 least = (gint64) (LEAST_SECONDS * spec->rate / spec->frame_hop);
  setup->least_frames = needs_padding ? n_frames : CLAMP (least, 1, n_frames);
  setup->input.channels = (int) windowing->channels;
  return TRUE;
}

/* A family can only say what its statistics are usually called. */
static char *
find_file (const char *folder, const char *pattern)
{
  g_autoptr (GDir) listing = g_dir_open (folder, 0, NULL);
  g_autofree char *found = NULL;

  for (const char *name; listing && (name = g_dir_read_name (listing));)
    if (g_pattern_match_simple (pattern, name)) {
      if (found)
        return NULL;
      found = g_build_filename (folder, name, NULL);
    }
  return g_steal_pointer (&found);
}

static gboolean
configure_cmvn (ClikaCmvn *cmvn, ClikaDescription *description, const char *folder,
                GPtrArray *missing, GError **error)
{
  const ClikaSetting *setting = clika_description_get (description, CLIKA_KEY_CMVN);
  const ClikaSetting *mean = clika_description_get (description, CLIKA_KEY_MEAN);
  const ClikaSetting *std = clika_description_get (description, CLIKA_KEY_STD);

  if (!setting && (mean || std))
    clika_cmvn_set_uniform (cmvn, mean ? mean->channels[0] : 0, std ? std->channels[0] : 1);
  if (!setting)
    return TRUE;
  for (cmvn->kind = 0; clika_cmvn_words[cmvn->kind]; cmvn->kind++)
    if (g_str_equal (setting->text, clika_cmvn_words[cmvn->kind]))
      return TRUE;

  g_autofree char *path = setting->source == CLIKA_SOURCE_FAMILY ? find_file (folder, setting->text)
                                                                 : g_strdup (setting->text);
  if (!path) {
    g_ptr_array_add (missing, g_strdup ("cmvn (the file of statistics that came with the model)"));
    return TRUE;
  }
  if (setting->source == CLIKA_SOURCE_FAMILY)
    clika_description_reveal (description, CLIKA_KEY_CMVN, path);
  if (clika_cmvn_read (cmvn, path, error))
    return TRUE;
  g_prefix_error (error, "cannot read the cmvn statistics in %s: ", path);
  return FALSE;
}

gboolean
clika_sound_configure_input (ClikaSoundSetup *setup, ClikaDescription *description,
                             const ClikaPort *port, const char *folder, GPtrArray *missing,
                             GError **error)
{
  const ClikaFeatureSpec *spec = &setup->spec;

  if (!clika_description_get (description, CLIKA_KEY_FEATURES) && takes_samples (port))
    clika_description_reveal (description, CLIKA_KEY_FEATURES, "pcm");
  if (!clika_description_get (description, CLIKA_KEY_FEATURES)) {
    clika_description_ask_for (missing, CLIKA_KEY_FEATURES, "");
    return TRUE;
  }

  configure_features (&setup->spec, description, port);
  if (spec->frame_length == 0)
    g_ptr_array_add (missing, g_strdup ("window (the samples in one spectrum, such as 512)"));
  if (spec->frame_hop == 0)
    g_ptr_array_add (missing, g_strdup ("hop (the samples from one spectrum to the next, usually "
                                        "half the window); taper (hann, if not sqrt-hann)"));
  if (spec->frame_length == 0 || spec->frame_hop == 0)
    return TRUE;
  if (!arrange (setup, description, port, error))
    return FALSE;

  setup->cmvn.n_values = spec->bins * setup->arrangement.sizes[CLIKA_AXIS_PARTS];
  if (!configure_cmvn (&setup->cmvn, description, folder, missing, error))
    return FALSE;
  if (spec->kind != CLIKA_FEATURES_STFT)
    reveal_count (description, CLIKA_KEY_WINDOW, setup->arrangement.sizes[CLIKA_AXIS_FRAMES]);
  setup->n_frames = count_window_frames (setup, description);
  if (setup->n_frames == 0)
    g_ptr_array_add (missing,
                     g_strdup_printf ("window (the %s in one run); hop (if it is not the window)",
                                      spec->kind == CLIKA_FEATURES_PCM ? "samples" : "frames"));
  return missing->len > 0 || configure_windows (setup, description, port, error);
}
