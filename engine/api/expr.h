/* A scope's insides. */
#pragma once

#include <clika/symbolic.h>

struct ClikaScope {
  GPtrArray *expressions; /* operands come before what uses them */
  guint n_current;        /* how many of them have the values that the symbols now give */
  GHashTable *symbols;    /* by name */
  GHashTable *shapes;     /* of a model's ports, by name: arrays that end with NULL */
  GPtrArray *guards;
  GStringChunk *strings;
};
