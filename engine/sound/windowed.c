/* The hearing of every task but transcription: one run of the model for each window. */
#include "engine/core/error.h"
#include "engine/core/memory.h"
#include "engine/describe/state.h"
#include "engine/sound/reader.h"

typedef struct {
  ClikaHearing hearing;
  const ClikaSoundSetup *setup;
  ClikaWindows windows;
  ClikaFeeder *feeder;
  ClikaRequest *request;
  ClikaState *state;
  const ClikaReaderClass *reader_class;
  ClikaReader *reader;
  float *plain_output; /* if the model arranges it otherwise */
  gint cancelled;
} Windowed;

ClikaResults *
clika_reader_cover_window (ClikaReader *reader, const ClikaWindowRun *run, ClikaResultsFlags flags)
{
  const ClikaWindow *window = run->window;

  reader->covered = window->start + window->length;
  return clika_passage_add_results (run->passage, window->start + reader->setup->windowing.context,
                                    reader->covered, flags);
}

/* The readers trust the shape of the trial run, but for the rows of a shortened window. */
static gboolean
get_output (Windowed *self, ClikaWindowRun *run, GError **error)
{
  const ClikaArrangement *output = &self->setup->output;
  const ClikaTensor *tensor = clika_request_get_output (self->request, self->setup->output_slot);
  const gint64 row_length = output->sizes[CLIKA_AXIS_VALUES] * output->sizes[CLIKA_AXIS_PARTS];
  const gint64 most_rows = output->sizes[CLIKA_AXIS_FRAMES];

  run->values = clika_tensor_get_data (tensor);
  run->n_rows = clika_tensor_get_count (tensor) / row_length;
  if (run->n_rows * row_length != clika_tensor_get_count (tensor) || run->n_rows > most_rows ||
      (run->n_rows < most_rows && run->n_frames == self->setup->n_frames)) {
    g_autofree char *shape =
        clika_format_shape (clika_tensor_get_rank (tensor), clika_tensor_get_shape (tensor));
    return CLIKA_FAIL (error, SHAPE_MISMATCH,
                       "the model's output changed its shape to %s, which only task=raw can follow",
                       shape);
  }
  if (self->plain_output) {
    clika_arrangement_gather (output, run->n_rows, run->values, self->plain_output);
    run->values = self->plain_output;
  }
  return TRUE;
}

static gboolean
run_window (Windowed *self, const ClikaPassage *passage, const ClikaWindow *window, GError **error)
{
  ClikaWindowRun run = {.passage = passage,
                        .window = window,
                        .end = self->windows.end,
                        .feeder = self->feeder,
                        .request = self->request};

  if (g_atomic_int_get (&self->cancelled))
    return CLIKA_FAIL (error, CANCELLED, "the listener was cancelled");
  clika_state_feed (self->state, self->request);
  run.n_frames = clika_feeder_feed (self->feeder, window, self->request, error);
  if (run.n_frames == 0 || !clika_request_run (self->request, error))
    return FALSE;
  clika_state_keep (self->state, self->request);

  if ((self->reader_class != &clika_tensor_reader && !get_output (self, &run, error)) ||
      !self->reader_class->read (self->reader, &run, error))
    return FALSE;
  if (self->reader->wants_reset)
    clika_state_reset (self->state);
  self->reader->wants_reset = FALSE;
  return TRUE;
}

static gboolean
push (ClikaHearing *hearing, const ClikaPassage *passage, const float *samples, gint64 n_frames,
      GError **error)
{
  Windowed *self = (Windowed *) hearing;
  ClikaWindow window;

  clika_windows_push (&self->windows, samples, n_frames);
  while (clika_windows_take (&self->windows, &window))
    if (!run_window (self, passage, &window, error))
      return FALSE;
  return TRUE;
}

static void
start_afresh (Windowed *self)
{
  clika_windows_reset (&self->windows);
  clika_state_reset (self->state);
  self->reader->covered = 0;
  if (self->reader_class->reset)
    self->reader_class->reset (self->reader);
}

static gboolean
finish (ClikaHearing *hearing, const ClikaPassage *passage, GError **error)
{
  Windowed *self = (Windowed *) hearing;
  ClikaWindows *windows = &self->windows;
  ClikaWindow window;

  /* With a hop longer than the window, the passage may end between two. */
  while (self->reader->covered < windows->end &&
         windows->next < windows->end + self->setup->delay) {
    clika_windows_take_padded (windows, &window);
    if (!run_window (self, passage, &window, error))
      return FALSE;
  }
  if (self->reader_class->finish)
    self->reader_class->finish (self->reader, passage);
  start_afresh (self);
  return TRUE;
}

static void
reset (ClikaHearing *hearing)
{
  start_afresh ((Windowed *) hearing);
  g_atomic_int_set (&((Windowed *) hearing)->cancelled, FALSE);
}

static void
cancel (ClikaHearing *hearing)
{
  Windowed *self = (Windowed *) hearing;

  g_atomic_int_set (&self->cancelled, TRUE);
  clika_request_cancel (self->request);
}

static void
add_stats (ClikaHearing *hearing, ClikaListenerStats *stats)
{
  stats->bytes_copied += ((Windowed *) hearing)->windows.bytes_copied;
}

static void
free_windowed (ClikaHearing *hearing)
{
  Windowed *self = (Windowed *) hearing;

  if (self->reader_class->close)
    self->reader_class->close (self->reader);
  g_free (self->reader);
  free (self->plain_output);
  clika_state_free (self->state);
  g_clear_pointer (&self->request, clika_request_free);
  g_clear_pointer (&self->feeder, clika_feeder_free);
  clika_windows_clear (&self->windows);
  g_free (self);
}

static const ClikaReaderClass *
choose_reader (ClikaTaskKind task)
{
  switch (task) {
  case CLIKA_TASK_RAW:
    return &clika_tensor_reader;
  case CLIKA_TASK_EMBED:
    return &clika_embedding_reader;
  case CLIKA_TASK_ENHANCE:
    return &clika_enhancement_reader;
  default:
    return &clika_score_reader;
  }
}

static gboolean
open_parts (Windowed *self, const ClikaDescription *description, ClikaModel *model, GError **error)
{
  const gint64 *sizes = self->setup->output.sizes;

  if (!clika_windows_init (&self->windows, &self->setup->windowing, error) ||
      !(self->feeder = clika_feeder_new (self->setup, model, error)))
    return FALSE;
  self->request = clika_feeder_make_request (self->feeder);
  if (!clika_arrangement_is_plain (&self->setup->output) &&
      !(self->plain_output =
            clika_memory_allocate (sizes[0] * sizes[1] * sizes[2] * sizeof (float), error)))
    return FALSE;
  return !self->reader_class->open || self->reader_class->open (self->reader, description, error);
}

ClikaHearing *
clika_windowed_new (const ClikaDescription *description, ClikaModel *model, GError **error)
{
  static const ClikaHearingClass klass = {.push = push,
                                          .finish = finish,
                                          .reset = reset,
                                          .cancel = cancel,
                                          .add_stats = add_stats,
                                          .free = free_windowed};
  Windowed *self = g_new0 (Windowed, 1);

  self->hearing.klass = &klass;
  self->setup = clika_description_get_setup (description);
  self->state = clika_state_new (self->setup->wiring);
  self->reader_class = choose_reader (description->task);
  self->reader = g_malloc0 (self->reader_class->size);
  *self->reader = (ClikaReader){.setup = self->setup, .model = model};
  if (open_parts (self, description, model, error))
    return &self->hearing;
  free_windowed (&self->hearing);
  return NULL;
}
