/* clikadecode's negotiation and choice of track. test_decode.py checks the pictures. */
#include "support.h"

GST_START_TEST (frames_that_suit_pass_untouched)
{
  static const GstVideoFormat formats[] = {GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_Y42B,
                                           GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_I420_10LE,
                                           GST_VIDEO_FORMAT_BGRA};
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("appsrc name=source format=time ! clikadecode ! appsink name=sink sync=false");

  pipeline_play (pipeline);
  for (guint i = 0; i < G_N_ELEMENTS (formats); i++) {
    GstVideoInfo info;

    gst_video_info_set_format (&info, formats[i], 66, 50);
    g_autoptr (GstCaps) caps = gst_video_info_to_caps (&info);
    g_autoptr (GstBuffer) frame = new_flat_frame (&info, 80, i);
    gst_app_src_set_caps (pipeline_get (pipeline, "source"), caps);
    gst_app_src_push_buffer (pipeline_get (pipeline, "source"), gst_buffer_ref (frame));

    g_autoptr (GstSample) sample = pipeline_pull (pipeline, "sink");
    fail_unless_equals_pointer (gst_buffer_peek_memory (gst_sample_get_buffer (sample), 0),
                                gst_buffer_peek_memory (frame, 0));
  }
}
GST_END_TEST

GST_START_TEST (planes_of_ten_bits_are_converted_for_an_overlay)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "videotestsrc num-buffers=1 ! video/x-raw,width=96,height=48,format=I420_10LE ! clikadecode "
      "! clikainfer model=detector.onnx ! clikaoverlay ! appsink name=sink sync=false");

  pipeline_play (pipeline);
  g_autoptr (GstSample) sample = pipeline_pull (pipeline, "sink");
  fail_unless_equals_string (
      gst_structure_get_string (gst_caps_get_structure (gst_sample_get_caps (sample), 0), "format"),
      "P010_10LE");
}
GST_END_TEST

GST_START_TEST (other_frames_are_converted_one_for_one)
{
  static const char *kinds[] = {
      "format=v210",
      "format=I420_12LE",
      "format=RGB16",
      "format=I420,interlace-mode=interleaved",
      "format=v210,interlace-mode=interleaved",
  };

  for (gsize i = 0; i < G_N_ELEMENTS (kinds); i++) {
    g_autoptr (Pipeline) pipeline = pipeline_new (
        "videotestsrc num-buffers=5 ! video/x-raw,width=96,height=48,%s "
        "! clikadecode ! clikainfer model=detector.onnx ! appsink name=sink sync=false",
        kinds[i]);
    int n_frames = 0;

    pipeline_play (pipeline);
    for (GstSample *sample; (sample = pipeline_pull (pipeline, "sink")); n_frames++) {
      fail_unless_equals_int (get_sample_info (sample).interlace_mode,
                              GST_VIDEO_INTERLACE_MODE_PROGRESSIVE);
      gst_sample_unref (sample);
    }
    fail_unless_equals_int (n_frames, 5);
  }
}
GST_END_TEST

GST_START_TEST (a_rotation_tag_is_obeyed_and_removed)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "videotestsrc num-buffers=1 ! video/x-raw,format=Y42B,width=64,height=48 "
      "! taginject tags=\"image-orientation=rotate-90\" ! clikadecode ! appsink name=sink");
  GstPad *pad = GST_BASE_SINK_PAD (pipeline_get (pipeline, "sink"));
  GstTagList *tags;

  pipeline_play (pipeline);
  g_autoptr (GstSample) sample = pipeline_pull (pipeline, "sink");
  fail_unless_equals_int (get_sample_info (sample).width, 48);
  g_autoptr (GstEvent) event = gst_pad_get_sticky_event (pad, GST_EVENT_TAG, 0);
  gst_event_parse_tag (event, &tags);
  fail_unless_equals_int (gst_tag_list_get_tag_size (tags, GST_TAG_IMAGE_ORIENTATION), 0);
}
GST_END_TEST

