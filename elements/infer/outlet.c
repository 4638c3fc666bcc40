#include "elements/infer/outlet.h"

#include <gst/clika/meta.h>

#include "elements/common/sound.h"

void
clika_outlet_clear (ClikaOutlet *outlet)
{
  gst_clear_caps (&outlet->input_caps);
  gst_clear_caps (&outlet->cuda_caps);
  g_clear_pointer (&outlet->downloader, clika_downloader_unref);
  gst_clear_caps (&outlet->caps);
  g_queue_clear_full (&outlet->waiting, (GDestroyNotify) gst_event_unref);
  outlet->form = CLIKA_OUTLET_MEDIA;
}

static gboolean
are_tensors (const GstCaps *caps)
{
  return gst_structure_has_name (gst_caps_get_structure (caps, 0), CLIKA_TENSORS_TYPE);
}

GstCaps *
clika_outlet_narrow_caps (GstPad *pad, GstCaps *taken)
{
  g_autoptr (GstCaps) possible = gst_pad_peer_query_caps (pad, taken);

  if (are_tensors (taken) || clika_pad_needs_tensors (pad, taken))
    return gst_caps_ref (taken);

  GstCaps *caps = gst_caps_intersect_full (possible, taken, GST_CAPS_INTERSECT_FIRST);
  caps = gst_caps_make_writable (gst_caps_merge (caps, clika_caps_before_download (caps)));
  for (guint i = 0; i < gst_caps_get_size (caps); i++)
    gst_structure_remove_field (gst_caps_get_structure (caps, i), CLIKA_TENSORS_FIELD);
  return caps;
}

static void
choose_memory (ClikaOutlet *outlet)
{
  g_clear_pointer (&outlet->downloader, clika_downloader_unref);
  if (!outlet->cuda_caps)
    return;
  if (!clika_pad_peer_wants_cuda (outlet->pad, outlet->cuda_caps))
    outlet->downloader =
        clika_downloader_new (outlet->cuda_caps, outlet->pad, outlet->bytes_downloaded);
  gst_caps_replace (&outlet->input_caps, outlet->downloader
                                             ? clika_downloader_get_caps (outlet->downloader)
                                             : outlet->cuda_caps);
}

void
clika_outlet_set_caps (ClikaOutlet *outlet, GstCaps *given)
{
  gst_caps_replace (&outlet->input_caps, given);
  gst_caps_replace (&outlet->cuda_caps, clika_caps_name_cuda (given, 0) ? given : NULL);
  choose_memory (outlet);

  GstCaps *caps = outlet->input_caps;
  g_autoptr (GstCaps) possible = gst_pad_peer_query_caps (outlet->pad, caps);
  const gboolean is_video =
      gst_structure_has_name (gst_caps_get_structure (caps, 0), "video/x-raw");

  gst_clear_caps (&outlet->caps);
  if (!is_video || !clika_video_info_from_caps (&outlet->info, caps))
    gst_video_info_init (&outlet->info);

  /* A model that needs another rate accepts the sound, in order to say so. */
  if (are_tensors (caps) || (clika_pad_needs_tensors (outlet->pad, caps) &&
                             !gst_pad_peer_query_accept_caps (outlet->pad, caps)))
    outlet->form = CLIKA_OUTLET_TENSORS;
  else if (is_video && gst_caps_get_size (possible) > 0 &&
           gst_structure_has_field (gst_caps_get_structure (possible, 0), CLIKA_TENSORS_FIELD))
    outlet->form = CLIKA_OUTLET_MEDIA_FOR_DECODER;
  else
    outlet->form = CLIKA_OUTLET_MEDIA;
}

static void
push_waiting (ClikaOutlet *outlet)
{
  while (outlet->waiting.length > 0)
    gst_pad_push_event (outlet->pad, g_queue_pop_head (&outlet->waiting));
}

void
clika_outlet_push_event (ClikaOutlet *outlet, GstEvent *event)
{
  const GstEventType type = GST_EVENT_TYPE (event);

  if (type == GST_EVENT_CAPS && outlet->downloader)
    gst_event_take (&event, gst_event_new_caps (outlet->input_caps));
  if (type == GST_EVENT_EOS)
    push_waiting (outlet);
  if (GST_EVENT_IS_STICKY (event) && type > GST_EVENT_CAPS && type != GST_EVENT_EOS &&
      outlet->form != CLIKA_OUTLET_MEDIA && !gst_pad_has_current_caps (outlet->pad))
    g_queue_push_tail (&outlet->waiting, event);
  else
    gst_pad_push_event (outlet->pad, event);
}

/* Takes @caps. */
static void
push_caps (ClikaOutlet *outlet, GstCaps *caps)
{
  gst_caps_take (&outlet->caps, caps);
  gst_pad_push_event (outlet->pad, gst_event_new_caps (caps));
  push_waiting (outlet);
}

static GstFlowReturn
refuse (GError **error, const char *message)
{
  g_set_error_literal (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, message);
  return GST_FLOW_ERROR;
}

