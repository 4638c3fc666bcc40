/* What the fuzz targets share. Each works in a temporary folder of its own. */
#pragma once

#include <clika/clika.h>
#include <stdint.h>

int LLVMFuzzerInitialize (int *argc, char ***argv);
int LLVMFuzzerTestOneInput (const uint8_t *data, size_t size);

/* Returns the file's path, which belongs to the harness. */
const char *fuzz_write (const char *name, gconstpointer data, gsize size);

/* NULL if the model is refused. */
ClikaModel *fuzz_load (const char *path, const char *device);

/* Aborts unless a call that has failed has said why, and one that has not has no error. */
void fuzz_check (gboolean succeeded, GError **error);
