/* As exported, a decoder takes its whole cache and returns a copy that is one token longer. Here
 * its graph is edited to keep the cache token by token, so that what it takes is the start of what
 * it returns. Both are then the same memory, and nothing is copied. */
#include "engine/transcribe/whisper-decoder.h"

#include <string.h>

#include "engine/core/element.h"
#include "engine/core/error.h"
#include "engine/core/tensor.h"
#include "engine/model/edit.h"
#include "engine/model/request.h"

#define PAST_PREFIX "past_key_values."
#define PRESENT_PREFIX "present."
#define ENCODED_INPUT "encoder_hidden_states"
#define BRANCH_INPUT "use_cache_branch"
#define CACHE_RANK 4

/* A layer's keys or values. */
typedef struct {
  guint first_output, step_input, step_output;
  gboolean grows;      /* it is about the text, and not about the sound */
  ClikaTensor *memory; /* if so, [all tokens, 1, heads, depth] */
} Cache;

/* The decoder before it has a cache, or after. */
typedef struct {
  ClikaModel *model;
  ClikaRequest *request;
} Phase;

struct ClikaWhisperDecoder {
  ClikaTranscriber *transcriber;
  Phase first, step;
  GArray *caches;
};

static gboolean
is_growing (const char *name)
{
  return strstr (name, ".decoder.") != NULL;
}

static gboolean
edit_input (ClikaEdit *edit, guint slot, gboolean has_cache, GError **error)
{
  ClikaPort *port = clika_edit_get_input (edit, slot);
  gboolean is_past = g_str_has_prefix (port->name, PAST_PREFIX),
           is_encoded = g_str_equal (port->name, ENCODED_INPUT);

  if (g_str_equal (port->name, BRANCH_INPUT))
    return clika_edit_fix_input (edit, slot, has_cache, error);
  if (is_past && !has_cache)
    return clika_edit_fix_input (edit, slot, 0, error);

  /* One text, and one token of it at a time. */
  for (int axis = 0; axis < (is_past || is_encoded ? MIN (port->rank, 1) : port->rank); axis++)
    port->shape[axis] = 1;
  return !is_past || !is_growing (port->name) ||
         clika_edit_transpose_input (edit, slot, "2013", error);
}

static gboolean
edit_decoder (ClikaEdit *edit, gconstpointer data, GError **error)
{
  gboolean has_cache = *(const gboolean *) data;

  for (guint slot = clika_edit_count_inputs (edit); slot-- > 0;)
    if (!edit_input (edit, slot, has_cache, error))
      return FALSE;
  for (guint slot = clika_edit_count_outputs (edit); slot-- > 1;) {
    const char *name = clika_edit_get_output (edit, slot)->name;

    if (!g_str_has_prefix (name, PRESENT_PREFIX) || (has_cache && !is_growing (name)))
      clika_edit_drop_output (edit, slot);
    else if (is_growing (name) && !clika_edit_transpose_output (edit, slot, "2013", error))
      return FALSE;
  }
  return TRUE;
}

/* The file of that part which is the same variant as the encoder, or else the plain one; or NULL.
 */
static char *
find_file (const ClikaModel *encoder, const char *part)
{
  static const char encoder_part[] = "encoder_model";
  g_autofree char *folder = g_path_get_dirname (clika_model_get_path (encoder));
  g_autofree char *name = g_path_get_basename (clika_model_get_path (encoder));
  const char *endings[] = {g_str_has_prefix (name, encoder_part) ? name + strlen (encoder_part)
                                                                 : ".onnx",
                           ".onnx", "_quantized.onnx"};

  for (guint i = 0; i < G_N_ELEMENTS (endings); i++) {
    g_autofree char *path = g_strconcat (folder, G_DIR_SEPARATOR_S, part, endings[i], NULL);

    if (g_file_test (path, G_FILE_TEST_EXISTS))
      return g_steal_pointer (&path);
  }
  return NULL;
}

