/* Telling which output of a model is the next value of an input. */
#pragma once

#include <clika/model.h>

#define CLIKA_UNPAIRED (-1)

/* Whether the output's declared type and shape could be the input's. */
gboolean clika_ports_agree (const ClikaPort *input, const ClikaPort *output);

/* @sources has an output's slot or CLIKA_UNPAIRED for each input. Pairs those that @open marks, if
 * their names or else their shapes leave no doubt, and takes their marks away. */
void clika_pair_ports (const ClikaModel *model, gboolean *open, int *sources);
