/* Choices and ports, as messages show them and as people name them. */
#pragma once

#include <clika/model.h>

/* "a, b or c". Frees @words, an array of strings that it does not own. */
char *clika_text_list_choices (GPtrArray *words);

/* "'scores' [1,4420,2], 'boxes' [1,4420,4]" */
char *clika_text_list_ports (const ClikaPort *ports, guint n_ports);

/* TensorFlow's converters may or may not add ":0" to a name. */
gboolean clika_port_has_name (const ClikaPort *port, const char *name);
