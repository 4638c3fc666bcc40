#include <dlpack/dlpack.h>
#include <glib/gstdio.h>

#include "support.h"

#define F32 CLIKA_TYPE_FLOAT32

static void
count_release (gpointer count)
{
  g_atomic_int_inc ((int *) count);
}

static void
test_factories (void)
{
  assert_summary (clika_tensor_new_ones (NULL, CLIKA_TYPE_BOOL, SHAPE (2), NULL),
                  "bool[2] on cpu: [true, true]");
  assert_summary (clika_tensor_new_full (NULL, CLIKA_TYPE_FLOAT16, 0, NULL, 1.5, NULL),
                  "float16[] on cpu: 1.5");
  assert_summary (clika_tensor_new_zeros (NULL, F32, SHAPE (9, 0), NULL),
                  "float32[9,0] on cpu: []");
  assert_summary (clika_tensor_new_range (NULL, CLIKA_TYPE_INT8, 100, 50, -1, NULL),
                  "int8[100] on cpu: [50, 49, 48, ..., -47, -48, -49]");
  assert_summary (
      clika_tensor_new_from_data (NULL, CLIKA_TYPE_INT16, SHAPE (1, 2), (gint16[]){-3, 4}, 4, NULL),
      "int16[1,2] on cpu: [[-3, 4]]");
  assert_fails (clika_tensor_new_full (NULL, CLIKA_TYPE_UINT8, SHAPE (2), 256, &error),
                TYPE_MISMATCH);
  assert_fails (clika_tensor_new_from_data (NULL, F32, SHAPE (2), "abc", 3, &error),
                SHAPE_MISMATCH);
  assert_fails (clika_tensor_new_zeros (NULL, F32, SHAPE (-1), &error), INVALID_ARGUMENT);
  assert_fails (clika_tensor_new_zeros (NULL, F32, 2, NULL, &error), INVALID_ARGUMENT);
  assert_fails (clika_tensor_new_zeros (NULL, F32, SHAPE (1LL << 50), &error), OUT_OF_MEMORY);
}

static gpointer
drop (gpointer tensor)
{
  clika_tensor_unref (tensor);
  return NULL;
}

static void
test_release_once (void)
{
  float numbers[] = {0, 1, 2, 3, 4, 5};
  GThread *threads[4];
  int released = 0;
  ClikaTensor *tensor = clika_tensor_wrap_strided (NULL, F32, SHAPE (2, 2), (gint64[]){-3, 2},
                                                   numbers + 3, count_release, &released, NULL);
  ClikaTensor *row = clika_tensor_select (tensor, 0, -1, NULL);

  g_assert_cmpuint (get_stats ("cpu").wrapped_bytes, ==, sizeof numbers);
  for (int i = 0; i < 4; i++)
    threads[i] = g_thread_new (NULL, drop, clika_tensor_permute (tensor, NULL, NULL));
  assert_summary (tensor, "float32[2,2] on cpu: [[3, 5], [0, 2]]");
  for (int i = 0; i < 4; i++)
    g_thread_join (threads[i]);
  g_assert_cmpint (released, ==, 0);
  g_thread_join (g_thread_new (NULL, drop, row));
  g_assert_cmpint (released, ==, 1);

  assert_fails (clika_tensor_wrap_strided (NULL, F32, SHAPE (2), NULL, NULL, count_release,
                                           &released, &error),
                INVALID_ARGUMENT);
  assert_fails (clika_tensor_wrap_strided (NULL, F32, SHAPE (3), (gint64[]){G_MININT64}, numbers,
                                           count_release, &released, &error),
                LIMIT_EXCEEDED);
  assert_fails (clika_tensor_wrap_image (F32, NULL, numbers, count_release, &released, &error),
                INVALID_ARGUMENT);
  g_assert_cmpint (released, ==, 4);
}

