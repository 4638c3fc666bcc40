/* Labels as a spreadsheet or a data set has them: a row for each, under a row of headings. */
#include "engine/core/error.h"
#include "engine/describe/label-file.h"

/* Patterns of headings, the surest first. */
static const char *const name_headings[] = {"name$", "^(label|class|category)$", NULL};
static const char *const index_headings[] = {"(id|idx|index)$", "^(label|class|category)$", NULL};

gboolean
clika_labels_is_empty_row (const char *line)
{
  return !line[strspn (line, CLIKA_COLUMN_SEPARATORS)];
}

static GRegex *
new_splitter (const char *headings)
{
  const char *separator = strpbrk (headings, CLIKA_COLUMN_SEPARATORS);

  if (!separator)
    return NULL;

  /* What stands in quotes is passed over. */
  g_autofree char *pattern = g_strdup_printf ("\"[^\"]*+\"(*SKIP)(*FAIL)|%c", *separator);
  return g_regex_new (pattern, G_REGEX_RAW, 0, NULL);
}

static GStrv
split_row (const GRegex *splitter, const char *row)
{
  GStrv cells = g_regex_split (splitter, row, 0);

  for (GStrv cell = cells; *cell; cell++)
    g_strstrip (g_strdelimit (*cell, "\"", ' '));
  return cells;
}

static gboolean
is_number (const char *cell)
{
  return g_ascii_isdigit (cell[0]) && !cell[strspn (cell, "0123456789.,eE+")];
}

/* The column with one of those headings that starts with a number, or with none. -1 if there is no
 * such column. */
static int
find_column (GStrv headings, GStrv first_row, const char *const *patterns, gboolean numbers)
{
  for (; *patterns; patterns++) {
    g_autoptr (GRegex) pattern = g_regex_new (*patterns, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);

    for (int i = 0; headings[i] && first_row[i]; i++)
      if (is_number (first_row[i]) == numbers && g_regex_match (pattern, headings[i], 0, NULL))
        return i;
  }
  return -1;
}

static GStrv
take_columns (const GRegex *splitter, GStrv rows, int indices, int names, GError **error)
{
  g_autoptr (GStrvBuilder) lines = g_strv_builder_new ();

  for (; *rows; rows++) {
    g_auto (GStrv) cells = split_row (splitter, *rows);

    if ((int) g_strv_length (cells) <= MAX (indices, names)) {
      (void) CLIKA_FAIL (error, INVALID_ARGUMENT, "the row '%s' has too few columns", *rows);
      return NULL;
    }
    if (!*cells[names])
      continue;

    g_autofree char *line = indices < 0 ? g_strdup (cells[names])
                                        : g_strjoin ("\t", cells[indices], cells[names], NULL);
    g_strv_builder_add (lines, line);
  }
  return g_strv_builder_end (lines);
}

GStrv
clika_labels_flatten_table (GStrv lines, GError **error)
{
  g_autoptr (GRegex) splitter = lines[0] && lines[1] ? new_splitter (lines[0]) : NULL;

  if (!splitter)
    return g_strdupv (lines);

  GStrv rows = lines + 1;
  while (rows[1] && clika_labels_is_empty_row (*rows))
    rows++;

  g_auto (GStrv) headings = split_row (splitter, lines[0]);
  g_auto (GStrv) first_row = split_row (splitter, *rows);
  const int names = find_column (headings, first_row, name_headings, FALSE);
  const int indices = find_column (headings, first_row, index_headings, TRUE);

  /* Headings that are not known show by the numbering that starts below them. */
  if (is_number (headings[0]) || g_strv_length (first_row) < 2 ||
      (names < 0 && !g_str_equal (first_row[0], "0")))
    return g_strdupv (lines);
  if (names < 0 && g_strv_length (headings) > 2) {
    (void) CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "the headings '%s' do not say which column has the labels; call it 'name'",
                       lines[0]);
    return NULL;
  }
  return take_columns (splitter, rows, indices < 0 && is_number (first_row[0]) ? 0 : indices,
                       names < 0 ? 1 : names, error);
}
