#include "elements/infer/handler.h"

static const ClikaHandlerClass *const classes[] = {&clika_tensors, &clika_sound, &clika_pictures};

static const ClikaHandlerClass *
choose_class (const ClikaHandlerSource *source)
{
  const ClikaHandlerClass *const *klass = classes;

  while (klass < classes + G_N_ELEMENTS (classes) - 1 && !(*klass)->claims (source))
    klass++;
  return *klass;
}

int
clika_model_get_gpu (const ClikaModel *model)
{
  return clika_cuda_parse_device (clika_context_get_device (clika_model_get_context (model)));
}

ClikaHandler *
clika_handler_open (const ClikaHandlerSource *source, GError **error)
{
  const ClikaHandlerClass *klass = choose_class (source);
  g_autoptr (ClikaHandler) handler = g_atomic_rc_box_alloc0 (klass->size);

  handler->klass = klass;
  handler->model = clika_model_ref (source->model);
  handler->gpu = clika_model_get_gpu (source->model);
  g_mutex_init (&handler->lock);
  if (!klass->open (handler, source, error))
    return NULL;
  /* The runs that tried the model out are not the stream's. */
  handler->counted = clika_model_get_counts (handler->model);
  return g_steal_pointer (&handler);
}

ClikaHandler *
clika_handler_ref (ClikaHandler *handler)
{
  return g_atomic_rc_box_acquire (handler);
}

static void
clear_handler (gpointer data)
{
  ClikaHandler *handler = data;

  handler->klass->close (handler);
  while (handler->idle_works.head)
    g_free (g_queue_pop_head_link (&handler->idle_works)->data);
  g_mutex_clear (&handler->lock);
  clika_model_unref (handler->model);
}

void
clika_handler_unref (ClikaHandler *handler)
{
  g_atomic_rc_box_release_full (handler, clear_handler);
}

GstCaps *
clika_handler_get_caps (ClikaHandler *handler)
{
  return handler->klass->get_caps ? handler->klass->get_caps (handler)
                                  : gst_caps_from_string (handler->klass->caps);
}

static const char *
name_kind (const char *type)
{
  return g_str_has_prefix (type, "audio/")   ? "sound"
         : g_str_has_prefix (type, "video/") ? "pictures"
                                             : "plain tensors, for which media=tensors must be set";
}

gboolean
clika_handler_set_caps (ClikaHandler *handler, GstCaps *caps, GError **error)
{
  const char *type = gst_structure_get_name (gst_caps_get_structure (caps, 0));

  if (g_str_has_prefix (handler->klass->caps, type))
    return handler->klass->set_caps (handler, caps, error);
  g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_WRONG_TYPE,
               "The model %s needs %s, and the stream is %s (%s)",
               clika_model_get_path (handler->model), handler->klass->name, name_kind (type), type);
  return FALSE;
}

ClikaWork *
clika_work_new (ClikaHandler *handler)
{
  g_mutex_lock (&handler->lock);
  GList *idle = g_queue_pop_head_link (&handler->idle_works);
  g_mutex_unlock (&handler->lock);

  ClikaWork *work = idle ? idle->data : g_malloc (handler->klass->work_size);
  memset (work, 0, handler->klass->work_size);
  work->handler = clika_handler_ref (handler);
  work->link.data = work;
  return work;
}

void
clika_work_free (ClikaWork *work)
{
  ClikaHandler *handler = work->handler;

  gst_clear_buffer (&work->buffer);
  gst_clear_event (&work->event);
  g_clear_error (&work->error);
  g_clear_pointer (&work->warning, g_free);
  g_mutex_lock (&handler->lock);
  g_queue_push_head_link (&handler->idle_works, &work->link);
  g_mutex_unlock (&handler->lock);
  clika_handler_unref (handler);
}

/* A buffer that others hold too gets a new header. Its payload stays shared, unless its memory
 * forbids that. */
void
clika_work_make_writable (ClikaWork *work)
{
  if (gst_buffer_is_writable (work->buffer))
    return;

  g_autoptr (GstBuffer) original = work->buffer;
  work->buffer = gst_buffer_copy (original);
  for (guint i = 0; i < gst_buffer_n_memory (work->buffer); i++)
    if (gst_buffer_peek_memory (work->buffer, i) != gst_buffer_peek_memory (original, i))
      work->bytes_copied += gst_buffer_peek_memory (work->buffer, i)->size;
}