static void
test_views (void)
{
  g_autoptr (ClikaTensor) x = count_up (SHAPE (2, 3));
  g_autoptr (ClikaTensor) turned = clika_tensor_permute (x, (int[]){-1, 0}, NULL);
  g_autoptr (ClikaTensor) flat = clika_tensor_reshape (x, SHAPE (-1), NULL);
  g_autoptr (ClikaTensor) back = clika_tensor_slice (flat, 0, -1, G_MININT64, -1, NULL);
  g_autoptr (ClikaTensor) wide = clika_tensor_broadcast (flat, SHAPE (2, 6), NULL);

  g_assert_true (clika_tensor_get_data (flat) == clika_tensor_get_data (x));
  g_assert_false (clika_tensor_is_dense (turned));
  assert_summary (clika_tensor_reshape (turned, SHAPE (6), NULL),
                  "float32[6] on cpu: [0, 3, 1, 4, 2, 5]");
  assert_summary (clika_tensor_cast (turned, CLIKA_TYPE_UINT8, NULL),
                  "uint8[3,2] on cpu: [[0, 3], [1, 4], [2, 5]]");
  g_assert_true (clika_tensor_assign (flat, back, NULL));
  assert_summary (clika_tensor_ref (x), "float32[2,3] on cpu: [[5, 4, 3], [2, 1, 0]]");

  assert_fails (clika_tensor_assign (wide, flat, &error), INVALID_ARGUMENT);
  assert_fails (clika_tensor_reshape (x, SHAPE (4, -1), &error), SHAPE_MISMATCH);
  assert_fails (clika_tensor_permute (x, (int[]){1, 1}, &error), INVALID_ARGUMENT);
  assert_fails (clika_tensor_slice (x, 2, 0, 1, 1, &error), INVALID_ARGUMENT);
  assert_fails (clika_tensor_slice (x, 0, 0, 1, 0, &error), INVALID_ARGUMENT);
  assert_fails (clika_tensor_broadcast (x, SHAPE (3, 3), &error), SHAPE_MISMATCH);
}

static void
test_reading (void)
{
  g_autoptr (ClikaTensor) x = count_up (SHAPE (2, 2));
  g_autoptr (ClikaTensor) turned = clika_tensor_permute (x, NULL, NULL);
  g_autofree char *path = NULL;
  float all[4], one;

  g_assert_true (clika_tensor_read (turned, F32, all, sizeof all, NULL));
  g_assert_cmpmem (all, sizeof all, ((float[]){0, 2, 1, 3}), sizeof all);
  g_assert_true (clika_tensor_read_element (turned, (gint64[]){-1, 0}, F32, &one, NULL));
  g_assert_cmpfloat (one, ==, 1);
  assert_fails (clika_tensor_read (x, CLIKA_TYPE_INT32, all, sizeof all, &error), TYPE_MISMATCH);
  assert_fails (clika_tensor_read (x, F32, all, 8, &error), SHAPE_MISMATCH);
  assert_fails (clika_tensor_read_element (x, (gint64[]){2, 0}, F32, &one, &error),
                INVALID_ARGUMENT);
  assert_fails (clika_tensor_read_element (x, NULL, F32, &one, &error), SHAPE_MISMATCH);

  g_close (g_file_open_tmp (NULL, &path, NULL), NULL);
  g_assert_true (clika_tensor_save_npy (turned, path, NULL));
  assert_summary (clika_tensor_load_npy (path, NULL), "float32[2,2] on cpu: [[0, 2], [1, 3]]");
  g_unlink (path);
}

static void
test_media (void)
{
  guint8 bytes[] = {1, 2, 3, 4, 5, 6, 0, 0, 7, 8, 9, 10, 11, 12};
  ClikaImageDescriptor image = {CLIKA_IMAGE_NHWC, 0, 2, 2, 3, .row_bytes = 8};
  ClikaAudioDescriptor audio = {8000, .channels = 2, .frames = 3};
  g_autoptr (ClikaTensor) picture =
      clika_tensor_wrap_image (CLIKA_TYPE_UINT8, &image, bytes, NULL, NULL, NULL);
  g_autoptr (ClikaTensor) sound =
      clika_tensor_wrap_audio (CLIKA_TYPE_UINT8, &audio, bytes, NULL, NULL, NULL);
  g_autoptr (ClikaTensor) end = clika_tensor_slice (sound, 0, 1, G_MAXINT64, 1, NULL);
  ClikaTensor *planes = clika_tensor_to_layout (picture, CLIKA_IMAGE_NCHW, NULL);

  g_assert_true (clika_tensor_get_image (planes, &image));
  g_assert_true (image.layout == CLIKA_IMAGE_NCHW && image.channels == 3 && image.row_bytes == 8);
  assert_summary (
      planes, "uint8[1,3,2,2] on cpu: [[[[1, 4], [7, 10]], [[2, 5], [8, 11]], [[3, 6], [9, 12]]]]");
  g_assert_true (clika_tensor_get_audio (end, &audio));
  g_assert_true (audio.rate == 8000 && audio.channels == 2 && audio.frames == 2);
  g_assert_false (clika_tensor_get_audio (picture, &audio));
  assert_fails (clika_tensor_to_layout (sound, CLIKA_IMAGE_NCHW, &error), TYPE_MISMATCH);
  image.row_bytes = 1;
  assert_fails (clika_tensor_wrap_image (CLIKA_TYPE_UINT8, &image, bytes, NULL, NULL, &error),
                INVALID_ARGUMENT);
}

