/* The inside of a description, and the steps that fill it. */
#pragma once

#include "engine/describe/picture.h"

struct ClikaDescription {
  ClikaSettingStack settings;
  ClikaMedium medium;
  ClikaTaskKind task;
  ClikaPicture picture;
  gpointer details; /* the medium's own: NULL, or a GAtomicRcBox that changed copies share */
  /* ClikaPort: the model's outputs as they are at the input's size. The names are the model's, so
   * only those who hold the model may read them. */
  GArray *outputs;
  ClikaDecoder decoder; /* without a layout for CLIKA_TASK_RAW */
};

/* What differs between the kinds of input. */
typedef struct {
  const char *noun; /* for messages */
  /* Optional. Whether the model is of this kind, when no setting or family says. */
  gboolean (*claims) (const ClikaDescription *description, const ClikaModel *model);
  /* Fills all but what the live settings steer. The caller's settings, the model's file and a
   * family that was named or has the model's signature are on the stack already. */
  gboolean (*describe) (ClikaDescription *description, ClikaModel *model, GError **error);
  /* Optional. Compiles the model for the input that was described. */
  gboolean (*compile) (const ClikaDescription *description, ClikaModel *model, GError **error);
  GDestroyNotify clear_details;
} ClikaMediumClass;

extern const ClikaMediumClass clika_picture_medium, clika_sound_medium, clika_tensor_medium;

/* One that has nothing yet but the caller's settings. */
ClikaDescription *clika_description_begin (GHashTable *settings, GError **error);

/* The value in force, or NULL. */
const ClikaSetting *clika_description_get (const ClikaDescription *description, ClikaKey key);

static inline const ClikaPort *
clika_description_get_output (const ClikaDescription *description, guint slot)
{
  return &g_array_index (description->outputs, ClikaPort, slot);
}

/* Whether the setting means anything for the medium and the task. */
gboolean clika_description_uses (const ClikaDescription *description, ClikaKey key);
/* Notes something that the model itself shows. */
void clika_description_reveal (ClikaDescription *description, ClikaKey key, const char *text);
/* Takes the outputs' types and shapes from a prepared request. */
void clika_description_take_outputs (ClikaDescription *description, const ClikaModel *model,
                                     const ClikaRequest *request);
/* Wires the inputs that are not @fed by the settings "state" and "inputs", as clika_wiring_new().
 */
ClikaWiring *clika_description_wire (ClikaDescription *description, const ClikaModel *model,
                                     guint64 fed, const char *defaults, GPtrArray *missing,
                                     GError **error);
/* Adds "name (its values and @remark)" to @missing, an array that frees its strings. */
void clika_description_ask_for (GPtrArray *missing, ClikaKey key, const char *remark);
/* Fails with one message for all of @missing, unless it is empty. */
gboolean clika_description_check_missing (GPtrArray *missing, GError **error);
/* Fails, because the task is one for another medium. */
gboolean clika_description_refuse_task (const ClikaDescription *description, GError **error);
/* Shows whatever is wrong with the model for its input, before the first run. */
gboolean clika_description_compile (const ClikaDescription *description, ClikaModel *model,
                                    GError **error);

/* A copy of @description in which a live setting has another value. */
ClikaDescription *clika_description_change (const ClikaDescription *description, const char *name,
                                            const char *value, GError **error);

/* family.c */

void clika_description_take_family (ClikaDescription *description, guint family);
/* Takes the one family whose signature the outputs are, if there is one. Otherwise it adds the
 * names of the families that could read them to @possible. */
void clika_description_recognise (ClikaDescription *description, GPtrArray *possible);
/* Sets the decoder up to read the outputs with @layout. On failure nothing changes. */
gboolean clika_description_fit (ClikaDescription *description, const ClikaOutputLayout *layout,
                                GError **error);

/* picture-medium.c */

/* NULL unless the frame is cut into tiles. */
const ClikaSetting *clika_description_get_tiles (const ClikaDescription *description);

/* picture-task.c */

/* Whether the results are objects or a map, which have a place in the picture. */
gboolean clika_description_gives_places (const ClikaDescription *description);
/* Settles what the outputs mean as far as the model shows it, and asks for the rest in @missing.
 * @possible names the families that could give them. */
gboolean clika_description_find_task (ClikaDescription *description, ClikaModel *model,
                                      GPtrArray *possible, GPtrArray *missing, GError **error);
/* Sets the decoder up, once nothing is missing. */
gboolean clika_description_configure_task (ClikaDescription *description, ClikaModel *model,
                                           GError **error);

/* signature.c */

/* Takes the family that is named, or else the first whose "signature" the model's ports match. */
void clika_description_match_signature (ClikaDescription *description, const ClikaModel *model);

/* scores.c */

/* Whether the operator that computes the output in @slot shows that it holds probabilities, and not
 * logits. If it shows neither, @found is left alone and the answer is FALSE. */
gboolean clika_scores_show_kind (const ClikaModel *model, guint slot, gboolean *found);
/* Whether an output of some run holds probabilities: all in 0..1, and the first @n_summed of them,
 * unless that is 0, summing to 1. */
gboolean clika_scores_are_probabilities (const ClikaTensor *scores, gint64 n_summed);
/* Asks both about the output of a picture model that the decoder reads. */
gboolean clika_description_find_probabilities (const ClikaDescription *description,
                                               ClikaModel *model, gboolean *found, GError **error);

/* boxes.c */

/* For the detectors whose shapes do not show how far the graph has decoded them: takes "scores" and
 * "anchors", and makes sure in a trial run that the outputs are what the layout expects. */
gboolean clika_description_configure_boxes (ClikaDescription *description, ClikaModel *model,
                                            GError **error);

/* vocabulary.c */

/* How many labels the sources give, the model's own first; 0 if none does. */
guint clika_description_count_labels (const ClikaDescription *description);
/* These give the decoder its labels, and which of them are wanted. */
gboolean clika_description_load_labels (ClikaDescription *description, GError **error);
gboolean clika_description_choose_classes (ClikaDescription *description, GError **error);
