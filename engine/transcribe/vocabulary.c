#include "engine/transcribe/vocabulary.h"

#include "engine/core/error.h"
#include "engine/model/hub.h"

/* Four times the largest in use. */
#define MAX_TOKENS (1 << 20)

static JsonObject *
read_numbers (const ClikaModel *model, GError **error)
{
  g_autoptr (GError) cause = NULL;
  JsonObject *numbers = clika_hub_read (model, "vocab.json", &cause);

  if (g_error_matches (cause, CLIKA_ERROR, CLIKA_STATUS_NOT_FOUND)) {
    g_autoptr (JsonObject) tokenizer = clika_hub_read (model, "tokenizer.json", NULL);

    numbers = clika_json_object (clika_json_object (tokenizer, "model"), "vocab");
    if (numbers)
      json_object_ref (numbers);
  }
  if (!numbers)
    g_propagate_error (error, g_steal_pointer (&cause));
  return numbers;
}

GPtrArray *
clika_vocabulary_read (const ClikaModel *model, GError **error)
{
  g_autoptr (JsonObject) numbers = read_numbers (model, error);
  if (!numbers)
    return NULL;

  g_autoptr (GPtrArray) tokens = g_ptr_array_new_with_free_func (g_free);
  JsonObjectIter members;
  const char *text;
  JsonNode *node;

  json_object_iter_init (&members, numbers);
  while (json_object_iter_next (&members, &text, &node)) {
    double number = clika_json_to_number (node, -1);

    if (!(number >= 0 && number < MAX_TOKENS)) {
      (void) CLIKA_FAIL (error, INVALID_MODEL,
                         "its vocabulary does not give each token a number from 0 to %d",
                         MAX_TOKENS - 1);
      return NULL;
    }

    guint index = (guint) number;
    g_ptr_array_set_size (tokens, (int) MAX (tokens->len, index + 1));
    g_free (tokens->pdata[index]);
    tokens->pdata[index] = g_utf8_make_valid (text, -1);
  }
  return g_steal_pointer (&tokens);
}

const char *
clika_vocabulary_get (const GPtrArray *vocabulary, gint64 token)
{
  return token >= 0 && token < vocabulary->len ? vocabulary->pdata[token] : NULL;
}

/* A byte that is a visible character of Latin-1 is written as that. The others are numbered from
 * U+0100: those up to the space, those from DEL to the no-break space, and the soft hyphen. */
static guchar
decode_byte (gunichar character)
{
  const gunichar first_high = 0x100 + ' ' + 1, soft_hyphen = first_high + (0xa0 - 0x7f + 1);

  if (character < 0x100)
    return character;
  if (character <= first_high || character > soft_hyphen)
    return ' ';
  return character == soft_hyphen ? 0xad : 0x7f + character - first_high;
}

void
clika_vocabulary_append_bytes (GString *text, const char *token)
{
  for (; token && *token; token = g_utf8_next_char (token))
    g_string_append_c (text, (char) decode_byte (g_utf8_get_char (token)));
}
