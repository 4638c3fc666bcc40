/* What was said, as subtitles. Overlays and muxers hold the picture until the text's stream has
 * got as far, so gaps tell them that there is nothing to wait for. */
#include "elements/common/element.h"
#include "elements/common/sound.h"
#include "elements/render/renderer.h"

/* When text is stamped for now, its stream runs this far ahead, which covers the sound's delay. */
#define LEAD (250 * GST_MSECOND)
/* And it is shown for as long as it takes to read. */
#define LEAST_READING_TIME (1500 * GST_MSECOND)
#define MOST_READING_TIME (8 * GST_SECOND)
#define TIME_PER_CHARACTER (60 * GST_MSECOND)
/* matroskamux ends with the picture if gaps have got that far, and would lose the last words. */
#define END_WITHOUT_GAPS (GST_SECOND / 2)
#define MAX_ELEMENTS_TO_OVERLAY 8

typedef struct {
  ClikaRenderer renderer;
  ClikaTextTiming timing;
  gboolean live;
  GQueue waiting;        /* ClikaResults with text */
  GstClockTime reached;  /* by text or a gap; 0 before either */
  GstClockTime text_end; /* of the last text */
} TextRenderer;

/* Whether the text goes, perhaps through queues, into a filter of pictures. */
static gboolean
feeds_overlay (GstPad *src_pad)
{
  g_autoptr (GstPad) pad = gst_object_ref (src_pad);

  for (int i = 0; pad && i < MAX_ELEMENTS_TO_OVERLAY; i++) {
    g_autoptr (GstPad) peer = gst_pad_get_peer (pad);
    g_autoptr (GstElement) element = peer ? gst_pad_get_parent_element (peer) : NULL;
    const char *kind =
        element ? gst_element_get_metadata (element, GST_ELEMENT_METADATA_KLASS) : NULL;

    if (!kind || strstr (kind, "Video"))
      return kind != NULL;
    gst_object_unref (pad);
    pad = g_str_equal (kind, "Generic") ? gst_element_get_static_pad (element, "src") : NULL;
  }
  return FALSE;
}

static gboolean
set_caps (ClikaRenderer *renderer, GstCaps *caps G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
  TextRenderer *self = (TextRenderer *) renderer;
  g_autoptr (GstCaps) text = gst_caps_from_string (CLIKA_TEXT_CAPS);

  self->live = clika_pad_upstream_is_live (renderer->sink_pad);
  self->timing = renderer->timing;
  if (self->timing == CLIKA_TIMING_AUTO)
    self->timing =
        self->live || feeds_overlay (renderer->src_pad) ? CLIKA_TIMING_NOW : CLIKA_TIMING_SPOKEN;
  return clika_renderer_set_output (renderer, text);
}

static void
push_gap (TextRenderer *self, GstClockTime until)
{
  const GstClockTime from = MAX (self->reached, self->renderer.segment->start);

  if (until > from)
    gst_pad_push_event (self->renderer.src_pad, gst_event_new_gap (from, until - from));
  self->reached = MAX (from, until);
}

/* Text that has more behind it is shown for half as long, to catch up. */
static GstClockTime
get_reading_time (const TextRenderer *self, const char *text)
{
  const GstClockTime time = g_utf8_strlen (text, -1) * TIME_PER_CHARACTER;

  return CLAMP (time, LEAST_READING_TIME, MOST_READING_TIME) / (self->waiting.length > 0 ? 2 : 1);
}

static GstFlowReturn
push_text (TextRenderer *self)
{
  g_autoptr (ClikaResults) results = g_queue_pop_head (&self->waiting);
  const ClikaSpan *span = clika_results_get_span (results);
  const char *text = clika_results_get_text (results);
  const gsize length = strlen (text);
  /* Some elements read on to a NUL. */
  GstBuffer *buffer = gst_buffer_new_memdup (text, length + 1);

  gst_buffer_set_size (buffer, (gssize) length);
  if (self->timing == CLIKA_TIMING_NOW) {
    GST_BUFFER_PTS (buffer) = self->reached;
    GST_BUFFER_DURATION (buffer) = get_reading_time (self, text);
  } else {
    GST_BUFFER_PTS (buffer) = span->start;
    GST_BUFFER_DURATION (buffer) = span->end - span->start;
    push_gap (self, span->start);
  }
  self->text_end = GST_BUFFER_PTS (buffer) + GST_BUFFER_DURATION (buffer);
  self->reached = MAX (self->reached, self->text_end);
  return gst_pad_push (self->renderer.src_pad, buffer);
}

