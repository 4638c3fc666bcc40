/* A model is one user's hold on a file, which others may share. */
#include "engine/model/model.h"

#include "engine/core/error.h"
#include "engine/model/file.h"
#include "engine/model/hub.h"
#include "engine/model/placement.h"

/* A brief model stays that for this many long runs in a row: it may only have lost its core. */
#define FORGIVEN_RUNS 8
/* Each may hold a decoded frame. */
#define MAX_REQUESTS_UNASKED 16
#define MAX_SUMMARISED 32

struct ClikaModel {
  ClikaModelFile *file;
  char *path;
  ClikaQuota quota;
  ClikaBatching batching;
  gboolean allows_direct_runs;
  _Atomic int brief_credit;
  ClikaModel *whole; /* that it is a part of, or NULL */
  _Atomic guint64 n_requests, n_batch_items, running_time, bytes_uploaded, bytes_downloaded;
  _Atomic guint last_batch;
};

gboolean
clika_model_blame (const ClikaModel *model, GError **error)
{
  g_autofree char *name = g_filename_display_name (model->path);
  g_prefix_error (error, "model \"%s\": ", name);
  return FALSE;
}

static ClikaModel *
load_file (ClikaContext *context, const char *path, GBytes *bytes, ClikaEditFunc edit,
           gconstpointer data, GError **error)
{
  g_autoptr (ClikaModel) model = g_atomic_rc_box_new0 (ClikaModel);

  model->path = g_strdup (path);
  model->file = clika_model_file_open (context, path, bytes, edit, data, error);
  if (!model->file) {
    clika_model_blame (model, error);
    return NULL;
  }
  model->quota.limit = context->threads;
  if (context->device->klass->accelerator)
    model->quota.outer = &model->file->quota;
  return g_steal_pointer (&model);
}

/* Reading a file leaves its weights where they are, so it costs little to do it twice. */
static ClikaModel *
load_and_place (ClikaContext *context, const char *path, GBytes *bytes, GError **error)
{
  g_autoptr (ClikaModel) model = load_file (context, path, bytes, NULL, NULL, error);
  g_autoptr (ClikaContext) better = model ? clika_placement_choose (context, model->file) : NULL;

  return better ? load_file (better, path, bytes, NULL, NULL, error) : g_steal_pointer (&model);
}

ClikaModel *
clika_model_load (ClikaContext *context, const char *path, GError **error)
{
  if (!CLIKA_GIVEN (context, error) ||
      !(path || CLIKA_FAIL (error, INVALID_ARGUMENT, "no model was given")))
    return NULL;

  g_autofree char *file =
      g_file_test (path, G_FILE_TEST_IS_DIR) ? clika_hub_find_model (path, error) : g_strdup (path);
  return file ? load_and_place (context, file, NULL, error) : NULL;
}

/* Its path is in no folder, so that no file is taken to lie beside it. */
ClikaModel *
clika_model_load_bytes (ClikaContext *context, GBytes *bytes, GError **error)
{
  return CLIKA_GIVEN (context, error) && CLIKA_GIVEN (bytes, error)
             ? load_and_place (context, "<memory>/model.onnx", bytes, error)
             : NULL;
}

ClikaModel *
clika_model_load_part (ClikaModel *whole, const char *path, ClikaEditFunc func, gconstpointer data,
                       GError **error)
{
  ClikaModel *part = load_file (whole->file->context, path, NULL, func, data, error);

  if (part)
    part->whole = clika_model_ref (whole);
  return part;
}

static void
model_clear (gpointer data)
{
  ClikaModel *model = data;

  g_clear_pointer (&model->file, clika_model_file_close);
  clika_model_unref (model->whole);
  g_free (model->path);
}

ClikaModel *
clika_model_ref (ClikaModel *model)
{
  return model ? g_atomic_rc_box_acquire (model) : NULL;
}

void
clika_model_unref (ClikaModel *model)
{
  if (model)
    g_atomic_rc_box_release_full (model, model_clear);
}

