/* The text of each of a model's tokens. */
#pragma once

#include <clika/model.h>

/* Reads vocab.json, or else tokenizer.json, of the model's folder. Returns the tokens by number,
 * with NULL for a number that has none. */
GPtrArray *clika_vocabulary_read (const ClikaModel *model, GError **error);

/* NULL if there is no such token. */
const char *clika_vocabulary_get (const GPtrArray *vocabulary, gint64 token);

/* Appends the bytes that a token of a byte-level vocabulary stands for, which need not be whole
 * characters. Control characters become spaces. */
void clika_vocabulary_append_bytes (GString *text, const char *token);
