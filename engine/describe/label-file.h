/* Reading labels in the forms that people have them in. */
#pragma once

#include "engine/results/labels.h"

/* @n_classes, which may be 0, only tells whether a list numbered from 1 starts at the first class.
 * Whether the count is right is for the caller to say. */
ClikaLabels *clika_labels_read (const char *path, guint n_classes, GError **error);
ClikaLabels *clika_labels_parse_text (const char *text, guint n_classes, GError **error);

/* A list or dictionary in Python's notation. */
ClikaLabels *clika_labels_parse_literal (const char *text, guint n_classes, GError **error);
/* YAML or JSON: a list or dictionary, alone or under "names" or "id2label". */
ClikaLabels *clika_labels_parse_yaml (const char *text, guint n_classes, GError **error);

#define CLIKA_COLUMN_SEPARATORS ",;\t"

/* As a spreadsheet writes one: nothing but separators. */
gboolean clika_labels_is_empty_row (const char *line);
/* A copy of @lines, none of which is empty. If they are a table with headings, it has only the
 * rows' numbers and names. */
GStrv clika_labels_flatten_table (GStrv lines, GError **error);

/* Puts each of @names at the number in @indices, both arrays of strings, or in order if there are
 * no indices. A class that is left out is named by its number. */
ClikaLabels *clika_labels_arrange (const GPtrArray *indices, const GPtrArray *names,
                                   guint n_classes, GError **error);

/* A text recogniser's dictionary: one character on each line, and any character counts. The blank
 * goes in front and a space at the end, as far as @n_classes leaves room for them. */
ClikaLabels *clika_labels_parse_characters (const char *text, guint n_classes);
