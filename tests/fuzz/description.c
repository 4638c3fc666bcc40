/* The files that describe a model. An input is a line with the model's name, and then the files
 * below, separated by form feeds. The models are in the folder that CLIKA_FUZZ_MODELS names. */
#include <glib/gstdio.h>
#include <string.h>

#include "harness.h"

static const char *const files[] = {"model.onnx.modelinfo", "labels.txt", "labels.yaml",
                                    "config.json", "preprocessor_config.json"};

static ClikaModel *
load_model (const char *name)
{
  g_autofree char *path = g_build_filename (g_getenv ("CLIKA_FUZZ_MODELS"), name, NULL);
  g_autofree char *bytes = NULL;
  gsize size;

  if (strchr (name, '/') || !g_file_get_contents (path, &bytes, &size, NULL))
    return NULL;
  return fuzz_load (fuzz_write ("model.onnx", bytes, size), "cpu");
}

/* Returns the length of what is before the next @separator, and moves past that. */
static gsize
skip_part (const char **rest, const char *end, char separator)
{
  const char *start = *rest, *found = memchr (start, separator, end - start);

  *rest = found ? found + 1 : end;
  return (found ? found : end) - start;
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  const char *rest = (const char *) data, *end = rest + size;
  g_autofree char *name = g_strndup ((const char *) data, skip_part (&rest, end, '\n'));

  for (guint i = 0; i < G_N_ELEMENTS (files); i++) {
    const char *start = rest;
    gsize length = skip_part (&rest, end, '\f');
    const char *path = fuzz_write (files[i], start, length);

    if (length == 0)
      g_remove (path);
  }

  g_autoptr (ClikaModel) model = load_model (name);
  if (!model)
    return 0;

  GError *error = NULL;
  g_autoptr (ClikaDescription) description = clika_description_new (model, NULL, &error);
  fuzz_check (description != NULL, &error);
  if (description)
    g_free (clika_description_to_string (description));
  return 0;
}
