/* Text as people write it, and as messages show it. */
#pragma once

#include <clika/model.h>

/* As g_file_get_contents(), for a plain file of at most some megabytes. */
gboolean clika_file_read (const char *path, char **bytes, gsize *size, GError **error);
/* Reads a UTF-8 file, without its byte-order mark and with "\n" at the end of each line. */
char *clika_text_read (const char *path, GError **error);

/* The parts of @text between any of @separators, trimmed, without the empty ones. */
GStrv clika_text_split (const char *text, const char *separators);

/* "a, b or c". Frees @words, an array of strings that it does not own. */
char *clika_text_list_choices (GPtrArray *words);

/* "'scores' [1,4420,2], 'boxes' [1,4420,4]" */
char *clika_text_list_ports (const ClikaPort *ports, guint n_ports);

/* TensorFlow's converters may or may not add ":0" to a name. */
gboolean clika_port_has_name (const ClikaPort *port, const char *name);
