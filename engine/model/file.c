/* A file stays open, but its weights are not kept: a plan reads those that it needs, and frees each
 * once it is packed. So a file that is replaced or removed still serves. */
#include "engine/model/file.h"

#include <sys/stat.h>

#include "engine/core/tensor.h"
#include "engine/operators/registered.h"

#define MAX_TRAILING_COPIES 16
/* A file's time moves in ticks, so one that is younger than a few may change and keep it. */
#define SETTLING_TIME (20 * G_TIME_SPAN_MILLISECOND)

G_LOCK_DEFINE_STATIC (files);
static GList *files;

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

static gsize
count_weight_bytes (const ClikaGraph *graph)
{
  gsize bytes = 0;

  for (guint i = 0; i < graph->values->len; i++) {
    const ClikaValue *value = graph->values->pdata[i];

    bytes += value->constant ? clika_tensor_get_size (value->constant) : 0;
  }
  return bytes;
}

static void
free_file (ClikaModelFile *file)
{
  g_ptr_array_unref (file->batchers);
  clika_program_free (file->program);
  clika_signature_clear (&file->signature);
  g_strfreev (file->last_operators);
  g_free (file->key);
  clika_context_unref (file->exact_context);
  clika_context_unref (file->context);
  g_free (file);
}

static gboolean
read_program (ClikaModelFile *file, const char *path, GBytes *bytes, ClikaEditFunc edit,
              gconstpointer data, GError **error)
{
  g_autoptr (ClikaGraph) graph = clika_onnx_read (path, bytes, &file->signature, error);

  if (!graph || (edit && !edit (&(ClikaEdit){graph, &file->signature}, data, error)))
    return FALSE;
  file->last_operators = list_last_operators (graph);
  file->weight_bytes = count_weight_bytes (graph);
  if (file->signature.unsupported->len > 0)
    return TRUE;
  file->program = clika_program_new (g_steal_pointer (&graph),
                                     (const ClikaPort *) file->signature.inputs->data, error);
  return file->program != NULL;
}

/* Tells this version of the file, and these options, from all others. NULL if that cannot be done.
 * The folder is where any external weights are found. */
static char *
make_key (const ClikaContext *context, const char *path)
{
  g_autofree char *folder_path = g_path_get_dirname (path);
  struct stat file, folder;

  if (stat (path, &file) != 0 || stat (folder_path, &folder) != 0)
    return NULL;

  gint64 changed = file.st_ctim.tv_sec * G_USEC_PER_SEC + file.st_ctim.tv_nsec / 1000;
  if (ABS (g_get_real_time () - changed) < SETTLING_TIME)
    return NULL;
  return g_strdup_printf ("%ju %ju %ju %jd %s %s %u %u %p %u %u %p %u", (uintmax_t) file.st_dev,
                          (uintmax_t) file.st_ino, (uintmax_t) folder.st_ino, (intmax_t) changed,
                          context->device->name, context->cpu_kernels->name, context->precision,
                          context->threads, (void *) context->allocator, context->favour,
                          context->tuning, (const void *) context->tuning_cache,
                          clika_registered_count ());
}

/* Returns the listed file that has @key, with one more user. Failing that, it lists @fresh, which
 * may be NULL. */
static ClikaModelFile *
find_or_list (const char *key, ClikaModelFile *fresh)
{
  G_LOCK (files);
  const GList *link = files;
  while (link && !g_str_equal (((ClikaModelFile *) link->data)->key, key))
    link = link->next;

  ClikaModelFile *file = link ? link->data : fresh;
  if (link) {
    file->n_users++;
  } else if (fresh) {
    fresh->key = g_strdup (key);
    files = g_list_prepend (files, fresh);
  }
  G_UNLOCK (files);
  return file;
}

ClikaModelFile *
clika_model_file_open (ClikaContext *context, const char *path, GBytes *bytes, ClikaEditFunc edit,
                       gconstpointer data, GError **error)
{
  g_autofree char *key = edit || bytes ? NULL : make_key (context, path);
  ClikaModelFile *file = key ? find_or_list (key, NULL) : NULL;
  if (file)
    return file;

  /* Read without the lock, so another thread may finish the same file first. */
  ClikaModelFile *fresh = g_new (ClikaModelFile, 1);
  *fresh = (ClikaModelFile){
      .context = clika_context_ref (context),
      .exact_context = clika_context_widen (context),
      .quota.limit = context->threads,
      .n_users = 1,
      .batchers = g_ptr_array_new_with_free_func ((GDestroyNotify) clika_batcher_free),
  };
  clika_signature_init (&fresh->signature);

  ClikaLoading loading;
  clika_loading_begin (&loading);
  gboolean read = read_program (fresh, path, bytes, edit, data, error);
  if (clika_loading_end (&loading, error) && read)
    file = key ? find_or_list (key, fresh) : fresh;
  if (file != fresh)
    free_file (fresh);
  return file;
}

void
clika_model_file_close (ClikaModelFile *file)
{
  G_LOCK (files);
  gboolean is_last = --file->n_users == 0;
  if (is_last)
    files = g_list_remove (files, file);
  G_UNLOCK (files);

  if (is_last)
    free_file (file);
}

guint
clika_model_file_count_users (const ClikaModelFile *file)
{
  G_LOCK (files);
  guint count = file->n_users;
  G_UNLOCK (files);
  return count;
}

ClikaBatcher *
clika_model_file_get_batcher (ClikaModelFile *file, const ClikaRequest *request)
{
  guint i = 0;

  G_LOCK (files);
  while (i < file->batchers->len && !clika_batcher_suits (file->batchers->pdata[i], request))
    i++;
  if (i == file->batchers->len)
    g_ptr_array_add (file->batchers, clika_batcher_new (request));
  ClikaBatcher *batcher = file->batchers->pdata[i];
  G_UNLOCK (files);
  return batcher;
}
