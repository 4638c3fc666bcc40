/* A reference-counted, immutable table of names, which results point into and keep alive. */
#pragma once

#include <clika/model.h>

/* Far above the largest vocabularies of picture models. */
#define CLIKA_MAX_CLASSES 1000000

typedef struct {
  guint count;
  char **names;
  guint8 *wanted; /* for each name, whether its model reports it; NULL for all */
} ClikaLabels;

/* Takes @names, an array of strings. */
ClikaLabels *clika_labels_new (GPtrArray *names);
/* "0", "1" and so on. */
ClikaLabels *clika_labels_new_numbered (guint count);
/* The names of the model's outputs. */
ClikaLabels *clika_labels_new_for_outputs (const ClikaModel *model);
/* The same names, with another choice of them. Takes @wanted. */
ClikaLabels *clika_labels_choose (ClikaLabels *labels, guint8 *wanted);
ClikaLabels *clika_labels_ref (ClikaLabels *labels);
void clika_labels_unref (ClikaLabels *labels);

static inline gboolean
clika_labels_want (const ClikaLabels *labels, guint index)
{
  return !labels->wanted || labels->wanted[index];
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaLabels, clika_labels_unref)
