/* Small files, and text as people write it. */
#pragma once

#include <glib.h>

/* Far more than labels or settings take. */
#define CLIKA_SMALL_FILE_MEGABYTES 16

/* As g_file_get_contents(), for a plain file of a bounded size. */
gboolean clika_file_read (const char *path, int max_megabytes, char **bytes, gsize *size,
                          GError **error);

/* Reads a UTF-8 file, without its byte-order mark and with "\n" at the end of each line. */
char *clika_text_read (const char *path, int max_megabytes, GError **error);

/* The parts of @text between any of @separators, trimmed, without the empty ones. */
GStrv clika_text_split (const char *text, const char *separators);
