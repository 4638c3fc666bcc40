/* The sound that a model made, in place of what it heard. Other results ride on. */
#include "elements/common/sound.h"
#include "elements/render/renderer.h"

#define MAX_WAITING_RESULTS 1024

typedef struct {
  ClikaRenderer renderer;
  GstBuffer *next; /* has no samples yet, and gathers the other results */
  GstClockTime end;
  gboolean goes_on; /* from @end */
} SoundRenderer;

static gboolean
set_caps (ClikaRenderer *renderer, GstCaps *caps, GError **error)
{
  g_autofree char *text = gst_caps_to_string (caps);

  if (gst_pad_peer_query_accept_caps (renderer->src_pad, caps) ||
      !gst_pad_is_linked (renderer->src_pad))
    return clika_renderer_set_output (renderer, caps);
  g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
               "What follows clikarender cannot take the model's sound, %s. Put audioconvert ! "
               "audioresample between them.",
               text);
  return FALSE;
}

static GstBuffer *
get_next (SoundRenderer *self)
{
  if (!self->next)
    self->next = gst_buffer_new ();
  return self->next;
}

static GstFlowReturn
push_sound (SoundRenderer *self, ClikaResults *results)
{
  const ClikaSound *sound = clika_results_get_sound (results);
  const ClikaSpan *span = clika_results_get_span (results);
  const gsize size = sound->n_frames * sound->channels * sizeof *sound->samples;
  GstBuffer *buffer = get_next (self);

  gst_buffer_append_memory (buffer, gst_memory_new_wrapped (GST_MEMORY_FLAG_READONLY,
                                                            (gpointer) sound->samples, size, 0,
                                                            size, clika_results_ref (results),
                                                            (GDestroyNotify) clika_results_unref));
  GST_BUFFER_PTS (buffer) = span->start;
  GST_BUFFER_DURATION (buffer) = span->end - span->start;
  if (!self->goes_on || GST_BUFFER_PTS (buffer) != self->end)
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
  self->end = span->end;
  self->goes_on = TRUE;
  return gst_pad_push (self->renderer.src_pad, g_steal_pointer (&self->next));
}

static void
drain (ClikaRenderer *renderer)
{
  SoundRenderer *self = (SoundRenderer *) renderer;

  if (self->next)
    clika_pad_push_with_results (renderer->src_pad, g_steal_pointer (&self->next));
}

static GstFlowReturn
render (ClikaRenderer *renderer, GstBuffer *buffer)
{
  SoundRenderer *self = (SoundRenderer *) renderer;
  GstFlowReturn flow = GST_FLOW_OK;
  ClikaResults *results;

  for (guint i = 0; flow == GST_FLOW_OK && (results = clika_buffer_peek_sound_results (buffer, i));
       i++)
    if (clika_results_get_sound (results))
      flow = push_sound (self, results);
    else
      clika_buffer_add_sound_results (get_next (self), results);
  /* With no sound to ride on, they would pile up. */
  if (self->next && clika_buffer_peek_sound_results (self->next, MAX_WAITING_RESULTS))
    drain (renderer);
  return flow;
}

static void
reset (ClikaRenderer *renderer)
{
  SoundRenderer *self = (SoundRenderer *) renderer;

  gst_clear_buffer (&self->next);
  self->goes_on = FALSE;
}

const ClikaRendererClass clika_sound_renderer = {
    .takes = CLIKA_SOUND_CAPS,
    .gives = CLIKA_SOUND_CAPS,
    .source = "a model that enhances sound",
    .size = sizeof (SoundRenderer),
    .set_caps = set_caps,
    .render = render,
    .drain = drain,
    .reset = reset,
};
