/* For test_batches.py: run-batch MODEL DEVICE PRECISION BATCH FOLDER
 *
 * Submits a request for each picture in FOLDER/pictures.npy, uint8 of [N, height, width, 1 or 3],
 * which the model gets in 0..1. Writes FOLDER/REQUEST-SLOT.npy, and prints the mean batch size. */
#include <clika/clika.h>
#include <stdlib.h>

static void
check (gboolean done, GError *const *error)
{
  if (done)
    return;
  g_printerr ("%s\n", (*error)->message);
  exit (1);
}

static void
report (ClikaRequest *request, const GError *error, gpointer data)
{
  g_autoptr (GAsyncQueue) done = g_async_queue_ref (data);

  check (!error, (GError **) &error);
  g_async_queue_push (done, request);
}

static ClikaRequest *
new_request (ClikaModel *model, const ClikaTensor *pictures, gint64 index)
{
  const gint64 *shape = clika_tensor_get_shape (pictures);
  const int height = (int) shape[1], width = (int) shape[2], stride = width * (int) shape[3];
  const ClikaFrame frame = {
      .format = shape[3] == 1 ? CLIKA_PIXEL_GRAY8 : CLIKA_PIXEL_RGB,
      .width = width,
      .height = height,
      .strides = {stride},
      .planes = {(guint8 *) clika_tensor_get_data (pictures) + index * height * stride},
      .full_range = TRUE,
  };
  const ClikaFrameInput input = {.width = width,
                                 .height = height,
                                 .color = shape[3] == 1 ? CLIKA_COLOR_GRAY : CLIKA_COLOR_RGB,
                                 .std = {255, 255, 255}};
  ClikaRequest *request = clika_request_new (model);
  GError *error = NULL;

  check (clika_request_set_frames (request, 0, &input, &frame, 1, &error) &&
             clika_request_prepare (request, &error),
         &error);
  return request;
}

int
main (int argc, char **argv)
{
  GError *error = NULL;

  g_return_val_if_fail (argc == 6, 2);
  ClikaContextOptions options = {.device = argv[2], .precision = g_str_equal (argv[3], "exact")};
  ClikaBatching batching = {(guint) g_ascii_strtoull (argv[4], NULL, 10), G_TIME_SPAN_SECOND};
  g_autoptr (ClikaContext) context = clika_context_new (&options, &error);
  g_autoptr (ClikaModel) model = context ? clika_model_load (context, argv[1], &error) : NULL;
  check (model && clika_model_set_batching (model, &batching, &error), &error);
  g_autofree char *path = g_build_filename (argv[5], "pictures.npy", NULL);
  g_autoptr (ClikaTensor) pictures = clika_tensor_load_npy (path, &error);
  check (pictures != NULL, &error);

  g_autoptr (GPtrArray) requests =
      g_ptr_array_new_with_free_func ((GDestroyNotify) clika_request_free);
  g_autoptr (GAsyncQueue) done = g_async_queue_new ();
  for (gint64 i = 0; i < clika_tensor_get_shape (pictures)[0]; i++)
    g_ptr_array_add (requests, new_request (model, pictures, i));
  for (guint i = 0; i < requests->len; i++)
    clika_request_submit (requests->pdata[i], report, done);
  for (guint i = 0; i < requests->len; i++)
    g_async_queue_pop (done);

  for (guint i = 0; i < requests->len; i++)
    for (guint slot = 0; slot < clika_model_get_n_outputs (model); slot++) {
      g_autofree char *output = g_strdup_printf ("%s/%u-%u.npy", argv[5], i, slot);
      check (clika_tensor_save_npy (clika_request_get_output (requests->pdata[i], slot), output,
                                    &error),
             &error);
    }
  ClikaModelCounts counts = clika_model_get_counts (model);
  g_print ("%g\n", (double) counts.batch_items / (double) counts.requests);
  return 0;
}
