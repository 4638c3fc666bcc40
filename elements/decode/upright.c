#include "elements/decode/upright.h"

#include "elements/common/cuda.h"
#include "elements/common/download.h"
#include "elements/common/element.h"
#include "elements/common/picture.h"
#include "elements/decode/exif.h"

struct _ClikaUpright {
  GstBin parent;
  GstPad *sink_pad, *src_pad;
  GstElement *converter;

  /* Guarded by the sink pad's stream lock. */
  gboolean interlaced;
  GstVideoOrientationMethod tagged_method;
  ClikaExifScanner exif;
  gboolean watches_decoder;
  gboolean has_frames;
  GstEvent *held_caps;     /* of an attachment; sent on only if a real frame has them too */
  gboolean picture_is_out; /* the one whose JPEG header was read last */
  /* What goes before the converter. It exists only while it has work to do, since deinterlace and
   * videoflip restrict the formats even when they do nothing. */
  GstElement *corrector;
  gboolean corrects_interlacing;
  GstVideoOrientationMethod corrected_method;
  GstCaps *cuda_caps;          /* that came, if they are such */
  ClikaDownloader *downloader; /* unless those frames can pass as they are */
};

G_DEFINE_FINAL_TYPE (ClikaUpright, clika_upright, GST_TYPE_BIN)

static GstStaticPadTemplate sink_template = GST_STATIC_PAD_TEMPLATE (
    "sink", GST_PAD_SINK, GST_PAD_ALWAYS,
    GST_STATIC_CAPS ("video/x-raw; video/x-raw(" GST_CAPS_FEATURE_FORMAT_INTERLACED
                     "); " CLIKA_CUDA_CAPS));