static gboolean
load_phase (ClikaWhisperDecoder *self, ClikaModel *encoder, gboolean has_cache, GError **error)
{
  Phase *phase = has_cache ? &self->step : &self->first;
  g_autofree char *path = find_file (encoder, "decoder_model_merged");

  if (!path)
    path = find_file (encoder, has_cache ? "decoder_with_past_model" : "decoder_model");
  if (!path)
    return CLIKA_FAIL (error, NOT_FOUND,
                       "it needs decoder_model_merged.onnx beside it, or both decoder_model.onnx "
                       "and decoder_with_past_model.onnx");
  phase->model = clika_model_load_part (encoder, path, edit_decoder, &has_cache, error);
  if (!phase->model || !clika_model_check_support (phase->model, error))
    return FALSE;
  phase->request = clika_transcriber_add_request (self->transcriber, phase->model);
  return TRUE;
}

static gboolean
find_present (const ClikaModel *model, const char *past, guint *slot, GError **error)
{
  g_autofree char *name = g_strconcat (PRESENT_PREFIX, past + strlen (PAST_PREFIX), NULL);
  const int found = clika_model_find_output (model, name, NULL);

  *slot = found;
  if (found >= 0)
    return TRUE;
  return CLIKA_FAIL (error, INVALID_MODEL, "its decoder has the input \"%s\", and no output \"%s\"",
                     past, name);
}

static void
cache_clear (gpointer cache)
{
  clika_tensor_unref (((Cache *) cache)->memory);
}

static gboolean
list_caches (ClikaWhisperDecoder *self, GError **error)
{
  for (guint slot = 0; slot < clika_model_get_n_inputs (self->step.model); slot++) {
    const char *name = clika_model_get_input (self->step.model, slot)->name;
    Cache cache = {.step_input = slot, .grows = is_growing (name)};

    if (!g_str_has_prefix (name, PAST_PREFIX))
      continue;
    if (!find_present (self->first.model, name, &cache.first_output, error) ||
        (cache.grows && !find_present (self->step.model, name, &cache.step_output, error)))
      return FALSE;
    g_array_append_val (self->caches, cache);
  }
  return self->caches->len > 0 ||
         CLIKA_FAIL (error, UNSUPPORTED, "its decoder has no inputs named " PAST_PREFIX "*");
}

ClikaWhisperDecoder *
clika_whisper_decoder_new (ClikaTranscriber *transcriber, ClikaModel *encoder, GError **error)
{
  ClikaWhisperDecoder *self = g_new0 (ClikaWhisperDecoder, 1);

  self->transcriber = transcriber;
  self->caches = g_array_new (FALSE, FALSE, sizeof (Cache));
  g_array_set_clear_func (self->caches, cache_clear);
  if (!load_phase (self, encoder, FALSE, error) || !load_phase (self, encoder, TRUE, error) ||
      !list_caches (self, error))
    g_clear_pointer (&self, clika_whisper_decoder_free);
  return self;
}

void
clika_whisper_decoder_free (ClikaWhisperDecoder *self)
{
  clika_model_unref (self->first.model);
  clika_model_unref (self->step.model);
  g_array_unref (self->caches);
  g_free (self);
}

/* Gives the input of that name, if there is one, @number as its one element. */
static gboolean
feed_number (const Phase *phase, const char *name, gint64 number, GError **error)
{
  static const gint64 ones[] = {1, 1};
  const int slot = clika_model_find_input (phase->model, name, NULL);

  if (slot < 0)
    return TRUE;

  const ClikaPort *port = clika_model_get_input (phase->model, slot);
  g_autoptr (ClikaTensor) tensor =
      clika_tensor_new (port->type, port->rank == 1 ? 1 : 2, ones, error);
  if (!tensor)
    return FALSE;
  clika_element_set_int (port->type, clika_tensor_get_data (tensor), 0, number);
  return clika_request_set_input (phase->request, slot, tensor, error);
}

static gboolean
feed_encoded (const Phase *phase, ClikaTensor *encoded, GError **error)
{
  const int slot = clika_model_find_input (phase->model, ENCODED_INPUT, NULL);

  return slot < 0 || clika_request_set_input (phase->request, slot, encoded, error);
}

