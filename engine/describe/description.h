/* The inside of a description, and the steps that fill it. */
#pragma once

#include "engine/describe/picture.h"

struct ClikaDescription {
  ClikaSettingStack settings;
  ClikaTaskKind task;
  ClikaPicture picture;
  /* ClikaPort: the model's outputs as they are at the input's size. The names are the model's, so
   * only those who hold the model may read them. */
  GArray *outputs;
  ClikaDecoder decoder; /* without a layout for CLIKA_TASK_RAW */
};

/* A copy of @description in which a live setting has another value. */
ClikaDescription *clika_description_change (const ClikaDescription *description, const char *name,
                                            const char *value, GError **error);

/* family.c */

void clika_description_take_family (ClikaDescription *description, guint family);
/* Takes the one family whose signature the outputs are, if there is one. Otherwise it adds the
 * names of the families that could read them to @possible. */
void clika_description_recognise (ClikaDescription *description, GPtrArray *possible);
/* Sets the decoder up to read the outputs with @layout. */
gboolean clika_description_fit (ClikaDescription *description, const ClikaOutputLayout *layout,
                                GError **error);

/* scores.c */

/* Whether a classifier's output is known to hold probabilities, and not logits. */
gboolean clika_description_find_probabilities (const ClikaDescription *description,
                                               ClikaModel *model, gboolean *found, GError **error);

/* vocabulary.c */

/* How many labels the sources give, the model's own first; 0 if none does. */
guint clika_description_count_labels (const ClikaDescription *description);
/* These give the decoder its labels, and which of them are wanted. */
gboolean clika_description_load_labels (ClikaDescription *description, GError **error);
gboolean clika_description_choose_classes (ClikaDescription *description, GError **error);
