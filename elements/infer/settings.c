#include "elements/infer/settings.h"

#include "elements/infer/properties.h"

struct ClikaSettings {
  GstElement *element;
  GstPad *sink_pad;

  GMutex lock; /* guards the rest */
  GHashTable *accepted;
  GHashTable *proposed;  /* the changes that come with a new model, until it takes over */
  GHashTable *staged;    /* those that have not been committed */
  ClikaHandler *handler; /* from start to stop */
  ClikaHandler *_Atomic successor;
  guint proposal; /* counts changes to @proposed, so that a load can tell that it is stale */
  gboolean loading;
  GQueue warnings; /* posted once the lock is free, since a handler may read a property */
};

ClikaSettings *
clika_settings_new (GstElement *element, GstPad *sink_pad)
{
  ClikaSettings *settings = g_new0 (ClikaSettings, 1);

  settings->element = element;
  settings->sink_pad = sink_pad;
  g_mutex_init (&settings->lock);
  settings->accepted = clika_properties_new ();
  settings->proposed = clika_properties_new ();
  settings->staged = clika_properties_new ();
  return settings;
}

void
clika_settings_free (ClikaSettings *settings)
{
  clika_settings_stop (settings);
  g_hash_table_unref (settings->staged);
  g_hash_table_unref (settings->proposed);
  g_hash_table_unref (settings->accepted);
  g_mutex_clear (&settings->lock);
  g_free (settings);
}

static void
unlock_and_warn (ClikaSettings *settings)
{
  GQueue warnings = settings->warnings;

  g_queue_init (&settings->warnings);
  g_mutex_unlock (&settings->lock);
  while (warnings.head) {
    g_autofree char *text = g_queue_pop_head (&warnings);
    GST_ELEMENT_WARNING (settings->element, RESOURCE, SETTINGS, ("%s", text), (NULL));
  }
}

/* From here to the public functions, everything needs the lock. */

static void
refuse (ClikaSettings *settings, const char *name, const GError *error)
{
  g_queue_push_tail (&settings->warnings,
                     g_strdup_printf ("%s stays as it was: %s", name, error->message));
}

static void
move_values (GHashTable *to, GHashTable *from)
{
  clika_properties_update (to, from);
  g_hash_table_remove_all (from);
}

static void
forget_successor (ClikaSettings *settings)
{
  ClikaHandler *successor = settings->successor;

  settings->proposal++;
  settings->successor = NULL;
  g_clear_pointer (&successor, clika_handler_unref);
}

static void
reject_proposal (ClikaSettings *settings, const GError *error)
{
  refuse (settings, "model", error);
  g_hash_table_remove_all (settings->proposed);
}

static void
change_running_handler (ClikaSettings *settings)
{
  GHashTableIter iter;
  gpointer name, value;

  g_hash_table_iter_init (&iter, settings->staged);
  while (g_hash_table_iter_next (&iter, &name, &value)) {
    if (!clika_setting_is_live (name))
      continue;

    g_autofree char *text = clika_property_to_text (value);
    g_autoptr (GError) error = NULL;
    if (!settings->handler->klass->set (settings->handler, name, text, &error)) {
      refuse (settings, name, error);
      g_hash_table_iter_remove (&iter);
    }
  }
}

/* Drops the lock while it loads. */
static void
load_proposal (ClikaSettings *settings)
{
  g_autoptr (GHashTable) values = clika_properties_new ();
  g_autoptr (GError) error = NULL;
  guint proposal = settings->proposal;

  clika_properties_update (values, settings->accepted);
  clika_properties_update (values, settings->proposed);
  g_mutex_unlock (&settings->lock);
  g_autoptr (ClikaHandler) handler = clika_properties_open (values, settings->sink_pad, &error);
  g_mutex_lock (&settings->lock);

  if (proposal != settings->proposal)
    return;
  if (handler)
    settings->successor = g_steal_pointer (&handler);
  else
    reject_proposal (settings, error);
}

static void
load_in_background (GstElement *element G_GNUC_UNUSED, gpointer data)
{
  ClikaSettings *settings = data;

  g_mutex_lock (&settings->lock);
  while (g_hash_table_size (settings->proposed) > 0 && !settings->successor)
    load_proposal (settings);
  settings->loading = FALSE;
  unlock_and_warn (settings);
}

void
clika_settings_set (ClikaSettings *settings, const GParamSpec *spec, const GValue *value)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&settings->lock);

  clika_properties_set (settings->handler ? settings->staged : settings->accepted, spec->name,
                        value);
}

void
clika_settings_commit (ClikaSettings *settings)
{
  g_mutex_lock (&settings->lock);
  if (g_hash_table_contains (settings->staged, "model") ||
      (g_hash_table_size (settings->staged) > 0 && g_hash_table_size (settings->proposed) > 0)) {
    move_values (settings->proposed, settings->staged);
    forget_successor (settings);
    if (!settings->loading)
      gst_element_call_async (settings->element, load_in_background, settings, NULL);
    settings->loading = TRUE;
  } else {
    change_running_handler (settings);
    move_values (settings->accepted, settings->staged);
  }
  unlock_and_warn (settings);
}

void
clika_settings_get (ClikaSettings *settings, GParamSpec *spec, GValue *value)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&settings->lock);
  GHashTable *tables[] = {settings->staged, settings->proposed, settings->accepted};
  const GValue *stored = NULL;

  for (gsize i = 0; !stored && i < G_N_ELEMENTS (tables); i++)
    stored = g_hash_table_lookup (tables[i], spec->name);
  g_value_copy (stored ? stored : g_param_spec_get_default_value (spec), value);
}

int
clika_settings_foresee_gpu (ClikaSettings *settings)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&settings->lock);
  g_autoptr (ClikaModel) model = clika_properties_load_model (settings->accepted, NULL);

  return model ? clika_model_get_gpu (model) : -1;
}

ClikaHandler *
clika_settings_start (ClikaSettings *settings, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&settings->lock);

  settings->handler = clika_properties_open (settings->accepted, settings->sink_pad, error);
  return settings->handler ? clika_handler_ref (settings->handler) : NULL;
}

void
clika_settings_stop (ClikaSettings *settings)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&settings->lock);

  forget_successor (settings);
  move_values (settings->accepted, settings->proposed);
  move_values (settings->accepted, settings->staged);
  g_clear_pointer (&settings->handler, clika_handler_unref);
}

gboolean
clika_settings_has_successor (ClikaSettings *settings)
{
  return settings->successor != NULL;
}

ClikaHandler *
clika_settings_take_successor (ClikaSettings *settings, GstCaps *caps)
{
  g_autoptr (GError) error = NULL;
  ClikaHandler *taken = NULL;

  g_mutex_lock (&settings->lock);
  g_autoptr (ClikaHandler) successor = settings->successor;
  settings->successor = NULL;
  if (successor && caps && !clika_handler_set_caps (successor, caps, &error)) {
    reject_proposal (settings, error);
  } else if (successor) {
    move_values (settings->accepted, settings->proposed);
    clika_handler_unref (settings->handler);
    settings->handler = clika_handler_ref (successor);
    taken = g_steal_pointer (&successor);
  }
  unlock_and_warn (settings);
  return taken;
}
