/* A model keeps its file open but not its weights: a plan reads those that it needs, and frees each
 * once it is packed. So a file that is replaced or removed still serves. */
#include "engine/model/model.h"

#include "engine/core/error.h"
#include "engine/core/tensor.h"
#include "engine/model/edit.h"
#include "engine/model/hub.h"
#include "engine/onnx/reader.h"

#define MAX_TRAILING_COPIES 16
#define MAX_SUMMARISED 32

struct ClikaModel {
  ClikaContext *context, *exact_context;
  gint has_overflowed; /* atomic */
  char *path;
  ClikaSignature signature;
  GStrv last_operators; /* for each output */
  ClikaQuota quota;
  ClikaModel *whole;     /* that it is a part of, or NULL */
  ClikaProgram *program; /* NULL if anything is unsupported */
};

static GStrv
list_last_operators (const ClikaGraph *graph)
{
  static const char *const copies[] = {"Cast",      "DequantizeLinear", "Dropout", "Flatten",
                                       "Identity",  "QuantizeLinear",   "Reshape", "Squeeze",
                                       "Transpose", "Unsqueeze",        NULL};
  GStrv names = g_new0 (char *, graph->outputs->len + 1);

  for (guint slot = 0; slot < graph->outputs->len; slot++) {
    const ClikaNode *node = ((const ClikaValue *) graph->outputs->pdata[slot])->producer;

    for (int i = 0; i < MAX_TRAILING_COPIES && node && g_strv_contains (copies, node->op_name); i++)
      node = clika_node_input (node, 0) ? node->inputs[0]->producer : NULL;
    names[slot] = g_strdup (node ? node->op_name : "");
  }
  return names;
}

gboolean
clika_model_blame (const ClikaModel *model, GError **error)
{
  g_autofree char *name = g_filename_display_name (model->path);
  g_prefix_error (error, "model \"%s\": ", name);
  return FALSE;
}

static gboolean
read_program (ClikaModel *model, ClikaEditFunc edit, gconstpointer data, GError **error)
{
  g_autoptr (ClikaGraph) graph = clika_onnx_read (model->path, &model->signature, error);

  if (!graph || (edit && !edit (&(ClikaEdit){graph, &model->signature}, data, error)))
    return FALSE;
  model->last_operators = list_last_operators (graph);
  if (model->signature.unsupported->len > 0)
    return TRUE;
  model->program =
      clika_program_new (g_steal_pointer (&graph), clika_model_get_input (model, 0), error);
  return model->program != NULL;
}

static ClikaModel *
load_file (ClikaContext *context, const char *path, ClikaEditFunc edit, gconstpointer data,
           GError **error)
{
  g_autoptr (ClikaModel) model = g_atomic_rc_box_new0 (ClikaModel);
  model->context = clika_context_ref (context);
  model->exact_context = clika_context_widen (context);
  model->path = g_strdup (path);
  model->quota.limit = context->threads;
  clika_signature_init (&model->signature);

  ClikaLoading loading;
  clika_loading_begin (&loading);
  gboolean read = read_program (model, edit, data, error);
  if (!clika_loading_end (&loading, error) || !read) {
    clika_model_blame (model, error);
    return NULL;
  }
  return g_steal_pointer (&model);
}

ClikaModel *
clika_model_load (ClikaContext *context, const char *path, GError **error)
{
  if (!context || !path) {
    g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_INVALID_ARGUMENT, "no %s was given",
                 context ? "model" : "context");
    return NULL;
  }

  g_autofree char *found = NULL;
  if (g_file_test (path, G_FILE_TEST_IS_DIR))
    path = found = clika_hub_find_model (path, error);
  return path ? load_file (context, path, NULL, NULL, error) : NULL;
}

ClikaModel *
clika_model_load_part (ClikaModel *whole, const char *path, ClikaEditFunc func, gconstpointer data,
                       GError **error)
{
  ClikaModel *part = load_file (whole->context, path, func, data, error);

  if (part)
    part->whole = clika_model_ref (whole);
  return part;
}

static void
model_clear (gpointer data)
{
  ClikaModel *model = data;

  clika_program_free (model->program);
  clika_model_unref (model->whole);
  clika_signature_clear (&model->signature);
  g_strfreev (model->last_operators);
  g_free (model->path);
  clika_context_unref (model->exact_context);
  clika_context_unref (model->context);
}

ClikaModel *
clika_model_ref (ClikaModel *model)
{
  return g_atomic_rc_box_acquire (model);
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
  if (model->program)
    return TRUE;

  g_autoptr (GString) text = g_string_new (NULL);
  guint n_operators = summarise (model->signature.unsupported, TRUE, text);
  if (n_operators > 0)
    g_string_prepend (text, n_operators > 1 ? "unsupported operators " : "unsupported operator ");
  summarise (model->signature.unsupported, FALSE, text);
  g_set_error_literal (error, CLIKA_ERROR, CLIKA_STATUS_UNSUPPORTED, text->str);
  return clika_model_blame (model, error);
}

GStrv
clika_model_list_unsupported (const ClikaModel *model)
{
  const GArray *unsupported = model->signature.unsupported;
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
  return model->program;
}

ClikaContext *
clika_model_choose_context (ClikaModel *model, gboolean wants_exact)
{
  return wants_exact || g_atomic_int_get (&model->has_overflowed) ? model->exact_context
                                                                  : model->context;
}

void
clika_model_note_overflow (ClikaModel *model)
{
  g_info ("\"%s\" overflows half precision; using float32 instead", model->path);
  g_atomic_int_set (&model->has_overflowed, TRUE);
}

ClikaQuota *
clika_model_get_quota (ClikaModel *model)
{
  return model->whole ? clika_model_get_quota (model->whole) : &model->quota;
}

gboolean
clika_model_is_part (const ClikaModel *model)
{
  return model->whole != NULL;
}

const char *
clika_model_get_last_operator (const ClikaModel *model, guint slot)
{
  return model->last_operators[slot];
}

ClikaContext *
clika_model_get_context (const ClikaModel *model)
{
  return model->context;
}

const char *
clika_model_get_path (const ClikaModel *model)
{
  return model->path;
}

guint
clika_model_get_n_inputs (const ClikaModel *model)
{
  return model->signature.inputs->len;
}

guint
clika_model_get_n_outputs (const ClikaModel *model)
{
  return model->signature.outputs->len;
}

static const ClikaPort *
get_port (const GArray *ports, guint slot)
{
  return slot < ports->len ? &g_array_index (ports, ClikaPort, slot) : NULL;
}

const ClikaPort *
clika_model_get_input (const ClikaModel *model, guint slot)
{
  return get_port (model->signature.inputs, slot);
}

const ClikaPort *
clika_model_get_output (const ClikaModel *model, guint slot)
{
  return get_port (model->signature.outputs, slot);
}

const char *
clika_model_get_metadata (const ClikaModel *model, const char *key)
{
  return g_hash_table_lookup (model->signature.metadata, key);
}
