/* Reading embeddings, and undecoded tensors. */
#include "engine/sound/reader.h"

typedef struct {
  ClikaReader reader;
  float *mean;
} Embedding;

typedef struct {
  ClikaReader reader;
  ClikaLabels *names;
} Tensors;

static gboolean
open_embedding (ClikaReader *reader, G_GNUC_UNUSED const ClikaDescription *description,
                G_GNUC_UNUSED GError **error)
{
  ((Embedding *) reader)->mean = g_new (float, reader->setup->output.sizes[CLIKA_AXIS_VALUES]);
  return TRUE;
}

static void
close_embedding (ClikaReader *reader)
{
  g_free (((Embedding *) reader)->mean);
}

/* A model that gives a vector for each frame is averaged over the window. */
static gboolean
read_embedding (ClikaReader *reader, const ClikaWindowRun *run, G_GNUC_UNUSED GError **error)
{
  const guint length = reader->setup->output.sizes[CLIKA_AXIS_VALUES];
  ClikaResults *results = clika_reader_cover_window (reader, run, 0);
  float *mean = ((Embedding *) reader)->mean;

  memset (mean, 0, length * sizeof *mean);
  for (gint64 row = 0; row < run->n_rows; row++)
    for (guint i = 0; i < length; i++)
      mean[i] += run->values[row * length + i] / (float) run->n_rows;
  clika_results_set_embedding (results, mean, length);
  return TRUE;
}

const ClikaReaderClass clika_embedding_reader = {
    .size = sizeof (Embedding),
    .open = open_embedding,
    .close = close_embedding,
    .read = read_embedding,
};

static gboolean
open_tensors (ClikaReader *reader, G_GNUC_UNUSED const ClikaDescription *description,
              G_GNUC_UNUSED GError **error)
{
  ((Tensors *) reader)->names = clika_labels_new_for_outputs (reader->model);
  return TRUE;
}

static void
close_tensors (ClikaReader *reader)
{
  g_clear_pointer (&((Tensors *) reader)->names, clika_labels_unref);
}

/* State is left out, unless the model gives nothing else. */
static gboolean
read_tensors (ClikaReader *reader, const ClikaWindowRun *run, G_GNUC_UNUSED GError **error)
{
  ClikaLabels *names = ((Tensors *) reader)->names;
  ClikaResults *results = clika_reader_cover_window (reader, run, CLIKA_RESULTS_TENSORS);

  clika_results_hold_labels (results, names);
  for (guint with_state = 0; with_state < 2 && clika_results_get_n_tensors (results) == 0;
       with_state++)
    for (guint slot = 0; slot < names->count; slot++)
      if (clika_request_get_output (run->request, slot) &&
          !clika_model_get_output (reader->model, slot)->is_sequence &&
          (with_state || !clika_wiring_carries (reader->setup->wiring, slot)))
        clika_results_add_tensor (results, names->names[slot],
                                  clika_tensor_ref (clika_request_get_output (run->request, slot)));
  return TRUE;
}

const ClikaReaderClass clika_tensor_reader = {
    .size = sizeof (Tensors),
    .open = open_tensors,
    .close = close_tensors,
    .read = read_tensors,
};