static gboolean
run_phase (ClikaWhisperDecoder *self, const Phase *phase, gint64 position, gint64 token,
           ClikaLogits *logits, GError **error)
{
  if (!feed_number (phase, "input_ids", token, error) ||
      !feed_number (phase, "cache_position", position, error) ||
      !clika_transcriber_run_request (self->transcriber, phase->request, error))
    return FALSE;

  const ClikaTensor *output = clika_request_get_output (phase->request, 0);
  if (!output || clika_tensor_get_element_type (output) != CLIKA_TYPE_FLOAT32)
    return CLIKA_FAIL (error, UNSUPPORTED, "its decoder's first output is not the logits");
  *logits = (ClikaLogits){clika_tensor_get_data (output), clika_tensor_get_count (output)};
  return TRUE;
}

/* Takes the first token's keys or values. */
static gboolean
start_cache (Cache *cache, const ClikaTensor *first, GError **error)
{
  const gint64 *shape = clika_tensor_get_shape (first);
  gint64 room[CACHE_RANK] = {1 + CLIKA_WHISPER_MAX_TOKENS, shape[1], shape[2], shape[3]};

  if (shape[0] != 1 || clika_tensor_get_element_type (first) != CLIKA_TYPE_FLOAT32)
    return CLIKA_FAIL (error, UNSUPPORTED,
                       "its decoder's cache is not floats with an entry for each token");
  if (!cache->memory || !clika_tensor_has_shape (cache->memory, CACHE_RANK, room)) {
    clika_tensor_unref (cache->memory);
    cache->memory = clika_tensor_new (CLIKA_TYPE_FLOAT32, CACHE_RANK, room, error);
  }
  if (cache->memory)
    memcpy (clika_tensor_get_data (cache->memory), clika_tensor_get_data (first),
            clika_tensor_get_size (first));
  return cache->memory != NULL;
}

gboolean
clika_whisper_decoder_start (ClikaWhisperDecoder *self, ClikaTensor *encoded, gint64 token,
                             ClikaLogits *logits, GError **error)
{
  if (!feed_encoded (&self->first, encoded, error) || !feed_encoded (&self->step, encoded, error) ||
      !run_phase (self, &self->first, 0, token, logits, error))
    return FALSE;

  for (guint i = 0; i < self->caches->len; i++) {
    Cache *cache = &g_array_index (self->caches, Cache, i);
    ClikaTensor *output = clika_request_get_output (self->first.request, cache->first_output);

    if (!(cache->grows
              ? start_cache (cache, output, error)
              : clika_request_set_input (self->step.request, cache->step_input, output, error)))
      return FALSE;
  }
  return TRUE;
}

static ClikaTensor *
wrap_start (const Cache *cache, gint64 n_tokens, GError **error)
{
  const gint64 *shape = clika_tensor_get_shape (cache->memory);

  return clika_tensor_wrap (
      CLIKA_TYPE_FLOAT32, CACHE_RANK, (gint64[]){n_tokens, shape[1], shape[2], shape[3]},
      clika_tensor_get_data (cache->memory), (GDestroyNotify) clika_tensor_unref,
      clika_tensor_ref (cache->memory), error);
}

gboolean
clika_whisper_decoder_put (ClikaWhisperDecoder *self, gint64 position, gint64 token,
                           ClikaLogits *logits, GError **error)
{
  for (guint i = 0; i < self->caches->len; i++) {
    const Cache *cache = &g_array_index (self->caches, Cache, i);
    if (!cache->grows)
      continue;

    g_autoptr (ClikaTensor) past = wrap_start (cache, position, error);
    g_autoptr (ClikaTensor) present = past ? wrap_start (cache, position + 1, error) : NULL;
    if (!present || !clika_request_set_input (self->step.request, cache->step_input, past, error))
      return FALSE;
    clika_request_set_destination (self->step.request, cache->step_output, present);
  }
  if (!run_phase (self, &self->step, position, token, logits, error))
    return FALSE;

  for (guint i = 0; i < self->caches->len; i++) {
    const Cache *cache = &g_array_index (self->caches, Cache, i);

    if (cache->grows &&
        clika_tensor_get_data (clika_request_get_output (self->step.request, cache->step_output)) !=
            clika_tensor_get_data (cache->memory))
      return CLIKA_FAIL (error, UNSUPPORTED,
                         "its decoder's cache does not grow by one entry with each token");
  }
  return TRUE;
}