static GstPad *
new_source_pad (const char *caps_text)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (caps_text);
  g_autoptr (GstPadTemplate) template =
      gst_object_ref_sink (gst_pad_template_new ("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));

  return gst_object_ref_sink (gst_pad_new_from_template (template, "src"));
}

GST_START_TEST (pictures_link_and_sound_does_not)
{
  static const struct {
    const char *caps;
    gboolean links;
  } cases[] = {
      {"ANY", TRUE},
      {"video/x-h264", TRUE},
      {"image/jpeg", TRUE},
      {"video/quicktime", TRUE},
      {"application/ogg", TRUE},
      {"application/x-rtp,media=video,encoding-name=H264", TRUE},
      {"application/x-rtp,media=audio,encoding-name=PCMA", FALSE},
      {"application/x-rtp,media=application", FALSE},
      {"audio/x-raw", FALSE},
      {"audio/mpeg", FALSE},
      {"text/x-raw", FALSE},
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (Pipeline) pipeline = pipeline_new ("queue name=queue ! clikadecode ! fakesink");
    g_autoptr (GstPad) sink = gst_element_get_static_pad (pipeline_get (pipeline, "queue"), "sink");
    g_autoptr (GstPad) source = new_source_pad (cases[i].caps);

    fail_unless ((gst_pad_link (source, sink) == GST_PAD_LINK_OK) == cases[i].links, "%s",
                 cases[i].caps);
  }
}
GST_END_TEST

#define RAW(size, rates) "video/x-raw,format=YUY2," size ",framerate=(fraction)" rates ";"
#define JPEG(size, rates) "image/jpeg," size ",framerate=(fraction)" rates ";"
#define FULL_HD "width=1920,height=1080"
#define HD "width=1280,height=720"
#define VGA "width=640,height=480"

/* v4l2src takes the size and rate of the first structure that its peer lists. */
GST_START_TEST (a_camera_is_asked_for_a_fluent_mode)
{
  static const char *cameras[][2] = {
      {RAW (FULL_HD, "5/1") RAW (HD, "10/1") RAW (VGA, "{30/1,15/1}") JPEG (FULL_HD, "30/1")
           JPEG (HD, "{60/1,30/1}"),
       JPEG (HD, "30/1")},
      {RAW (HD, "10/1") RAW (VGA, "{30/1,15/1}") RAW ("width=160,height=120", "30/1"),
       RAW (VGA, "30/1")},
      {JPEG (HD, "30/1") RAW (HD, "30/1"), RAW (HD, "30/1")},
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cameras); i++) {
    g_autoptr (Pipeline) pipeline = pipeline_new ("clikadecode name=decode ! fakesink");
    g_autoptr (GstPad) sink =
        gst_element_get_static_pad (pipeline_get (pipeline, "decode"), "sink");
    g_autoptr (GstPad) camera = new_source_pad (cameras[i][0]);
    g_autoptr (GstCaps) expected = gst_caps_from_string (cameras[i][1]);

    fail_unless_equals_int (gst_pad_link (camera, sink), GST_PAD_LINK_OK);
    g_autoptr (GstCaps) first = gst_caps_truncate (gst_pad_peer_query_caps (camera, NULL));
    gst_check_caps_equal (first, expected);
  }
}
GST_END_TEST

static void
count_decoder (GstBin *pipeline G_GNUC_UNUSED, GstBin *bin G_GNUC_UNUSED, GstElement *element,
               gpointer n_decoders)
{
  const char *kind = gst_element_get_metadata (element, GST_ELEMENT_METADATA_KLASS);

  if (!GST_IS_BIN (element) && strstr (kind, "Decoder"))
    g_atomic_int_inc ((int *) n_decoders);
}

GST_START_TEST (only_the_first_picture_track_is_decoded)
{
  static const char *muxers[] = {"matroskamux", "mp4mux", "mpegtsmux"};
  g_autoptr (Pipeline) encode =
      pipeline_new ("%s name=mux ! filesink location=tracks "
                    "audiotestsrc num-buffers=40 ! avenc_aac ! aacparse ! queue ! mux. "
                    "videotestsrc num-buffers=30 ! video/x-raw,format=I420,width=96,height=64 "
                    "! x264enc tune=zerolatency ! h264parse ! queue ! mux. "
                    "videotestsrc num-buffers=30 ! video/x-raw,format=I420,width=64,height=48 "
                    "! x264enc tune=zerolatency ! h264parse ! queue ! mux.",
                    muxers[__i__]);
  pipeline_run (encode);

  g_autoptr (Pipeline) pipeline =
      pipeline_new ("filesrc location=tracks ! clikadecode ! appsink name=sink sync=false");
  int n_decoders = 0, n_frames = 0;
  g_signal_connect (pipeline, "deep-element-added", G_CALLBACK (count_decoder), &n_decoders);
  pipeline_play (pipeline);
  for (GstSample *sample; (sample = pipeline_pull (pipeline, "sink")); n_frames++) {
    fail_unless_equals_int (get_sample_info (sample).width, 96);
    gst_sample_unref (sample);
  }
  fail_unless_equals_int (n_frames, 30);
  fail_unless_equals_int (n_decoders, 1);
}
GST_END_TEST

GST_START_TEST (decoding_a_live_stream_adds_no_frames_of_latency)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "videotestsrc is-live=true ! video/x-raw,format=I420,width=64,height=48,framerate=25/1 "
      "! x264enc tune=zerolatency name=encode ! clikadecode name=decode "
      "! appsink name=sink sync=false");
  static const char *elements[] = {"encode", "decode"};
  GstClockTime latencies[2];

  pipeline_play (pipeline);
  gst_sample_unref (pipeline_pull (pipeline, "sink"));
  for (gsize i = 0; i < G_N_ELEMENTS (elements); i++) {
    g_autoptr (GstQuery) query = gst_query_new_latency ();
    g_autoptr (GstPad) pad =
        gst_element_get_static_pad (pipeline_get (pipeline, elements[i]), "src");

    fail_unless (gst_pad_query (pad, query));
    gst_query_parse_latency (query, NULL, &latencies[i], NULL);
  }
  fail_unless_equals_uint64 (latencies[1], latencies[0]);
}
GST_END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, frames_that_suit_pass_untouched);
  tcase_add_test (tests, planes_of_ten_bits_are_converted_for_an_overlay);
  tcase_add_test (tests, other_frames_are_converted_one_for_one);
  tcase_add_test (tests, a_rotation_tag_is_obeyed_and_removed);
  tcase_add_test (tests, pictures_link_and_sound_does_not);
  tcase_add_test (tests, a_camera_is_asked_for_a_fluent_mode);
  tcase_add_loop_test (tests, only_the_first_picture_track_is_decoded, 0, 3);
  tcase_add_test (tests, decoding_a_live_stream_adds_no_frames_of_latency);
}