/* Appends each reason once, with the first place that has it. Returns their number. */
static guint
summarise (const GArray *unsupported, gboolean operators, GString *text)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < unsupported->len && g_hash_table_size (seen) < MAX_SUMMARISED; i++) {
    const ClikaUnsupported *entry = &g_array_index (unsupported, ClikaUnsupported, i);

    if (entry->is_operator == operators && g_hash_table_add (seen, (gpointer) entry->reason))
      g_string_append_printf (text, "%s%s (%s)",
                              text->len == 0 ? ""
                              : operators    ? ", "
                                             : "; ",
                              entry->reason, entry->place);
  }
  return g_hash_table_size (seen);
}

gboolean
clika_model_check_support (const ClikaModel *model, GError **error)
{
  if (!CLIKA_GIVEN (model, error))
    return FALSE;
  if (model->file->program)
    return TRUE;

  g_autoptr (GString) text = g_string_new (NULL);
  guint n_operators = summarise (model->file->signature.unsupported, TRUE, text);
  if (n_operators > 0)
    g_string_prepend (text, n_operators > 1 ? "unsupported operators " : "unsupported operator ");
  summarise (model->file->signature.unsupported, FALSE, text);
  g_set_error_literal (error, CLIKA_ERROR, CLIKA_STATUS_UNSUPPORTED, text->str);
  return clika_model_blame (model, error);
}

GStrv
clika_model_list_unsupported (const ClikaModel *model)
{
  if (!model)
    return NULL;

  const GArray *unsupported = model->file->signature.unsupported;
  GStrv lines = g_new0 (char *, unsupported->len + 1);

  for (guint i = 0; i < unsupported->len; i++) {
    const ClikaUnsupported *entry = &g_array_index (unsupported, ClikaUnsupported, i);

    lines[i] = g_strdup_printf ("%s: %s%s", entry->place, entry->is_operator ? "operator " : "",
                                entry->reason);
  }
  return lines;
}

const ClikaProgram *
clika_model_get_program (const ClikaModel *model)
{
  return model->file->program;
}

ClikaContext *
clika_model_choose_context (ClikaModel *model, gboolean wants_exact)
{
  return wants_exact || g_atomic_int_get (&model->file->has_overflowed) ? model->file->exact_context
                                                                        : model->file->context;
}

void
clika_model_note_overflow (ClikaModel *model)
{
  g_info ("\"%s\" overflows half precision; using float32 instead", model->path);
  g_atomic_int_set (&model->file->has_overflowed, TRUE);
}

ClikaQuota *
clika_model_get_quota (ClikaModel *model)
{
  return model->whole ? clika_model_get_quota (model->whole) : &model->quota;
}

gboolean
clika_model_set_batching (ClikaModel *model, const ClikaBatching *batching, GError **error)
{
  if (!CLIKA_GIVEN (model, error) || !CLIKA_GIVEN (batching, error))
    return FALSE;
  if (batching->size > CLIKA_MAX_BATCH || batching->wait < 0 ||
      batching->wait > CLIKA_MAX_BATCH_WAIT)
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "a batch has at most %d requests, and waits at most %d s", CLIKA_MAX_BATCH,
                       (int) (CLIKA_MAX_BATCH_WAIT / G_TIME_SPAN_SECOND));
  model->batching = *batching;
  return TRUE;
}

void
clika_model_allow_direct_runs (ClikaModel *model)
{
  if (model)
    model->allows_direct_runs = TRUE;
}

gboolean
clika_model_runs_directly (const ClikaModel *model)
{
  return model->allows_direct_runs && model->batching.size <= 1 && model->brief_credit > 0;
}

guint
clika_model_count_useful_requests (const ClikaModel *model)
{
  if (!model)
    return 0;

  const ClikaContext *context = model->file->context;
  guint size = model->batching.size, n_users = clika_model_file_count_users (model->file);

  if (!context->device->klass->accelerator)
    return MIN (context->threads, (clika_pool_get_size () + n_users - 1) / n_users) * MAX (size, 1);

  /* An accelerator's runs take turns, so two full batches keep it busy. */
  guint total = MAX (2 * (size ? size : clika_batch_get_default_size (context)), context->threads);
  return size ? MAX (total / n_users, size) : CLAMP (total / n_users, 1, MAX_REQUESTS_UNASKED);
}