static GstStaticPadTemplate src_template = GST_STATIC_PAD_TEMPLATE (
    "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (CLIKA_PICTURE_CAPS "; " CLIKA_CUDA_CAPS));

static GstElement *
make_corrector (gboolean interlaced, GstVideoOrientationMethod method, GError **error)
{
  g_autoptr (GString) description = g_string_new (NULL);

  if (interlaced)
    g_string_append (description, "videoconvert ! deinterlace fields=top "
                                  "! capsfilter caps=\"video/x-raw,interlace-mode=progressive\"");
  if (method != GST_VIDEO_ORIENTATION_IDENTITY)
    g_string_append_printf (description, "%svideoconvert ! videoflip video-direction=%d",
                            interlaced ? " ! " : "", method);
  return gst_parse_bin_from_description_full (description->str, TRUE, NULL,
                                              GST_PARSE_FLAG_FATAL_ERRORS, error);
}

/* Passes on the caps of frames that come in CUDA memory. */
static gboolean
choose_memory (ClikaUpright *self)
{
  g_autoptr (GstPad) inside = GST_PAD (gst_proxy_pad_get_internal (GST_PROXY_PAD (self->sink_pad)));

  g_clear_pointer (&self->downloader, clika_downloader_unref);
  if (self->corrector || !clika_pad_peer_wants_cuda (self->src_pad, self->cuda_caps))
    self->downloader = clika_downloader_new (self->cuda_caps, inside, NULL);
  return gst_pad_push_event (
      inside, gst_event_new_caps (self->downloader ? clika_downloader_get_caps (self->downloader)
                                                   : self->cuda_caps));
}

static void
forget_memory (ClikaUpright *self)
{
  gst_clear_caps (&self->cuda_caps);
  g_clear_pointer (&self->downloader, clika_downloader_unref);
}

static gboolean
update_corrector (ClikaUpright *self)
{
  GstVideoOrientationMethod method =
      self->exif.method != GST_VIDEO_ORIENTATION_IDENTITY ? self->exif.method : self->tagged_method;

  if (method == self->corrected_method && self->interlaced == self->corrects_interlacing)
    return TRUE;
  self->corrected_method = method;
  self->corrects_interlacing = self->interlaced;

  gst_ghost_pad_set_target (GST_GHOST_PAD (self->sink_pad), NULL);
  clika_bin_clear_child (self, &self->corrector);
  if (self->interlaced || method != GST_VIDEO_ORIENTATION_IDENTITY) {
    g_autoptr (GError) error = NULL;

    self->corrector = make_corrector (self->interlaced, method, &error);
    if (!self->corrector) {
      GST_ELEMENT_ERROR (self, CORE, MISSING_PLUGIN,
                         ("Cannot rotate or deinterlace the picture without GStreamer's good "
                          "plugins: %s",
                          error->message),
                         (NULL));
      return FALSE;
    }
    gst_bin_add (GST_BIN (self), self->corrector);
    gst_element_link_pads_full (self->corrector, "src", self->converter, "sink",
                                GST_PAD_LINK_CHECK_NOTHING);
    gst_element_sync_state_with_parent (self->corrector);
  }
  clika_ghost_pad_aim (self->sink_pad, self->corrector ? self->corrector : self->converter);
  return !self->cuda_caps || choose_memory (self);
}

static void
forget_orientation (ClikaUpright *self)
{
  self->tagged_method = GST_VIDEO_ORIENTATION_IDENTITY;
  clika_exif_scanner_reset (&self->exif);
}

/* Returns whether @event is a tag that gives an orientation. */
static gboolean
read_orientation_tag (ClikaUpright *self, GstEvent *event)
{
  GstTagList *tags;

  if (GST_EVENT_TYPE (event) != GST_EVENT_TAG)
    return FALSE;
  gst_event_parse_tag (event, &tags);
  return gst_video_orientation_from_tag (tags, &self->tagged_method);
}

/* A sink or a muxer that saw the tag would turn the picture a second time. */
static GstEvent *
remove_orientation_tag (GstEvent *event)
{
  GstTagList *tags;

  gst_event_parse_tag (event, &tags);
  tags = gst_tag_list_copy (tags);
  gst_tag_list_remove_tag (tags, GST_TAG_IMAGE_ORIENTATION);
  gst_event_unref (event);
  return gst_event_new_tag (tags);
}

/* Takes @event. */
static GstEvent *
mend_caps (GstEvent *event)
{
  GstVideoInfo info;
  GstCaps *caps;

  gst_event_parse_caps (event, &caps);
  if (!gst_video_info_from_caps (&info, caps))
    return event;

  g_autoptr (GstCaps) mended = gst_caps_copy (caps);
  /* avidemux gives a negative ratio for rows that are stored from the top down. */
  if (info.par_n <= 0)
    gst_caps_set_simple (mended, "pixel-aspect-ratio", GST_TYPE_FRACTION,
                         info.par_n ? -info.par_n : info.par_d, info.par_d, NULL);
  /* Without a matrix, as libav leaves gray, GStreamer's converter takes it for red. */
  if (GST_VIDEO_INFO_IS_GRAY (&info) && info.colorimetry.matrix <= GST_VIDEO_COLOR_MATRIX_RGB) {
    info.colorimetry.matrix = GST_VIDEO_COLOR_MATRIX_BT601;
    g_autofree char *colorimetry = gst_video_colorimetry_to_string (&info.colorimetry);
    gst_caps_set_simple (mended, "colorimetry", G_TYPE_STRING, colorimetry, NULL);
  }
  if (!gst_caps_is_strictly_equal (mended, caps))
    gst_event_take (&event, gst_event_new_caps (mended));
  return event;
}

static gboolean
is_interlaced (GstEvent *caps_event)
{
  GstCaps *caps;
  GstVideoInfo info;

  gst_event_parse_caps (caps_event, &caps);
  return gst_video_info_from_caps (&info, caps) && GST_VIDEO_INFO_IS_INTERLACED (&info);
}

/* jpegdec takes what a phone appends to a photo for more frames. */
static gboolean
is_at_attachment (const ClikaUpright *self)
{
  return self->exif.has_attachments && self->picture_is_out;
}

static GstFlowReturn
handle_frame (GstPad *pad, GstObject *parent, GstBuffer *frame)
{
  ClikaUpright *self = CLIKA_UPRIGHT (parent);

  if (is_at_attachment (self)) {
    gst_buffer_unref (frame);
    return GST_FLOW_OK;
  }
  if (self->held_caps)
    gst_pad_event_default (pad, parent, g_steal_pointer (&self->held_caps));
  self->has_frames = self->picture_is_out = TRUE;
  return gst_proxy_pad_chain_default (
      pad, parent, self->downloader ? clika_downloader_wrap (self->downloader, frame) : frame);
}

static gboolean
pass_caps (ClikaUpright *self, GstEvent *event)
{
  GstCaps *caps;

  gst_event_parse_caps (event, &caps);
  if (!clika_caps_name_cuda (caps, 0))
    return gst_pad_event_default (self->sink_pad, GST_OBJECT (self), event);
  self->cuda_caps = gst_caps_ref (caps);
  gst_event_unref (event);
  return choose_memory (self);
}

static gboolean
handle_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  ClikaUpright *self = CLIKA_UPRIGHT (parent);

  if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS) {
    event = mend_caps (event);
    gst_clear_event (&self->held_caps);
    forget_memory (self);
    if (is_at_attachment (self)) {
      self->held_caps = event;
      return TRUE;
    }
  }
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS && self->watches_decoder && !self->has_frames &&
      !clika_pad_upstream_is_live (pad))
    GST_ELEMENT_ERROR (self, STREAM, DECODE, ("The input ends before its first whole picture"),
                       (NULL));

  if (GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START && !self->watches_decoder)
    forget_orientation (self);
  else if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS)
    self->interlaced = is_interlaced (event);
  else if (read_orientation_tag (self, event))
    event = remove_orientation_tag (event);

  if (GST_EVENT_IS_STICKY (event) && !update_corrector (self)) {
    gst_event_unref (event);
    return FALSE;
  }
  return GST_EVENT_TYPE (event) == GST_EVENT_CAPS ? pass_caps (self, event)
                                                  : gst_pad_event_default (pad, parent, event);
}

