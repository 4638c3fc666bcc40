/* A model keeps its file open but not its weights: compiling consumes a graph, and a second plan
 * reads the file again. So only packed weights stay in memory, and a file that is replaced or
 * removed still serves. One that was overwritten in place is noticed by its fingerprint. */
#include "engine/model/model.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/core/error.h"
#include "engine/graph/attribute.h"
#include "engine/model/hub.h"
#include "engine/onnx/reader.h"

#define MAX_CACHED_PLANS 8
#define MAX_TRAILING_COPIES 16

struct ClikaModel {
  ClikaContext *context, *exact_context;
  gint has_overflowed; /* atomic */
  char *path, *folder;
  int fd;
  ClikaSignature signature;
  char *unsupported;    /* the message that lists what is, or NULL */
  GStrv last_operators; /* for each output */
  ClikaQuota quota;

  GMutex lock;       /* guards the rest, and is held while compiling */
  ClikaGraph *graph; /* until the first plan takes it */
  GQueue plans;      /* the latest used first */
};

static void
find_unsupported (const ClikaGraph *graph, GHashTable *seen, GString *list)
{
  for (const GList *link = graph->nodes.head; link; link = link->next) {
    const ClikaNode *node = link->data;
    if (!node->op && g_hash_table_add (seen, node->op_name))
      g_string_append_printf (list, "%s%s of opset %d (node \"%s\")", list->len ? ", " : "",
                              node->op_name, node->opset, node->name);
    for (guint i = 0; i < node->attributes->len; i++)
      if (clika_node_body (node, i))
        find_unsupported (clika_node_body (node, i), seen, list);
  }
}

static char *
list_unsupported (const ClikaGraph *graph)
{
  g_autoptr (GHashTable) seen = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GString) list = g_string_new (NULL);

  find_unsupported (graph, seen, list);
  if (list->len == 0)
    return NULL;
  return g_strdup_printf ("unsupported operator%s %s", g_hash_table_size (seen) > 1 ? "s" : "",
                          list->str);
}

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

static gboolean
open_file (ClikaModel *model, GError **error)
{
  struct stat status;

  /* Without O_NONBLOCK, opening a pipe would wait for its writer. */
  model->fd = open (model->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (model->fd < 0 || fstat (model->fd, &status) != 0) {
    int cause = errno;
    g_set_error_literal (error, CLIKA_ERROR,
                         cause == ENOENT ? CLIKA_STATUS_NOT_FOUND : CLIKA_STATUS_IO_ERROR,
                         g_strerror (cause));
    return FALSE;
  }
  if (!S_ISREG (status.st_mode))
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "it is %s, not an ONNX file",
                       S_ISDIR (status.st_mode) ? "a folder" : "a pipe or device");
  return TRUE;
}

static gboolean
blame_file (const ClikaModel *model, GError **error)
{
  g_autofree char *name = g_filename_display_name (model->path);
  g_prefix_error (error, "model \"%s\": ", name);
  return FALSE;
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
  if (!path)
    return NULL;

  g_autoptr (ClikaModel) model = g_atomic_rc_box_new0 (ClikaModel);
  g_autofree char *folder = g_path_get_dirname (path);
  g_autofree char *here = g_get_current_dir ();
  model->context = clika_context_ref (context);
  model->exact_context = clika_context_widen (context);
  model->path = g_strdup (path);
  /* The application may change its working directory before the next plan is compiled. */
  model->folder =
      g_path_is_absolute (folder) ? g_strdup (folder) : g_build_filename (here, folder, NULL);
  model->quota.limit = context->threads;
  g_mutex_init (&model->lock);

  if (open_file (model, error))
    model->graph = clika_onnx_read (model->fd, model->folder, &model->signature, error);
  if (!model->graph) {
    blame_file (model, error);
    return NULL;
  }
  model->unsupported = list_unsupported (model->graph);
  model->last_operators = list_last_operators (model->graph);
  return g_steal_pointer (&model);
}

static void
model_clear (gpointer data)
{
  ClikaModel *model = data;

  g_queue_clear_full (&model->plans, (GDestroyNotify) clika_plan_unref);
  g_clear_pointer (&model->graph, clika_graph_unref);
  g_mutex_clear (&model->lock);
  clika_signature_clear (&model->signature);
  if (model->fd >= 0)
    close (model->fd);
  g_free (model->unsupported);
  g_strfreev (model->last_operators);
  g_free (model->folder);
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

gboolean
clika_model_check_support (const ClikaModel *model, GError **error)
{
  if (!model->unsupported)
    return TRUE;
  g_set_error_literal (error, CLIKA_ERROR, CLIKA_STATUS_UNSUPPORTED, model->unsupported);
  return blame_file (model, error);
}

static ClikaGraph *
take_graph (ClikaModel *model, GError **error)
{
  if (model->graph)
    return g_steal_pointer (&model->graph);

  ClikaSignature signature = {0};
  g_autoptr (GError) cause = NULL;
  g_autoptr (ClikaGraph) graph = clika_onnx_read (model->fd, model->folder, &signature, &cause);
  gboolean same = graph && signature.fingerprint == model->signature.fingerprint;

  clika_signature_clear (&signature);
  if (same)
    return g_steal_pointer (&graph);
  if (g_error_matches (cause, CLIKA_ERROR, CLIKA_STATUS_OUT_OF_MEMORY))
    g_propagate_error (error, g_steal_pointer (&cause));
  else
    g_set_error_literal (error, CLIKA_ERROR, CLIKA_STATUS_IO_ERROR,
                         "the file has changed since it was loaded, and inputs of a new shape "
                         "need its weights; load it again");
  return NULL;
}

ClikaPlan *
clika_model_get_plan (ClikaModel *model, ClikaContext *context, const ClikaFeed *feeds,
                      ClikaTensor *const *inputs, GArray *dim_values, GError **error)
{
  if (!clika_model_check_support (model, error))
    return NULL;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&model->lock);
  for (GList *link = model->plans.head; link; link = link->next)
    if (((ClikaPlan *) link->data)->context == context &&
        clika_plan_serves (link->data, feeds, inputs, dim_values)) {
      g_queue_unlink (&model->plans, link);
      g_queue_push_head_link (&model->plans, link);
      return clika_plan_ref (link->data);
    }

  ClikaGraph *graph = take_graph (model, error);
  ClikaPlan *plan = graph ? clika_plan_compile (context, graph, clika_model_get_input (model, 0),
                                                feeds, inputs, error)
                          : NULL;
  if (!plan) {
    blame_file (model, error);
    return NULL;
  }
  clika_plan_serves (plan, feeds, inputs, dim_values);
  g_queue_push_head (&model->plans, plan);
  if (model->plans.length > MAX_CACHED_PLANS)
    clika_plan_unref (g_queue_pop_tail (&model->plans));
  return clika_plan_ref (plan);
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
  return &model->quota;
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