void
clika_model_enrol (ClikaModel *model, ClikaRequest *request)
{
  request->job.group = NULL;
  if (model->batching.size == 1 || request->buffers || !clika_request_can_batch (request)) {
    request->batcher = NULL;
    return;
  }
  if (!request->batcher || !clika_batcher_suits (request->batcher, request))
    request->batcher = clika_model_file_get_batcher (model->file, request);
  clika_batcher_enrol (request->batcher, request, &model->batching);
}

void
clika_model_count_run (ClikaModel *model, guint batch_size, GTimeSpan time)
{
  model->n_requests++;
  model->n_batch_items += batch_size;
  model->running_time += time;
  model->last_batch = batch_size;
  model->brief_credit = batch_size == 1 && time < CLIKA_BRIEF_MICROSECONDS
                            ? FORGIVEN_RUNS
                            : MAX (model->brief_credit - 1, 0);
}

void
clika_model_count_traffic (ClikaModel *model, ClikaTraffic traffic)
{
  if (model->whole) {
    clika_model_count_traffic (model->whole, traffic);
  } else if (traffic.uploaded + traffic.downloaded > 0) {
    model->bytes_uploaded += traffic.uploaded;
    model->bytes_downloaded += traffic.downloaded;
  }
}

ClikaModelCounts
clika_model_get_counts (const ClikaModel *model)
{
  if (!model)
    return (ClikaModelCounts){0};
  return (ClikaModelCounts){model->n_requests,     model->n_batch_items,
                            model->last_batch,     (double) model->running_time / G_USEC_PER_SEC,
                            model->bytes_uploaded, model->bytes_downloaded};
}

gboolean
clika_model_check_frame (const ClikaModel *model, const ClikaFrame *frame, GError **error)
{
  const ClikaDevice *device = model->file->context->device;

  if (frame->device && !frame->device->klass->accelerator)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "a frame in system memory names no device");
  return !frame->device || frame->device == device ||
         CLIKA_FAIL (error, DEVICE_MISMATCH, "the frame is on %s, and the model on %s",
                     frame->device->name, device->name);
}

gboolean
clika_model_is_part (const ClikaModel *model)
{
  return model->whole != NULL;
}

const char *
clika_model_get_last_operator (const ClikaModel *model, guint slot)
{
  return model->file->last_operators[slot];
}

ClikaContext *
clika_model_get_context (const ClikaModel *model)
{
  return model ? model->file->context : NULL;
}

const char *
clika_model_get_path (const ClikaModel *model)
{
  return model ? model->path : NULL;
}

guint
clika_model_get_n_inputs (const ClikaModel *model)
{
  return model ? model->file->signature.inputs->len : 0;
}

guint
clika_model_get_n_outputs (const ClikaModel *model)
{
  return model ? model->file->signature.outputs->len : 0;
}

static const ClikaPort *
get_port (const GArray *ports, guint slot)
{
  return slot < ports->len ? &g_array_index (ports, ClikaPort, slot) : NULL;
}

const ClikaPort *
clika_model_get_input (const ClikaModel *model, guint slot)
{
  return model ? get_port (model->file->signature.inputs, slot) : NULL;
}

const ClikaPort *
clika_model_get_output (const ClikaModel *model, guint slot)
{
  return model ? get_port (model->file->signature.outputs, slot) : NULL;
}

const char *
clika_model_get_metadata (const ClikaModel *model, const char *key)
{
  return model && key ? g_hash_table_lookup (model->file->signature.metadata, key) : NULL;
}

static int
find_port (const ClikaModel *model, gboolean is_input, const char *name, GError **error)
{
  if (!CLIKA_GIVEN (model, error) || !CLIKA_GIVEN (name, error))
    return -1;

  const GArray *ports = is_input ? model->file->signature.inputs : model->file->signature.outputs;
  for (guint slot = 0; slot < ports->len; slot++)
    if (g_str_equal (get_port (ports, slot)->name, name))
      return (int) slot;
  (void) CLIKA_FAIL (error, NOT_FOUND, "the model has no %s \"%s\"", is_input ? "input" : "output",
                     name);
  return -1;
}

int
clika_model_find_input (const ClikaModel *model, const char *name, GError **error)
{
  return find_port (model, TRUE, name, error);
}

int
clika_model_find_output (const ClikaModel *model, const char *name, GError **error)
{
  return find_port (model, FALSE, name, error);
}
