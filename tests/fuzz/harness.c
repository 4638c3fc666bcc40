#include "harness.h"

#include <glib/gstdio.h>
#include <stdlib.h>

static char *folder;

static void
remove_folder (void)
{
  g_autoptr (GDir) files = g_dir_open (folder, 0, NULL);

  for (const char *name; (name = g_dir_read_name (files));) {
    g_autofree char *path = g_build_filename (folder, name, NULL);
    g_remove (path);
  }
  g_rmdir (folder);
}

int
LLVMFuzzerInitialize (int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
  folder = g_dir_make_tmp ("clika-fuzz-XXXXXX", NULL);
  g_assert_nonnull (folder);
  g_assert_cmpint (atexit (remove_folder), ==, 0);
  g_log_set_always_fatal (G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
  /* A valid model may ask for any amount. What else is allocated is held to libFuzzer's limit. */
  g_setenv ("CLIKA_MEMORY_LIMIT", "16", TRUE);
  return 0;
}

const char *
fuzz_write (const char *name, gconstpointer data, gsize size)
{
  g_autofree char *path = g_build_filename (folder, name, NULL);

  /* Written in place, a longer file would keep its end. */
  g_remove (path);
  g_assert_true (
      g_file_set_contents_full (path, data, (gssize) size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
  return g_intern_string (path);
}

void
fuzz_check (gboolean succeeded, GError **error)
{
  g_assert_true (succeeded == !*error);
  g_assert_true (succeeded || *(*error)->message);
  g_clear_error (error);
}

ClikaModel *
fuzz_load (const char *path, const char *device)
{
  GError *error = NULL;
  g_autoptr (ClikaContext) context =
      clika_context_new (&(ClikaContextOptions){.device = device, .threads = 1}, NULL);
  ClikaModel *model = clika_model_load (context, path, &error);

  fuzz_check (model != NULL, &error);
  return model;
}