/* How far the text's stream must have got, once the sound has got to @heard. */
static GstClockTime
get_due (const TextRenderer *self, GstClockTime heard)
{
  const GstSegment *segment = self->renderer.segment;
  GstClockTime now = self->live ? gst_element_get_current_running_time (self->renderer.element)
                                : GST_CLOCK_TIME_NONE;

  if (GST_CLOCK_TIME_IS_VALID (now) && segment->format == GST_FORMAT_TIME)
    now = gst_segment_position_from_running_time (segment, GST_FORMAT_TIME, now);
  return (GST_CLOCK_TIME_IS_VALID (now) ? MAX (now, heard) : heard) + LEAD;
}

/* The time stamp that gaps do not pass, in a stream whose end is known. */
static GstClockTime
find_gap_limit (const TextRenderer *self)
{
  const GstSegment *segment = self->renderer.segment;
  GstClockTime end = segment->stop;
  gint64 duration;

  if (!GST_CLOCK_TIME_IS_VALID (end) &&
      gst_pad_peer_query_duration (self->renderer.sink_pad, GST_FORMAT_TIME, &duration) &&
      duration > 0)
    end = segment->start + duration - MIN (segment->time, (GstClockTime) duration);
  return GST_CLOCK_TIME_IS_VALID (end) ? end - MIN (end, END_WITHOUT_GAPS) : end;
}

/* A duration may be a guess, so gaps go on once the sound has passed it. */
static GstClockTime
hold_back (const TextRenderer *self, GstClockTime heard)
{
  const GstClockTime limit = find_gap_limit (self);

  return heard > limit ? MAX (limit, heard - MIN (heard, END_WITHOUT_GAPS)) : heard;
}

static GstFlowReturn
advance (TextRenderer *self, GstClockTime time, GstClockTime duration)
{
  const gboolean now = self->timing == CLIKA_TIMING_NOW;
  const GstClockTime start = GST_CLOCK_TIME_IS_VALID (time) ? time : 0;
  const GstClockTime end = start + (GST_CLOCK_TIME_IS_VALID (duration) ? duration : 0);
  const GstClockTime due = now ? get_due (self, end) : hold_back (self, end);
  GstFlowReturn flow =
      GST_PAD_IS_FLUSHING (self->renderer.src_pad) ? GST_FLOW_FLUSHING : GST_FLOW_OK;

  if (now && self->waiting.length > 0)
    push_gap (self, get_due (self, start));
  /* An overlay takes one text at a time and blocks on the next, so text waits here for its turn. */
  while (flow == GST_FLOW_OK && self->waiting.length > 0 && (!now || self->text_end <= due))
    flow = push_text (self);
  if (self->timing != CLIKA_TIMING_WAIT)
    push_gap (self, due);
  return flow;
}

static GstFlowReturn
render (ClikaRenderer *renderer, GstBuffer *buffer)
{
  TextRenderer *self = (TextRenderer *) renderer;
  ClikaResults *results;

  for (guint i = 0; (results = clika_buffer_peek_sound_results (buffer, i)); i++)
    if (clika_results_get_text (results))
      g_queue_push_tail (&self->waiting, clika_results_ref (results));
  return advance (self, GST_BUFFER_PTS (buffer), GST_BUFFER_DURATION (buffer));
}

static void
skip (ClikaRenderer *renderer, GstClockTime time, GstClockTime duration)
{
  advance ((TextRenderer *) renderer, time, duration);
}

static void
drain (ClikaRenderer *renderer)
{
  TextRenderer *self = (TextRenderer *) renderer;

  while (self->waiting.length > 0 && push_text (self) == GST_FLOW_OK)
    continue;
}

static void
reset (ClikaRenderer *renderer)
{
  TextRenderer *self = (TextRenderer *) renderer;

  g_queue_clear_full (&self->waiting, (GDestroyNotify) clika_results_unref);
  self->reached = self->text_end = 0;
}

const ClikaRendererClass clika_text_renderer = {
    .takes = CLIKA_SOUND_CAPS,
    .gives = CLIKA_TEXT_CAPS,
    .source = "a model that transcribes",
    .size = sizeof (TextRenderer),
    .sparse = TRUE,
    .set_caps = set_caps,
    .render = render,
    .skip = skip,
    .drain = drain,
    .reset = reset,
};
