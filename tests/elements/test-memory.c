/* Frames in memory that has a descriptor: what clikainfer offers, and what it takes. */
#include "support.h"

#include <gst/allocators/allocators.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define DMABUF "video/x-raw(memory:DMABuf),width=32,height=16,"

static GstPadProbeReturn
ask_for_descriptors (GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *info,
                     gpointer unused G_GNUC_UNUSED)
{
  if (GST_QUERY_TYPE (info->data) != GST_QUERY_ALLOCATION)
    return GST_PAD_PROBE_OK;

  g_autoptr (GstAllocator) allocator = gst_fd_allocator_new ();
  gst_query_add_allocation_param (info->data, allocator, NULL);
  gst_query_add_allocation_meta (info->data, GST_VIDEO_META_API_TYPE, NULL);
  return GST_PAD_PROBE_HANDLED;
}

/* As unixfdsink would send them. H.264's are still held by the decoder. */
GST_START_TEST (frames_leave_in_files_that_another_process_can_read)
{
  static const char *const coding[] = {"identity", "x264enc bframes=0 ! clikadecode"};
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "videotestsrc num-buffers=20 pattern=snow ! video/x-raw,format=I420,width=64,height=48 ! %s "
      "! clikainfer model=detector.onnx ! appsink name=sink sync=false max-buffers=1",
      coding[__i__]);

  gst_pad_add_probe (GST_BASE_SINK_PAD (pipeline_get (pipeline, "sink")),
                     GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, ask_for_descriptors, NULL, NULL);
  pipeline_play (pipeline);
  for (int i = 0; i < 20; i++) {
    g_autoptr (GstSample) sample = pipeline_pull (pipeline, "sink");
    GstBuffer *frame = gst_sample_get_buffer (sample);
    GstMemory *memory = gst_buffer_peek_memory (frame, 0);
    g_autofree guint8 *read_back = g_malloc (memory->size);

    fail_unless (gst_buffer_n_memory (frame) == 1 && gst_is_fd_memory (memory));
    int fd = gst_fd_memory_get_fd (memory);
    fail_unless_equals_int (pread (fd, read_back, memory->size, (off_t) memory->offset),
                            memory->size);
    fail_unless (gst_buffer_memcmp (frame, 0, read_back, memory->size) == 0);
    fail_unless (ftruncate (fd, 0) != 0);
  }
}
GST_END_TEST

GST_START_TEST (the_pool_leaves_descriptors_to_others)
{
  struct rlimit limit;

  getrlimit (RLIMIT_NOFILE, &limit);
  limit.rlim_cur = 128;
  setrlimit (RLIMIT_NOFILE, &limit);
  /* The sink keeps every frame. */
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("videotestsrc num-buffers=300 ! video/x-raw,width=32,height=32 "
                    "! clikainfer model=detector.onnx ! appsink sync=false wait-on-eos=false");
  pipeline_run (pipeline);

  int next = dup (STDERR_FILENO);
  fail_unless (next >= 0 && next < 64);
}
GST_END_TEST

/* A memfd stands in for a device's buffer. Its rows are padded, and its pixels B, G, R, x. */
static GstBuffer *
new_frame_in_file (GstAllocator *allocator, GstVideoFormat format)
{
  enum {
    STRIDE = 256,
    SIZE = 16 * STRIDE
  };
  GstBuffer *frame = gst_buffer_new ();
  int fd = memfd_create ("frame", MFD_CLOEXEC);

  for (int i = 0; i < SIZE / 4; i++)
    fail_unless (write (fd, i % (STRIDE / 4) < 32 ? "\x10\x20\x30\x40" : "junk", 4) == 4);
  gst_buffer_append_memory (frame, gst_fd_allocator_alloc (allocator, fd, SIZE, 0));
  gst_buffer_add_video_meta_full (frame, 0, format, 32, 16, 1, (gsize[GST_VIDEO_MAX_PLANES]){0},
                                  (int[GST_VIDEO_MAX_PLANES]){STRIDE});
  return frame;
}

GST_START_TEST (memfd_and_linear_dmabuf_are_read_in_place)
{
  static const char *const caps[] = {"video/x-raw,width=32,height=16,format=BGRx",
                                     DMABUF "format=BGRx", DMABUF "format=DMA_DRM,drm-format=XR24"};
  g_autoptr (GstAllocator) allocator =
      __i__ ? gst_dmabuf_allocator_new () : gst_fd_allocator_new ();
  g_autoptr (GstHarness) harness = gst_harness_new_parse ("clikainfer model=identity.onnx");
  g_autoptr (GstElement) infer = gst_harness_find_element (harness, "clikainfer");
  /* Since GStreamer 1.24. */
  GstVideoFormat in_caps = gst_video_format_from_string ("DMA_DRM");
  GstVideoInfo info;

  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_BGRx, 32, 16);
  gst_harness_set_src_caps_str (harness, caps[__i__]);
  GstBuffer *frame =
      new_frame_in_file (allocator, __i__ == 2 && in_caps ? in_caps : GST_VIDEO_FORMAT_BGRx);
  GstMemory *memory = gst_buffer_peek_memory (frame, 0);
  g_autoptr (GstBuffer) out = gst_harness_push_and_pull (harness, frame);
  g_autoptr (ClikaResults) results = clika_buffer_get_results (out, &info);
  const float *input = clika_tensor_get_data (clika_results_get_tensor (results, 0)->tensor);

  for (int channel = 0; channel < 3; channel++)
    for (int i = 0; i < IDENTITY_SIZE * IDENTITY_SIZE; i++, input++)
      fail_unless_equals_float (*input, 0x30 - 0x10 * channel);
  fail_unless_equals_pointer (gst_buffer_peek_memory (out, 0), memory);
  fail_unless_equals_uint64 (get_stat (infer, "bytes-copied"), 0);
}
GST_END_TEST

static gboolean
offers_dmabuf (GstHarness *harness, const char *choices)
{
  g_autoptr (GstCaps) filter = gst_caps_from_string (choices);
  g_autoptr (GstCaps) caps = gst_pad_peer_query_caps (harness->srcpad, filter);
  g_autofree char *text = gst_caps_to_string (caps);

  return strstr (text, "DMABuf") != NULL;
}

GST_START_TEST (dmabuf_is_taken_only_if_it_is_linear_and_the_only_choice)
{
  g_autoptr (GstHarness) harness = gst_harness_new_parse ("clikainfer model=identity.onnx");

  fail_unless (offers_dmabuf (harness, DMABUF "format=DMA_DRM,drm-format=NV12"));
  fail_if (offers_dmabuf (harness, DMABUF "format=DMA_DRM,drm-format=NV12:0x0100000000000002"));
  fail_if (offers_dmabuf (harness, DMABUF "format=NV12; video/x-raw,format=NV12"));
}
GST_END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, frames_leave_in_files_that_another_process_can_read, 0, 2);
  tcase_add_test (tests, the_pool_leaves_descriptors_to_others);
  tcase_add_loop_test (tests, memfd_and_linear_dmabuf_are_read_in_place, 0, 3);
  tcase_add_test (tests, dmabuf_is_taken_only_if_it_is_linear_and_the_only_choice);
}
