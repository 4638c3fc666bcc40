/* Where lines go: standard output, a file or a pipe. Sinks of one process that name the same
 * destination share one output, which keeps their lines whole. It is thread-safe. */
#pragma once

#include <gio/gio.h>

typedef struct ClikaOutput ClikaOutput;

/* What becomes of a file that already has content. */
typedef enum {
  CLIKA_IF_EXISTS_BACKUP,
  CLIKA_IF_EXISTS_APPEND,
  CLIKA_IF_EXISTS_REPLACE,
} ClikaIfExists;

/* A @path of NULL is standard output. *@backup is set to where an existing file was moved. */
ClikaOutput *clika_output_open (const char *path, ClikaIfExists if_exists, char **backup,
                                GError **error);
void clika_output_close (ClikaOutput *output);

/* Whether it is a named file that another sink has open too. */
gboolean clika_output_is_shared_file (ClikaOutput *output);

void clika_output_add_line (ClikaOutput *output, const GString *line);

/* Writes the lines added so far. If it is cancelled while the reader lags, the rest stays for the
 * next call. */
gboolean clika_output_flush (ClikaOutput *output, GCancellable *cancellable, GError **error);
