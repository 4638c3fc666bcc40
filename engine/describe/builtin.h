/* The files under families/ and labels/, which are embedded at build time. */
#pragma once

#include <glib.h>

typedef struct {
  const char *name; /* without folder or extension */
  const char *text;
} ClikaBuiltin;

/* Each ends in an entry with no name. */
extern const ClikaBuiltin clika_builtin_families[], clika_builtin_labels[];

/* NULL when there is none of that name. */
const ClikaBuiltin *clika_builtin_find (const ClikaBuiltin *files, const char *name);
