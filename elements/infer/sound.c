/* Sound: each buffer is heard in place by a listener, and leaves with the results that it
 * completed. A run may take microseconds, less than a hop to another thread, so the listener works
 * on the source pad's task, as each buffer is finished. */
#include <clika/label-filter.h>
#include <clika/listener.h>
#include <gst/clika/meta.h>

#include "elements/common/sound.h"
#include "elements/infer/handler.h"

#define GST_CAT_DEFAULT clika_infer_debug

/* A live stream is reported as too fast once the model is this far behind, in seconds. A
 * transcriber needs some backlog, since it takes whole sentences. */
#define MAX_DEBT 1.0
#define MAX_BACKLOG 15.0
/* By this many seconds of sound, every earlier model has given a result. */
#define TIME_TO_SPEAK_UP 60.0

typedef struct {
  ClikaHandler handler;
  GstElement *element; /* not a reference: it owns the handler */
  ClikaAnalyzer *analyzer;
  ClikaListener *listener;
  ClikaSoundInput input;

  /* Of the source pad's task. */
  GPtrArray *earlier, *results;
  guint64 bytes_copied;
  double debt;           /* seconds by which the model has fallen behind */
  GPtrArray *unheard_of; /* a ClikaLabelFilter for each of "regions" that no result has covered */
  const char *unknown;   /* the label of one of them */
  double seconds_heard;
  gboolean saw_earlier, is_behind;
} Sound;

static gboolean
claims (const ClikaHandlerSource *source)
{
  return clika_model_find_medium (source->model, source->settings) == CLIKA_MEDIUM_SOUND;
}

/* Each model's results come by themselves, so each label is followed by itself. */
static void
list_regions (Sound *self, const char *text)
{
  g_auto (GStrv) labels = g_strsplit_set (text ? text : "", ",;", -1);

  for (char **label = labels; *label; label++) {
    ClikaLabelFilter *filter = clika_label_filter_new (*label);

    if (filter)
      g_ptr_array_add (self->unheard_of, filter);
  }
}

static gboolean
open_sound (ClikaHandler *handler, const ClikaHandlerSource *source, GError **error)
{
  Sound *self = (Sound *) handler;

  self->element = GST_PAD_PARENT (source->sink_pad);
  self->earlier = g_ptr_array_new ();
  self->unheard_of = g_ptr_array_new_with_free_func ((GDestroyNotify) clika_label_filter_free);
  self->results = g_ptr_array_new_with_free_func ((GDestroyNotify) clika_results_unref);

  if (!(self->analyzer = clika_analyzer_new (source->model, source->settings, error)) ||
      !(self->listener = clika_listener_new (self->analyzer, error)))
    return FALSE;

  g_autoptr (ClikaDescription) description = clika_analyzer_get_description (self->analyzer);
  self->input = *clika_listener_get_input (self->listener);
  list_regions (self, clika_description_get_setting (description, "regions"));
  handler->latency = self->input.latency;
  if (clika_description_get_task (description) == CLIKA_TASK_ENHANCE)
    handler->yields = CLIKA_SOUND_CAPS;
  if (clika_description_get_task (description) == CLIKA_TASK_TRANSCRIBE)
    handler->yields = CLIKA_TEXT_CAPS;
  return TRUE;
}

static void
close_sound (ClikaHandler *handler)
{
  Sound *self = (Sound *) handler;

  g_clear_pointer (&self->listener, clika_listener_free);
  g_clear_pointer (&self->analyzer, clika_analyzer_unref);
  g_ptr_array_unref (self->results);
  g_ptr_array_unref (self->earlier);
  g_ptr_array_unref (self->unheard_of);
}

static gboolean
set_setting (ClikaHandler *handler, const char *name, const char *value, GError **error)
{
  return clika_analyzer_set (((Sound *) handler)->analyzer, name, value, error);
}

static GstCaps *
get_caps (ClikaHandler *handler)
{
  return clika_sound_input_to_caps (&((Sound *) handler)->input);
}

static gboolean
set_caps (ClikaHandler *handler, GstCaps *caps, GError **error)
{
  g_autoptr (GstCaps) needed = get_caps (handler);

  if (gst_caps_can_intersect (caps, needed))
    return TRUE;

  g_autofree char *text = gst_caps_to_string (caps);
  const ClikaSoundInput *input = &((Sound *) handler)->input;
  g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
               "The model %s needs floats at %d Hz in %d channel(s), and the stream is %s. Put "
               "clikaaudio before it.",
               clika_model_get_path (handler->model), input->rate, input->channels, text);
  return FALSE;
}

static void
reset (ClikaHandler *handler)
{
  Sound *self = (Sound *) handler;

  clika_listener_reset (self->listener);
  self->debt = 0;
}

static void
cancel (ClikaHandler *handler)
{
  clika_listener_cancel (((Sound *) handler)->listener);
}

