#include "engine/results/labels.h"

#include <string.h>

ClikaLabels *
clika_labels_new (GPtrArray *names)
{
  ClikaLabels *labels = g_atomic_rc_box_new0 (ClikaLabels);

  labels->count = names->len;
  g_ptr_array_add (names, NULL);
  labels->names = (char **) g_ptr_array_free (names, FALSE);
  return labels;
}

ClikaLabels *
clika_labels_new_numbered (guint count)
{
  GPtrArray *names = g_ptr_array_new ();

  for (guint i = 0; i < count; i++)
    g_ptr_array_add (names, g_strdup_printf ("%u", i));
  return clika_labels_new (names);
}

ClikaLabels *
clika_labels_new_for_outputs (const ClikaModel *model)
{
  GPtrArray *names = g_ptr_array_new ();

  for (guint slot = 0; slot < clika_model_get_n_outputs (model); slot++)
    g_ptr_array_add (names, g_utf8_make_valid (clika_model_get_output (model, slot)->name, -1));
  return clika_labels_new (names);
}

/* The tracker knows a model by its table, so an unchanged one stays. */
ClikaLabels *
clika_labels_choose (ClikaLabels *labels, guint8 *wanted)
{
  if (wanted && labels->wanted ? memcmp (wanted, labels->wanted, labels->count) == 0
                               : wanted == labels->wanted) {
    g_free (wanted);
    return clika_labels_ref (labels);
  }
  return g_atomic_rc_box_dup (sizeof *labels,
                              (&(ClikaLabels){labels->count, g_strdupv (labels->names), wanted}));
}

ClikaLabels *
clika_labels_ref (ClikaLabels *labels)
{
  return g_atomic_rc_box_acquire (labels);
}

static void
clear_labels (gpointer data)
{
  g_strfreev (((ClikaLabels *) data)->names);
  g_free (((ClikaLabels *) data)->wanted);
}

void
clika_labels_unref (ClikaLabels *labels)
{
  g_atomic_rc_box_release_full (labels, clear_labels);
}
