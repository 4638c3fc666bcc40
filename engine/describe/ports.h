/* A model's inputs and outputs: as messages show them, as people name them, and compared. */
#pragma once

#include <clika/model.h>

/* clika_model_get_input() or clika_model_get_output(). */
typedef const ClikaPort *(*ClikaGetPort) (const ClikaModel *model, guint slot);

/* "'scores' [1,4420,2], 'boxes' [1,4420,4]" */
char *clika_text_list_ports (const ClikaPort *ports, guint n_ports);
char *clika_text_list_all_ports (const ClikaModel *model, ClikaGetPort get_port);

/* TensorFlow's converters may or may not add ":0" to a name. */
gboolean clika_port_has_name (const ClikaPort *port, const char *name);

/* Whether the output's declared type and shape could be the input's. */
gboolean clika_ports_agree (const ClikaPort *input, const ClikaPort *output);