/* The converter would also let CUDA memory through to what takes anything, and knows nothing of it.
 */
static GstCaps *
get_sink_caps (ClikaUpright *self, GstQuery *query)
{
  g_autoptr (GstCaps) all_cuda = gst_caps_from_string (CLIKA_CUDA_CAPS);
  GstCaps *filter, *answer, *others = gst_caps_new_empty ();

  gst_query_parse_caps (query, &filter);
  gst_query_parse_caps_result (query, &answer);
  for (guint i = 0; i < gst_caps_get_size (answer); i++)
    if (!clika_caps_name_cuda (answer, i))
      gst_caps_append (others, gst_caps_copy_nth (answer, i));

  const gboolean has_no_choice = filter && gst_caps_is_empty (others);
  return has_no_choice || clika_pad_peer_wants_cuda (self->src_pad, all_cuda)
             ? gst_caps_merge (g_steal_pointer (&all_cuda), others)
             : others;
}

static gboolean
answer_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  ClikaUpright *self = CLIKA_UPRIGHT (parent);

  if (GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION && self->downloader)
    return FALSE;
  if (!gst_pad_query_default (pad, parent, query))
    return FALSE;
  if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS)
    clika_query_answer_caps (query, get_sink_caps (self, query));
  return TRUE;
}

static gboolean
is_jpeg (GstPad *pad)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);

  return caps && gst_structure_has_name (gst_caps_get_structure (caps, 0), "image/jpeg");
}

