#include "engine/describe/label-file.h"

#include <math.h>

#include "engine/core/error.h"
#include "engine/core/text.h"

#define DIGITS "0123456789"
#define INDEX_SEPARATORS " \t:;,="
#define SYNSET_DIGITS 8

static gboolean
place_names (GPtrArray *table, const GPtrArray *indices, const GPtrArray *names, GError **error)
{
  if (names->len == 0)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "there are no labels in it");
  if (names->len > CLIKA_MAX_CLASSES)
    return CLIKA_FAIL (error, LIMIT_EXCEEDED, "there are more than %d labels", CLIKA_MAX_CLASSES);

  for (guint i = 0; i < names->len; i++) {
    guint64 index = i;

    if (indices->len > 0 &&
        !g_ascii_string_to_unsigned (indices->pdata[i], 10, 0, CLIKA_MAX_CLASSES - 1, &index, NULL))
      return CLIKA_FAIL (error, INVALID_ARGUMENT, "'%s' is not a class number from 0 to %d",
                         (char *) indices->pdata[i], CLIKA_MAX_CLASSES - 1);
    if (index >= table->len)
      g_ptr_array_set_size (table, (int) index + 1);
    if (table->pdata[index])
      return CLIKA_FAIL (error, INVALID_ARGUMENT, "class %u is both '%s' and '%s'", (guint) index,
                         (char *) table->pdata[index], (char *) names->pdata[i]);
    table->pdata[index] = g_utf8_make_valid (names->pdata[i], -1);
  }
  return TRUE;
}

ClikaLabels *
clika_labels_arrange (const GPtrArray *indices, const GPtrArray *names, guint n_classes,
                      GError **error)
{
  g_autoptr (GPtrArray) table = g_ptr_array_new_with_free_func (g_free);

  if (!place_names (table, indices, names, error))
    return NULL;
  if (!table->pdata[0] && table->len == n_classes + 1)
    g_ptr_array_remove_index (table, 0);
  for (guint i = 0; i < table->len; i++)
    if (!table->pdata[i])
      table->pdata[i] = g_strdup_printf ("%u", i);
  return clika_labels_new (g_steal_pointer (&table));
}

/* GVariant's text format is Python's, but for escapes of two hexadecimal digits. */
static char *
widen_escapes (const char *literal)
{
  GString *wide = g_string_new (NULL);

  for (const char *c = literal; *c; c++) {
    g_string_append_c (wide, *c);
    if (c[0] != '\\' || !c[1])
      continue;
    if (*++c == 'x')
      g_string_append (wide, "u00");
    else
      g_string_append_c (wide, *c);
  }
  return g_string_free (wide, FALSE);
}

static char *
variant_to_text (GVariant *value)
{
  return g_variant_is_of_type (value, G_VARIANT_TYPE_STRING) ? g_variant_dup_string (value, NULL)
                                                             : g_variant_print (value, FALSE);
}

ClikaLabels *
clika_labels_parse_literal (const char *text, guint n_classes, GError **error)
{
  g_autofree char *literal = g_strstrip (widen_escapes (text));
  g_autoptr (GVariant) list = g_variant_parse (NULL, literal, NULL, NULL, NULL);
  g_autoptr (GPtrArray) indices = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);

  if (!list || !g_variant_is_of_type (list, G_VARIANT_TYPE_ARRAY)) {
    (void) CLIKA_FAIL (error, INVALID_ARGUMENT, "it is not a list such as {0: 'cat', 1: 'dog'}");
    return NULL;
  }
  for (gsize i = 0; i < g_variant_n_children (list); i++) {
    g_autoptr (GVariant) item = g_variant_get_child_value (list, i);
    g_autoptr (GVariant) index = NULL, name = NULL;

    if (g_variant_is_of_type (item, G_VARIANT_TYPE_DICT_ENTRY)) {
      g_variant_get (item, "{@?@*}", &index, &name);
      g_ptr_array_add (indices, variant_to_text (index));
    }
    g_ptr_array_add (names, variant_to_text (name ? name : item));
  }
  return clika_labels_arrange (indices, names, n_classes, error);
}

/* The start of "12 zebra" or "12: zebra". A spreadsheet may quote the number, or write it as 12.0
 * or 1.2E+01, or as 12,0 where a comma does not end the column. */
static const char index_pattern[] =
    "^(\"?)(\\d++(?:\\.\\d*+|,\\d++(?=[\\dE+]*+[\";\\t]))?(?:[eE]\\+?\\d++)?)\\1"
    "([" INDEX_SEPARATORS "]++)(?=.)";

/* Returns the line's number, without a fraction of zero, and where its name starts. NULL if it has
 * none, as in "0.5 litres". */
static char *
read_index (const GRegex *pattern, char *line, char **name)
{
  g_autoptr (GMatchInfo) match = NULL;
  int gap, end;

  if (!g_regex_match (pattern, line, 0, &match))
    return NULL;
  g_match_info_fetch_pos (match, 3, &gap, &end);
  *name = line + end;

  g_autofree char *index = g_strdelimit (g_match_info_fetch (match, 2), ",", '.');
  const double number = g_ascii_strtod (index, NULL);
  if (number != floor (number))
    return line[gap] == ' ' ? NULL : g_steal_pointer (&index);
  return number < CLIKA_MAX_CLASSES ? g_strdup_printf ("%u", (guint) number)
                                    : g_steal_pointer (&index);
}

