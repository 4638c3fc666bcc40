/* Tensors over what an appsink gives. */
#include <gst/clika/sample.h>

#include "support.h"

#define GRAY "video/x-raw,format=GRAY8,width=3,height=2"

/* Its buffer has the bytes 0, 1, 2 and so on. */
static GstSample *
new_sample (const char *description, gsize size)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (description);
  g_autoptr (GstBuffer) buffer = gst_buffer_new_allocate (NULL, size, NULL);

  for (gsize i = 0; i < size; i++)
    gst_buffer_memset (buffer, i, (guint8) i, 1);
  return gst_sample_new (buffer, caps, NULL, NULL);
}

/* The tensor outlives its sample. */
static ClikaTensor *
wrap (const char *description, gsize size, guint index, GError **error)
{
  g_autoptr (GstSample) sample = new_sample (description, size);

  return clika_tensor_from_sample (sample, index, error);
}

static void
test_frames (void)
{
  g_autoptr (ClikaTensor) gray = wrap (GRAY, 8, 0, NULL);
  ClikaImageDescriptor image;

  g_assert_true (clika_tensor_get_image (gray, &image));
  g_assert_true (image.height == 2 && image.width == 3 && image.row_bytes == 4);
  assert_fails (clika_tensor_assign (gray, gray, &error), INVALID_ARGUMENT);
  assert_summary (clika_combine_scalar_take (NULL, clika_tensor_ref (gray), CLIKA_ADD, 1, NULL),
                  "uint8[1,2,3,1] on cpu: [[[[1], [2], [3]], [[5], [6], [7]]]]");
  assert_summary (wrap ("video/x-raw,format=NV12,width=4,height=2", 12, 1, NULL),
                  "uint8[1,1,2,2] on cpu: [[[[8, 9], [10, 11]]]]");
  assert_summary (wrap ("video/x-raw,format=P010_10LE,width=2,height=2", 12, 1, NULL),
                  "uint16[1,1,1,2] on cpu: [[[[2312, 2826]]]]");
  assert_fails (wrap (GRAY, 8, 1, &error), INVALID_ARGUMENT);
  assert_fails (wrap ("video/x-raw,format=v210,width=2,height=2", 256, 0, &error),
                INVALID_ARGUMENT);
  g_assert_null (wrap (GRAY, 5, 0, NULL));
}

static void
test_cropped_and_bottom_up (void)
{
  g_autoptr (GstSample) sample = new_sample (GRAY, 8);
  GstBuffer *buffer = gst_sample_get_buffer (sample);
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (buffer);

  gst_buffer_add_video_meta_full (buffer, 0, GST_VIDEO_FORMAT_GRAY8, 3, 2, 1,
                                  (gsize[GST_VIDEO_MAX_PLANES]){4},
                                  (int[GST_VIDEO_MAX_PLANES]){-4});
  crop->x = 1;
  crop->y = 0;
  crop->width = crop->height = 2;
  assert_summary (clika_tensor_from_sample (sample, 0, NULL),
                  "uint8[1,2,2,1] on cpu: [[[[5], [6]], [[1], [2]]]]");
}

static void
test_sound (void)
{
  const char *stereo = "audio/x-raw,format=U8,rate=8000,channels=2,layout=interleaved";
  ClikaTensor *sound = wrap (stereo, 4, 0, NULL);
  ClikaAudioDescriptor audio;

  g_assert_true (clika_tensor_get_audio (sound, &audio) && audio.rate == 8000 && audio.frames == 2);
  assert_summary (sound, "uint8[2,2] on cpu: [[0, 1], [2, 3]]");
  assert_summary (wrap (stereo, 0, 0, NULL), "uint8[0,2] on cpu: []");
  assert_fails (wrap (stereo, 4, 1, &error), INVALID_ARGUMENT);
  assert_fails (
      wrap ("audio/x-raw,format=S24LE,rate=8000,channels=1,layout=interleaved", 3, 0, &error),
      INVALID_ARGUMENT);
}

static void
test_others (void)
{
  const char *tensors =
      "other/tensors,format=static,num_tensors=1,types=uint8,dimensions=(string)3:2";
  g_autoptr (GPtrArray) none = clika_results_from_sound (NULL);

  assert_summary (wrap (tensors, 6, 0, NULL), "uint8[2,3] on cpu: [[0, 1, 2], [3, 4, 5]]");
  assert_fails (wrap (tensors, 6, 1, &error), INVALID_ARGUMENT);
  assert_fails (wrap ("image/jpeg", 6, 0, &error), INVALID_ARGUMENT);
  assert_fails (clika_tensor_from_sample (NULL, 0, &error), INVALID_ARGUMENT);
  g_assert_null (clika_results_from_sample (NULL));
  g_assert_cmpuint (none->len, ==, 0);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  gst_init (NULL, NULL);
  add_balanced_test ("/samples/frames", test_frames);
  add_balanced_test ("/samples/cropped-and-bottom-up", test_cropped_and_bottom_up);
  add_balanced_test ("/samples/sound", test_sound);
  add_balanced_test ("/samples/others", test_others);
  return g_test_run ();
}
