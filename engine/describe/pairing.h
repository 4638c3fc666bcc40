/* Telling which output of a model is the next value of an input. */
#pragma once

#include <clika/model.h>

#define CLIKA_UNPAIRED (-1)

/* @sources has an output's slot or CLIKA_UNPAIRED for each input. Pairs those that @open marks, if
 * their names or else their shapes leave no doubt, and takes their marks away. */
void clika_pair_ports (const ClikaModel *model, gboolean *open, int *sources);
