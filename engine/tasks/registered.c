/* Other people's decoders, each as a layout that fits any outputs. */
#include "engine/core/error.h"
#include "engine/tasks/candidates.h"

typedef struct {
  ClikaOutputLayout layout; /* first, so that the layout is the decoder */
  ClikaDecodeFunc decode;
  gpointer user_data;
} Registered;

static ClikaFit
fit_anything (ClikaDecoder *decoder, G_GNUC_UNUSED const ClikaEvidence *evidence)
{
  decoder->n_classes = decoder->given.n_classes;
  return CLIKA_FIT_POSSIBLE;
}

static void
call_decoder (ClikaDecoding *decoding)
{
  const Registered *registered = (const Registered *) decoding->decoder->layout;
  g_autoptr (GError) error = NULL;

  if (!registered->decode (decoding, registered->user_data, &error))
    clika_decoding_fail (decoding, CLIKA_STATUS_INVALID_ARGUMENT, "the decoder '%s' failed: %s",
                         registered->layout.name, error ? error->message : "it gave no reason");
}

/* A candidate's row is where its keypoints wait, counted from 1, behind one whose score is their
 * number. */
static void
add_keypoints (ClikaDecoding *decoding, const ClikaCandidate *candidate, ClikaObject *object)
{
  const ClikaKeypoint *stored = decoding->scratch->buffers[CLIKA_BUFFER_KEYPOINTS].data;

  object->keypoints = stored + candidate->row;
  object->n_keypoints = (guint) stored[candidate->row - 1].score;
}

void
clika_decoding_add_object (ClikaDecoding *decoding, const ClikaObject *object)
{
  if (!decoding || !object)
    return;

  const guint count = MIN (object->n_keypoints, CLIKA_MAX_KEYPOINTS);
  const gsize first = decoding->n_keypoints + 1;

  if (decoding->decoder->layout->yields != CLIKA_RESULTS_OBJECTS ||
      !clika_may_pass (object->category.score, decoding->decoder->threshold))
    return;

  const int category = clika_decoding_find_class (decoding, (float) object->category.index);
  ClikaKeypoint *stored =
      clika_decoding_reserve (decoding, CLIKA_BUFFER_KEYPOINTS, first + count, sizeof *stored);
  if (category < 0 || !stored)
    return;

  stored[first - 1].score = (float) count;
  for (guint i = 0; i < count; i++) {
    stored[first + i] = object->keypoints[i];
    stored[first + i].x += 0 * object->keypoints[i].score; /* not finite if the score is not */
  }
  decoding->n_keypoints = first + count;
  clika_candidates_offer (decoding, &(ClikaCandidate){object->box, object->category.score, category,
                                                      first, object->angle});
}

void
clika_decoding_add_class (ClikaDecoding *decoding, int index, float score)
{
  if (decoding && decoding->decoder->layout->yields == CLIKA_RESULTS_CLASSES &&
      clika_decoding_find_class (decoding, (float) index) >= 0)
    clika_candidates_offer (decoding, &(ClikaCandidate){.score = score, .category = index});
}

void
clika_decoding_set_text (ClikaDecoding *decoding, const char *text)
{
  if (!decoding || !text)
    return;
  if (g_utf8_validate (text, -1, NULL))
    clika_results_set_text (decoding->results, text);
  else
    clika_decoding_fail (decoding, CLIKA_STATUS_INVALID_ARGUMENT,
                         "the decoder '%s' gave text that is not UTF-8",
                         decoding->decoder->layout->name);
}

const ClikaTensor *
clika_decoding_get_output (const ClikaDecoding *decoding, guint index)
{
  if (!decoding)
    return NULL;

  const ClikaDecoder *decoder = decoding->decoder;

  return index < decoder->n_outputs ? decoding->tensors[decoder->slots[index]] : NULL;
}

guint
clika_decoding_get_batch_index (const ClikaDecoding *decoding)
{
  return decoding ? decoding->item : 0;
}

const ClikaFrameInput *
clika_decoding_get_input (const ClikaDecoding *decoding)
{
  return decoding ? &decoding->decoder->given.input : NULL;
}

float
clika_decoding_get_threshold (const ClikaDecoding *decoding)
{
  return decoding ? decoding->decoder->threshold : 0;
}

gboolean
clika_register_decoder (const char *name, ClikaTaskKind task, ClikaDecodeFunc decode,
                        gpointer user_data, GError **error)
{
  const guint finding_objects = CLIKA_OBJECT_TASKS & ~CLIKA_TASK_BIT (SEGMENT);
  const guint allowed =
      finding_objects | CLIKA_TASK_BIT (CLASSIFY) | CLIKA_TASK_BIT (EMBED) | CLIKA_TASK_BIT (TEXT);

  if (!name || !decode || !g_regex_match_simple ("^(?!auto$)[a-z0-9_-]+\\z", name, 0, 0))
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "a decoder needs a function, and a name of small letters, digits, - and _");
  if ((guint) task > CLIKA_TASK_TEXT || !(allowed & 1U << task))
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "a decoder's task is detect, pose, oriented, classify, embed or text");

  g_autofree Registered *registered = g_new (Registered, 1);
  *registered = (Registered){{.name = g_intern_string (name),
                              .shapes = "any outputs",
                              .tasks = 1U << task,
                              .any_type = TRUE,
                              .fit = fit_anything,
                              .scan = call_decoder,
                              .complete = add_keypoints},
                             decode,
                             user_data};
  if (finding_objects & 1U << task)
    registered->layout.yields = CLIKA_RESULTS_OBJECTS;
  if (task == CLIKA_TASK_CLASSIFY) {
    registered->layout.yields = CLIKA_RESULTS_CLASSES;
    registered->layout.defaults = clika_layout_classes.defaults;
  }
  if (!clika_layout_add (&registered->layout, error))
    return FALSE;
  registered = NULL;
  return TRUE;
}
