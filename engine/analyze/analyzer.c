#include <clika/analyzer.h>

#include "engine/core/error.h"
#include "engine/describe/description.h"

struct ClikaAnalyzer {
  ClikaModel *model;
  GMutex change_lock; /* orders changes, which may read a file, without holding up the jobs */
  GMutex lock;        /* guards @description */
  ClikaDescription *description;
};

/* Comes before the description: asking for settings is no help if the model could not run. */
static gboolean
check_support (const ClikaModel *model, GError **error)
{
  g_autoptr (GError) not_pictures = NULL;

  if (clika_model_check_support (model, error))
    return TRUE;
  if (!clika_picture_find_input (model, &(guint){0}, &not_pictures))
    g_prefix_error (error, "%s; also, ", not_pictures->message);
  return FALSE;
}

ClikaAnalyzer *
clika_analyzer_new (ClikaModel *model, GHashTable *settings, GError **error)
{
  if (!CLIKA_GIVEN (model, error))
    return NULL;
  if (!check_support (model, error))
    return NULL;
  g_autoptr (ClikaDescription) description = clika_description_new (model, settings, error);
  if (!description || !clika_description_compile (description, model, error))
    return NULL;

  ClikaAnalyzer *analyzer = g_atomic_rc_box_new0 (ClikaAnalyzer);
  analyzer->model = clika_model_ref (model);
  analyzer->description = g_steal_pointer (&description);
  g_mutex_init (&analyzer->change_lock);
  g_mutex_init (&analyzer->lock);
  return analyzer;
}

ClikaAnalyzer *
clika_analyzer_ref (ClikaAnalyzer *analyzer)
{
  return analyzer ? g_atomic_rc_box_acquire (analyzer) : NULL;
}

static void
clear_analyzer (gpointer data)
{
  ClikaAnalyzer *analyzer = data;

  clika_description_unref (analyzer->description);
  clika_model_unref (analyzer->model);
  g_mutex_clear (&analyzer->change_lock);
  g_mutex_clear (&analyzer->lock);
}

void
clika_analyzer_unref (ClikaAnalyzer *analyzer)
{
  if (analyzer)
    g_atomic_rc_box_release_full (analyzer, clear_analyzer);
}

ClikaModel *
clika_analyzer_get_model (const ClikaAnalyzer *analyzer)
{
  return analyzer ? analyzer->model : NULL;
}

ClikaDescription *
clika_analyzer_get_description (ClikaAnalyzer *analyzer)
{
  if (!analyzer)
    return NULL;
  g_mutex_lock (&analyzer->lock);
  ClikaDescription *description = clika_description_ref (analyzer->description);
  g_mutex_unlock (&analyzer->lock);
  return description;
}

gboolean
clika_analyzer_set (ClikaAnalyzer *analyzer, const char *name, const char *value, GError **error)
{
  if (!CLIKA_GIVEN (analyzer, error) || !CLIKA_GIVEN (name, error))
    return FALSE;
  g_mutex_lock (&analyzer->change_lock);
  ClikaDescription *old = analyzer->description;
  ClikaDescription *changed = clika_description_change (old, name, value, error);
  if (changed) {
    g_mutex_lock (&analyzer->lock);
    analyzer->description = changed;
    g_mutex_unlock (&analyzer->lock);
    clika_description_unref (old);
  }
  g_mutex_unlock (&analyzer->change_lock);
  return changed != NULL;
}
