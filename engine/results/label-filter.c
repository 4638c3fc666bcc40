#include <clika/label-filter.h>

#include "engine/core/text.h"
#include "engine/results/builder.h"

/* The caches start again past these sizes, for streams whose labels keep changing. */
enum {
  MOST_LABELS = 4096,
  MOST_TABLES = 16,
};

typedef struct {
  char *typed, *folded;
  int number; /* or -1 */
} Name;

struct ClikaLabelFilter {
  GArray *names;
  GHashTable *folded; /* from a label to its folded form */
  GHashTable *known;  /* from a ClikaLabels to a gboolean for each name */
};

static char *
fold (const char *text)
{
  g_autofree char *normal = g_utf8_normalize (text, -1, G_NORMALIZE_DEFAULT);

  return g_utf8_casefold (normal, -1);
}

static void
clear_name (gpointer data)
{
  g_free (((Name *) data)->typed);
  g_free (((Name *) data)->folded);
}

ClikaLabelFilter *
clika_label_filter_new (const char *text)
{
  g_autofree char *valid = g_utf8_make_valid (text ? text : "", -1);
  g_auto (GStrv) parts = clika_text_split (valid, ",;");
  g_autoptr (GArray) names = g_array_new (FALSE, FALSE, sizeof (Name));

  g_array_set_clear_func (names, clear_name);
  for (char **part = parts; *part; part++) {
    guint64 number;

    const gboolean is_number = g_ascii_string_to_unsigned (*part, 10, 0, G_MAXINT, &number, NULL);
    const Name name = {g_strdup (*part), fold (*part), is_number ? (int) number : -1};
    g_array_append_val (names, name);
  }
  if (names->len == 0)
    return NULL;

  ClikaLabelFilter *filter = g_new (ClikaLabelFilter, 1);
  filter->names = g_steal_pointer (&names);
  filter->folded = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  filter->known = g_hash_table_new_full (NULL, NULL, (GDestroyNotify) clika_labels_unref, g_free);
  return filter;
}

void
clika_label_filter_free (ClikaLabelFilter *filter)
{
  if (!filter)
    return;
  g_array_unref (filter->names);
  g_hash_table_unref (filter->folded);
  g_hash_table_unref (filter->known);
  g_free (filter);
}

static gboolean
stands_for (ClikaLabelFilter *filter, const Name *name, const char *label, int index)
{
  char *folded = g_hash_table_lookup (filter->folded, label);

  if (!folded) {
    if (g_hash_table_size (filter->folded) >= MOST_LABELS)
      g_hash_table_remove_all (filter->folded);
    folded = fold (label);
    g_hash_table_insert (filter->folded, g_strdup (label), folded);
  }
  return g_str_equal (name->typed, "*") || g_str_equal (name->folded, folded) ||
         (index >= 0 && name->number == index);
}

gboolean
clika_label_filter_passes (ClikaLabelFilter *filter, const ClikaClass *category)
{
  if (!filter || !category)
    return FALSE;
  for (guint i = 0; i < filter->names->len; i++)
    if (stands_for (filter, &g_array_index (filter->names, Name, i), category->label,
                    category->index))
      return TRUE;
  return FALSE;
}

static const gboolean *
find_known_names (ClikaLabelFilter *filter, ClikaLabels *labels)
{
  gboolean *known = g_hash_table_lookup (filter->known, labels);
  if (known)
    return known;

  known = g_new0 (gboolean, filter->names->len);
  for (guint index = 0; index < labels->count; index++)
    for (guint i = 0; i < filter->names->len && clika_labels_want (labels, index); i++)
      known[i] |= stands_for (filter, &g_array_index (filter->names, Name, i), labels->names[index],
                              (int) index);
  if (g_hash_table_size (filter->known) >= MOST_TABLES)
    g_hash_table_remove_all (filter->known);
  g_hash_table_insert (filter->known, clika_labels_ref (labels), known);
  return known;
}

const char *
clika_label_filter_find_uncovered (ClikaLabelFilter *filter, const ClikaResults *results)
{
  if (!filter || !results)
    return NULL;

  const ClikaResultsFlags flags = clika_results_get_flags (results);

  /* Another's detector does not say what it knows. */
  if (flags & CLIKA_RESULTS_IMPORTED && !(flags & CLIKA_RESULTS_SKIPPED))
    return NULL;
  for (guint i = 0; i < filter->names->len; i++) {
    gboolean covered = FALSE;
    ClikaLabels *labels;

    for (guint table = 0; !covered && (labels = clika_results_get_labels (results, table)); table++)
      covered = find_known_names (filter, labels)[i];
    if (!covered)
      return g_array_index (filter->names, Name, i).typed;
  }
  return NULL;
}