static GstFlowReturn
push_tensors (ClikaOutlet *outlet, GstBuffer *input, ClikaResults *results, GError **error)
{
  const ClikaSpan *span = clika_results_get_span (results);
  ClikaTensorsInfo info = {.count = clika_results_get_n_tensors (results)};
  int rate_n = 0, rate_d = 1;

  if (clika_results_get_flags (results) & CLIKA_RESULTS_SKIPPED && info.count == 0)
    return GST_FLOW_OK;
  if (info.count == 0 || info.count > CLIKA_MAX_STREAM_TENSORS)
    return refuse (error, "What follows takes " CLIKA_TENSORS_TYPE
                          ", which needs task=raw and a model with up to 16 outputs");

  g_autoptr (GstBuffer) buffer = gst_buffer_new ();
  for (guint i = 0; i < info.count; i++) {
    ClikaTensor *tensor = clika_results_get_tensor (results, i)->tensor;

    /* That format has no empty tensor. */
    if (clika_tensor_get_count (tensor) == 0)
      return GST_FLOW_OK;
    info.forms[i] = clika_tensor_get_form (tensor);
    gst_buffer_append_memory (buffer, clika_tensor_to_memory (tensor));
  }
  if (!outlet->caps || !clika_tensors_info_equal (&info, &outlet->tensors)) {
    gst_structure_get_fraction (gst_caps_get_structure (outlet->input_caps, 0), "framerate",
                                &rate_n, &rate_d);
    GstCaps *caps = clika_tensors_info_to_caps (&info, rate_n, rate_d, outlet->pad, error);
    if (!caps)
      return GST_FLOW_ERROR;
    outlet->tensors = info;
    push_caps (outlet, caps);
  }

  gst_buffer_copy_into (buffer, input, GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  if (span) {
    GST_BUFFER_PTS (buffer) = MAX (span->start, 0);
    GST_BUFFER_DURATION (buffer) = span->end - span->start;
  }
  if (clika_results_get_width (results) == 0)
    clika_buffer_set_results (buffer, results);
  return gst_pad_push (outlet->pad, g_steal_pointer (&buffer));
}

static GstFlowReturn
push_tensors_of_sound (ClikaOutlet *outlet, GstBuffer *input, GError **error)
{
  GstFlowReturn flow = GST_FLOW_OK;
  ClikaResults *results;

  for (guint i = 0; flow == GST_FLOW_OK && (results = clika_buffer_peek_sound_results (input, i));
       i++)
    flow = push_tensors (outlet, input, results, error);
  return flow;
}

static gboolean
tell_decoder (ClikaOutlet *outlet, const ClikaResults *results)
{
  g_autoptr (GstCaps) wanted = gst_pad_peer_query_caps (outlet->pad, outlet->input_caps);
  GstCaps *caps = clika_tensor_group_choose (results, outlet->input_caps, wanted, &outlet->group);

  if (caps)
    push_caps (outlet, caps);
  return caps != NULL;
}

/* Upstream sees no reason to negotiate again when what follows changes its mind on the memory. */
static GstBuffer *
download_if_needed (ClikaOutlet *outlet, GstBuffer *frame)
{
  if (outlet->cuda_caps && outlet->form == CLIKA_OUTLET_MEDIA &&
      gst_pad_check_reconfigure (outlet->pad)) {
    choose_memory (outlet);
    gst_pad_push_event (outlet->pad, gst_event_new_caps (outlet->input_caps));
  }
  return outlet->downloader ? clika_downloader_wrap (outlet->downloader, frame) : frame;
}

GstFlowReturn
clika_outlet_push (ClikaOutlet *outlet, ClikaWork *work, GError **error)
{
  g_autoptr (GstBuffer) buffer = g_steal_pointer (&work->buffer);
  g_autoptr (ClikaResults) results = clika_buffer_get_results (buffer, &outlet->info);

  if (outlet->form == CLIKA_OUTLET_TENSORS)
    return results ? push_tensors (outlet, buffer, results, error)
                   : push_tensors_of_sound (outlet, buffer, error);
  buffer = download_if_needed (outlet, buffer);
  if (outlet->form == CLIKA_OUTLET_MEDIA_FOR_DECODER && !outlet->caps) {
    if (work->skipped)
      return GST_FLOW_OK;
    if (!results || !tell_decoder (outlet, results))
      return refuse (
          error,
          "A tensor decoder follows, which needs task=raw and a model whose outputs it knows");
  }
  if (results)
    clika_tensor_meta_add (
        buffer, results, outlet->form == CLIKA_OUTLET_MEDIA ? NULL : outlet->group, &work->mapping);
  /* The tensors are the decoder's now, and the results what it makes of them. Its meta stays on a
   * pooled buffer, and is imported as no objects when that comes round again. */
  if (outlet->form == CLIKA_OUTLET_MEDIA_FOR_DECODER && results &&
      clika_results_get_n_objects (results) == 0 &&
      (clika_results_get_flags (results) & ~(CLIKA_RESULTS_OBJECTS | CLIKA_RESULTS_IMPORTED)) ==
          CLIKA_RESULTS_TENSORS) {
    g_autoptr (ClikaResults) none_yet = clika_results_new_imported (
        clika_results_get_width (results), clika_results_get_height (results), NULL, 0);
    clika_buffer_set_results (buffer, none_yet);
  }
  return clika_pad_push_with_results (outlet->pad, g_steal_pointer (&buffer));
}