static GstPadProbeReturn
watch_decoder_buffer (GstPad *pad, GstPadProbeInfo *probe, gpointer user_data)
{
  ClikaUpright *self = user_data;
  GstMapInfo map;

  if (!is_jpeg (pad) || !gst_buffer_map (probe->data, &map, GST_MAP_READ))
    return GST_PAD_PROBE_OK;

  GST_PAD_STREAM_LOCK (self->sink_pad);
  const gboolean was_cmyk = self->exif.is_cmyk;
  /* jpegparse, where it is in use, makes an attachment look like the next file of a series. */
  gboolean in_same_file =
      is_at_attachment (self) && gst_pad_peer_query_duration (pad, GST_FORMAT_BYTES, NULL);
  if (!in_same_file && clika_exif_scanner_feed (&self->exif, map.data, map.size))
    self->picture_is_out = FALSE;
  update_corrector (self);
  const gboolean is_cmyk = self->exif.is_cmyk;
  GST_PAD_STREAM_UNLOCK (self->sink_pad);
  gst_buffer_unmap (probe->data, &map);

  /* jpegdec is about to fail, and does not say why. */
  GstElement *decoder = GST_PAD_PARENT (pad);
  if (is_cmyk && !was_cmyk && g_str_equal (G_OBJECT_TYPE_NAME (decoder), "GstJpegDec"))
    GST_ELEMENT_ERROR (decoder, STREAM, FORMAT,
                       ("The JPEG is in CMYK, which GStreamer cannot decode. Save it as RGB."),
                       (NULL));
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
watch_decoder_event (GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *probe, gpointer user_data)
{
  ClikaUpright *self = user_data;
  GstEvent *event = probe->data;

  if (!GST_EVENT_IS_STICKY (event))
    return GST_PAD_PROBE_OK;

  GST_PAD_STREAM_LOCK (self->sink_pad);
  self->watches_decoder = TRUE;
  if (GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START)
    forget_orientation (self);
  else if (GST_EVENT_TYPE (event) == GST_EVENT_SEGMENT)
    self->picture_is_out = FALSE;
  read_orientation_tag (self, event);
  update_corrector (self);
  GST_PAD_STREAM_UNLOCK (self->sink_pad);
  return GST_PAD_PROBE_OK;
}

void
clika_upright_watch_decoder (ClikaUpright *self, GstElement *decoder)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (decoder, "sink");

  if (!pad)
    return;
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, watch_decoder_buffer, self, NULL);
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, watch_decoder_event, self, NULL);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  ClikaUpright *self = CLIKA_UPRIGHT (element);

  /* Not on the way down, when the decoder before this element may still be running. */
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) {
    self->interlaced = self->watches_decoder = self->has_frames = FALSE;
    forget_orientation (self);
    gst_clear_event (&self->held_caps);
    forget_memory (self);
    update_corrector (self);
  }
  return GST_ELEMENT_CLASS (clika_upright_parent_class)->change_state (element, transition);
}

static void
finalize (GObject *object)
{
  clika_exif_scanner_reset (&CLIKA_UPRIGHT (object)->exif);
  gst_clear_event (&CLIKA_UPRIGHT (object)->held_caps);
  forget_memory (CLIKA_UPRIGHT (object));
  G_OBJECT_CLASS (clika_upright_parent_class)->finalize (object);
}

static void
clika_upright_init (ClikaUpright *self)
{
  g_autoptr (GstCaps) suited = gst_static_pad_template_get_caps (&src_template);
  GstElement *filter = clika_bin_add_new (self, "capsfilter");

  self->src_pad = clika_bin_add_ghost_pad (self, "src");
  self->sink_pad = clika_bin_add_ghost_pad (self, "sink");
  gst_pad_set_event_function (self->sink_pad, handle_event);
  gst_pad_set_chain_function (self->sink_pad, handle_frame);
  gst_pad_set_query_function (self->sink_pad, answer_query);
  GST_PAD_SET_ACCEPT_TEMPLATE (self->sink_pad);
  GST_PAD_SET_ACCEPT_INTERSECT (self->sink_pad);

  self->converter = clika_bin_add_new (self, "videoconvert");
  if (!self->converter)
    return;
  g_object_set (filter, "caps", suited, NULL);
  gst_element_link_pads_full (self->converter, "src", filter, "sink", GST_PAD_LINK_CHECK_NOTHING);
  clika_ghost_pad_aim (self->sink_pad, self->converter);
  clika_ghost_pad_aim (self->src_pad, filter);
}

static void
clika_upright_class_init (ClikaUprightClass *klass)
{
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = finalize;
  element_class->change_state = change_state;
  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_add_static_pad_template (element_class, &src_template);
}