static void
tick_off_regions (Sound *self, const ClikaResults *earlier)
{
  self->unknown = NULL;
  for (guint i = self->unheard_of->len; i-- > 0;) {
    const char *label = clika_label_filter_find_uncovered (self->unheard_of->pdata[i], earlier);

    if (label)
      self->unknown = label;
    else
      g_ptr_array_remove_index (self->unheard_of, i);
  }
}

/* A misspelt label would otherwise only show as silence. */
static void
check_regions (Sound *self)
{
  if (!self->unknown)
    return;
  GST_ELEMENT_WARNING (self->element, RESOURCE, SETTINGS, (CLIKA_UNKNOWN_REGION, self->unknown),
                       (NULL));
  self->unknown = NULL;
  g_ptr_array_set_size (self->unheard_of, 0);
}

/* Returns the buffer's length in seconds. */
static double
hear_buffer (Sound *self, ClikaWork *work)
{
  GstBuffer *buffer = work->buffer;
  ClikaResults *earlier;

  g_ptr_array_set_size (self->earlier, 0);
  while ((earlier = clika_buffer_peek_sound_results (buffer, self->earlier->len))) {
    g_ptr_array_add (self->earlier, earlier);
    tick_off_regions (self, earlier);
  }
  self->saw_earlier |= self->earlier->len > 0;

  ClikaSoundPiece piece = {.earlier = self->earlier, .live = work->live};
  work->bytes_copied +=
      clika_listener_hear_buffer (self->listener, buffer, &piece, self->results, &work->error);
  return (double) piece.n_frames / self->input.rate;
}

/* What is left at the end of a stream rides on a buffer without samples. It has no time either,
 * since sinks drop one that begins where the segment ends. */
static void
hear_end (Sound *self, ClikaWork *work)
{
  check_regions (self);
  if (self->input.has_regions && !self->saw_earlier)
    GST_ELEMENT_WARNING (self->element, STREAM, FAILED,
                         ("regions is set, but no model before this one gave results. Put a "
                          "clikainfer with a voice activity detector in front."),
                         (NULL));
  if (clika_listener_finish (self->listener, self->results, &work->error) && self->results->len > 0)
    work->buffer = gst_buffer_new ();
}

/* No sound is ever skipped, so a model that is too slow falls further and further behind. */
static void
check_pace (Sound *self, double extra_seconds, double backlog)
{
  const gboolean was_behind = self->is_behind;

  self->debt = MAX (self->debt + extra_seconds, 0);
  self->is_behind = was_behind ? self->debt > 0 || backlog > MAX_BACKLOG / 2
                               : self->debt > MAX_DEBT || backlog > MAX_BACKLOG;
  if (self->is_behind && !was_behind)
    GST_ELEMENT_WARNING (self->element, CORE, CLOCK,
                         ("The model %s cannot keep up with the live sound, and is %.1f s behind. "
                          "If that goes on, the source will lose sound.",
                          clika_model_get_path (self->handler.model), self->debt + backlog),
                         (NULL));
}

static void
finish_sound (ClikaWork *work)
{
  Sound *self = (Sound *) work->handler;
  const gint64 start = g_get_monotonic_time ();
  double length = 0;

  if (work->dropped)
    return;
  if (work->buffer)
    length = hear_buffer (self, work);
  else
    hear_end (self, work);
  self->seconds_heard += length;
  if (self->seconds_heard > TIME_TO_SPEAK_UP)
    check_regions (self);

  const gint64 busy = g_get_monotonic_time () - start;
  const ClikaListenerStats stats = clika_listener_get_stats (self->listener);
  work->ended += busy;
  work->seconds.inference = (double) busy / G_USEC_PER_SEC;
  work->bytes_copied += stats.bytes_copied - self->bytes_copied;
  self->bytes_copied = stats.bytes_copied;
  if (work->live)
    check_pace (self, work->seconds.inference - length, stats.backlog);

  if (!work->error && self->results->len > 0)
    clika_work_make_writable (work);
  for (guint i = 0; !work->error && i < self->results->len; i++) {
    clika_buffer_add_sound_results (work->buffer, self->results->pdata[i]);
    work->non_finite |=
        (clika_results_get_flags (self->results->pdata[i]) & CLIKA_RESULTS_NON_FINITE) != 0;
  }
  g_ptr_array_set_size (self->results, 0);
  /* Only a flush cancels. */
  if (g_error_matches (work->error, CLIKA_ERROR, CLIKA_STATUS_CANCELLED))
    work->dropped = TRUE;
}

const ClikaHandlerClass clika_sound = {
    .name = "sound",
    .caps = CLIKA_SOUND_CAPS,
    .size = sizeof (Sound),
    .work_size = sizeof (ClikaWork),
    .claims = claims,
    .open = open_sound,
    .close = close_sound,
    .set = set_setting,
    .get_caps = get_caps,
    .set_caps = set_caps,
    .reset = reset,
    .start = clika_work_end,
    .cancel = cancel,
    .finish = finish_sound,
};