/* Returns whether the lines are a numbered list. Numbers count from 0 or 1, so "30 km/h" and
 * "50 km/h" are names. @stray gets a line that has no number although most have, in a column. */
static gboolean
read_indices (GStrv lines, GPtrArray *indices, GPtrArray *names, const char **stray)
{
  g_autoptr (GRegex) pattern = g_regex_new (index_pattern, G_REGEX_RAW, 0, NULL);
  const char *unnumbered = NULL;
  gboolean has_start = FALSE;
  guint n_lines = 0, n_in_columns = 0;

  for (; *lines; lines++) {
    if (clika_labels_is_empty_row (*lines))
      continue;

    char *name, *index = read_index (pattern, *lines, &name);
    n_lines++;
    if (!index) {
      unnumbered = unnumbered ? unnumbered : *lines;
      continue;
    }
    has_start |= g_str_equal (index, "0") || g_str_equal (index, "1");
    n_in_columns += strchr (CLIKA_COLUMN_SEPARATORS, name[-1]) != NULL;
    g_ptr_array_add (indices, index);
    g_ptr_array_add (names, name);
  }
  *stray = has_start && 2 * n_in_columns > n_lines ? unnumbered : NULL;
  return has_start && !unnumbered;
}

/* Takes off empty columns and quotes, and cuts "n01440764 tench, Tinca tinca" to "tench". */
static char *
tidy_name (char *name)
{
  gsize length = strlen (name);

  while (length > 1 && strchr (",;", name[length - 1]))
    name[--length] = '\0';
  if (length > 2 && strchr ("'\"", name[0]) && name[length - 1] == name[0]) {
    name[length - 1] = '\0';
    name++;
  }
  if (name[0] == 'n' && strspn (name + 1, DIGITS) == SYNSET_DIGITS) {
    char *end = name + 1 + SYNSET_DIGITS, *first = end + strspn (end, INDEX_SEPARATORS);
    if (first > end && *first) {
      name = first;
      name[strcspn (name, ",")] = '\0';
    }
  }
  return g_strstrip (name);
}

static GStrv
split_entries (const char *text, guint n_classes, GError **error)
{
  g_auto (GStrv) lines = clika_text_split (text, "\n");

  if (g_strv_length (lines) != 1)
    return clika_labels_flatten_table (lines, error);
  return clika_text_split (lines[0], strchr (lines[0], ';') || n_classes == 1 ? ";" : ",");
}

ClikaLabels *
clika_labels_parse_text (const char *text, guint n_classes, GError **error)
{
  /* A plain list too may start with a bracket, as in "[blank]". */
  if (g_regex_match_simple ("^\\s*(\\{\\s*['\"0-9]|\\[\\s*['\"])", text, G_REGEX_RAW, 0))
    return clika_labels_parse_literal (text, n_classes, error);

  g_auto (GStrv) entries = split_entries (text, n_classes, error);
  if (!entries)
    return NULL;

  g_autoptr (GPtrArray) indices = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  const char *stray;

  if (!read_indices (entries, indices, names, &stray)) {
    if (stray) {
      (void) CLIKA_FAIL (error, INVALID_ARGUMENT,
                         "the line '%s' has no class number, and the others have", stray);
      return NULL;
    }
    g_ptr_array_set_size (indices, 0);
    g_ptr_array_set_size (names, 0);
    for (GStrv entry = entries; *entry; entry++)
      g_ptr_array_add (names, *entry);
  }
  for (guint i = 0; i < names->len; i++)
    names->pdata[i] = tidy_name (names->pdata[i]);
  return clika_labels_arrange (indices, names, n_classes, error);
}

ClikaLabels *
clika_labels_read (const char *path, guint n_classes, GError **error)
{
  g_autofree char *text = clika_text_read (path, CLIKA_SMALL_FILE_MEGABYTES, error);
  g_autofree char *name = g_ascii_strdown (path, -1);

  if (!text)
    return NULL;
  if (g_str_has_suffix (name, ".yaml") || g_str_has_suffix (name, ".yml") ||
      g_str_has_suffix (name, ".json"))
    return clika_labels_parse_yaml (text, n_classes, error);
  return clika_labels_parse_text (text, n_classes, error);
}

ClikaLabels *
clika_labels_parse_characters (const char *text, guint n_classes)
{
  g_auto (GStrv) lines = g_strsplit_set (text, "\r\n", -1);
  GPtrArray *names = g_ptr_array_new ();

  for (GStrv line = lines; *line; line++)
    if (**line)
      g_ptr_array_add (names, g_strdup (*line));
  if (names->len + 2 == n_classes)
    g_ptr_array_add (names, g_strdup (" "));
  if (names->len + 1 == n_classes)
    g_ptr_array_insert (names, 0, g_strdup ("blank"));
  return clika_labels_new (names);
}