static void
test_dlpack (void)
{
  g_autoptr (ClikaTensor) x = count_up (SHAPE (2, 2));
  DLManagedTensor *managed = clika_tensor_to_dlpack (x, NULL);

  assert_summary (clika_tensor_from_dlpack (managed, NULL),
                  "float32[2,2] on cpu: [[0, 1], [2, 3]]");
  managed = clika_tensor_to_dlpack (x, NULL);
  managed->dl_tensor.dtype.code = kDLComplex;
  assert_fails (clika_tensor_from_dlpack (managed, &error), UNSUPPORTED);
  managed = clika_tensor_to_dlpack (x, NULL);
  managed->dl_tensor.device.device_type = kDLMetal;
  assert_fails (clika_tensor_from_dlpack (managed, &error), DEVICE_UNAVAILABLE);
}

static void
test_statistics (void)
{
  const ClikaDevice *cpu = clika_device_start ("cpu", NULL);
  ClikaTensor *large = clika_tensor_new_zeros (NULL, CLIKA_TYPE_UINT8, SHAPE (1000000), NULL);
  ClikaMemoryStats held = get_stats ("cpu");

  g_assert_cmpuint (held.requested, ==, 1000000);
  g_assert_true (held.requested <= held.active && held.active <= held.peak_active);
  g_assert_true (0 < held.free && held.free <= held.total);
  clika_tensor_unref (large);
  g_assert_cmpuint (get_stats ("cpu").cached, ==, held.active);
  clika_device_reset_peaks (cpu);
  g_assert_cmpuint (get_stats ("cpu").peak_active, ==, 0);
  g_assert_cmpuint (get_stats ("cpu").peak_reserved, ==, held.active);
}

static void
test_devices (void)
{
  g_autoptr (ClikaTensor) x = count_up (SHAPE (2)), same = clika_tensor_to (x, "cpu", NULL);
  g_autofree char *line = clika_device_describe (clika_tensor_get_device (x));

  g_assert_true (same == x);
  g_assert_true (g_str_has_prefix (line, "cpu: "));
  g_assert_true (clika_device_is_present ("cpu"));
  g_assert_false (clika_device_is_present ("cuda:99") || clika_device_is_present ("tpu"));
  assert_fails (clika_tensor_to (x, "cuda:99", &error), DEVICE_UNAVAILABLE);
}

static void
test_null (void)
{
  assert_fails (clika_tensor_cast (NULL, F32, &error), INVALID_ARGUMENT);
  assert_fails (clika_tensor_reshape (NULL, SHAPE (1), &error), INVALID_ARGUMENT);
  assert_fails (clika_tensor_to (NULL, "cpu", &error), INVALID_ARGUMENT);
  assert_fails (clika_tensor_copy (NULL, &error), INVALID_ARGUMENT);
  assert_fails (clika_tensor_to_dlpack (NULL, &error), INVALID_ARGUMENT);
  assert_fails (clika_tensor_from_dlpack (NULL, &error), INVALID_ARGUMENT);
  assert_fails (clika_tensor_save_npy (NULL, "none.npy", &error), INVALID_ARGUMENT);
  assert_fails (clika_device_start (NULL, &error), INVALID_ARGUMENT);
  assert_fails (clika_device_get_memory_stats (NULL, NULL, &error), INVALID_ARGUMENT);
  assert_fails (clika_context_new_full (NULL, &error), INVALID_ARGUMENT);
  assert_fails (clika_model_load_bytes (NULL, NULL, &error), INVALID_ARGUMENT);
  assert_fails (clika_request_run (clika_request_new (NULL), &error), INVALID_ARGUMENT);
  assert_fails (clika_request_set_input (NULL, 0, NULL, &error), INVALID_ARGUMENT);
  assert_fails (clika_scope_new_for_request (NULL, &error), INVALID_ARGUMENT);
  assert_summary (clika_tensor_ref (NULL), "INVALID_ARGUMENT: \"tensor\" is NULL");
  g_assert_null (clika_tensor_get_data (NULL));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_balanced_test ("/tensors/factories", test_factories);
  add_balanced_test ("/tensors/release-once", test_release_once);
  add_balanced_test ("/tensors/views", test_views);
  add_balanced_test ("/tensors/reading", test_reading);
  add_balanced_test ("/tensors/media", test_media);
  add_balanced_test ("/tensors/dlpack", test_dlpack);
  add_balanced_test ("/tensors/statistics", test_statistics);
  add_balanced_test ("/tensors/devices", test_devices);
  add_balanced_test ("/tensors/null", test_null);
  return g_test_run ();
}
