/* A model, from its file through the compiler to runs on two sizes. */
#include "harness.h"

#define MAX_INPUT_ELEMENTS 20000
/* A valid loop may take any time. */
#define RUN_MICROSECONDS 100000

static ClikaTensor *
make_input (const ClikaPort *port, gint64 open_size)
{
  gint64 shape[CLIKA_MAX_RANK];
  guint rank = MAX (port->rank, 0);

  for (guint axis = 0; axis < rank; axis++)
    shape[axis] = port->shape[axis] < 0 ? open_size : port->shape[axis];

  g_autoptr (ClikaTensor) numbers = clika_tensor_new (CLIKA_TYPE_INT8, rank, shape, NULL);
  if (!numbers || clika_tensor_get_count (numbers) > MAX_INPUT_ELEMENTS)
    return NULL;
  for (gint64 i = 0; i < clika_tensor_get_count (numbers); i++)
    ((gint8 *) clika_tensor_get_data (numbers))[i] = (gint8) ((i + open_size) % 4 - 1);

  g_autoptr (ClikaTensor) tensor = clika_tensor_cast (numbers, port->type, NULL);
  return tensor && port->is_sequence ? clika_tensor_new_sequence (&tensor, 1, NULL)
                                     : g_steal_pointer (&tensor);
}

static void
report (ClikaRequest *request, const GError *error G_GNUC_UNUSED, gpointer data)
{
  g_autoptr (GAsyncQueue) done = g_async_queue_ref (data);

  g_async_queue_push (done, request);
}

static void
run (ClikaModel *model, ClikaRequest *request, gint64 open_size)
{
  g_autoptr (GAsyncQueue) done = g_async_queue_new ();
  GError *error = NULL;

  for (guint slot = 0; slot < clika_model_get_n_inputs (model); slot++) {
    g_autoptr (ClikaTensor) input = make_input (clika_model_get_input (model, slot), open_size);

    if (!input || !clika_request_set_input (request, slot, input, NULL))
      return;
  }

  gboolean prepared = clika_request_prepare (request, &error);
  fuzz_check (prepared, &error);
  if (!prepared)
    return;
  clika_request_submit (request, report, done);
  while (!g_async_queue_timeout_pop (done, RUN_MICROSECONDS))
    clika_request_cancel (request);
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autoptr (ClikaModel) model =
      fuzz_load (fuzz_write ("model.onnx", data, size), size % 4 ? "cpu" : "reference");

  if (model && clika_model_check_support (model, NULL)) {
    g_autoptr (ClikaRequest) request = clika_request_new (model);

    run (model, request, 2);
    run (model, request, 3);
  }
  return 0;
}
