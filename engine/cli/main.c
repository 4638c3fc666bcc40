/* The command line, and the one way in which the tool fails. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <time.h>

#include "tool.h"

#define SUMMARY                                                                      \
  "Commands:\n"                                                                      \
  "  info             the devices, the instruction set and the build\n"              \
  "  inspect MODEL    inputs, outputs, description, plan and anything unsupported\n" \
  "  run MODEL        run on .npy files, and write the outputs as .npy files\n"      \
  "  bench MODEL      time the whole model\n"                                        \
  "  profile MODEL    time each step"

#define DEFAULT_SECONDS 2
#define MAX_SECONDS 3600

double
tool_now (void)
{
  struct timespec now;

  clock_gettime (CLOCK_MONOTONIC, &now);
  return (double) now.tv_sec + (double) now.tv_nsec * 1e-9;
}

static char *
to_one_line (char *text)
{
  for (char *c = text; *c; c++)
    if (g_ascii_iscntrl (*c))
      *c = ' ';
  return g_strchomp (text);
}

void
tool_print (const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree char *line = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  puts (to_one_line (line));
}

void
tool_print_setup (const Tool *tool)
{
  tool_print (
      "device: %s, instruction set: %s, threads: %u", clika_context_get_device (tool->context),
      clika_context_get_instruction_set (tool->context), clika_context_get_threads (tool->context));
  if (tool->input_shapes->len > 0)
    tool_print ("inputs: %s", tool->input_shapes->str);
}

static gboolean
print_info (Tool *tool, GError **error G_GNUC_UNUSED)
{
  g_autofree char *devices = clika_describe_devices ();

  tool_print ("Clika %s, built with compiler %s and GLib %d.%d", CLIKA_VERSION, __VERSION__,
              GLIB_MAJOR_VERSION, GLIB_MINOR_VERSION);
  printf ("\nDevices\n%s\n\nIn use\n", g_strchomp (devices));
  tool_print_setup (tool);
  return TRUE;
}

typedef struct {
  const char *name;
  gboolean (*run) (Tool *tool, GError **error);
  gboolean takes_model;
} Command;

static const Command commands[] = {
    {"info", print_info, FALSE}, {"inspect", tool_inspect, TRUE}, {"run", tool_run, TRUE},
    {"bench", tool_bench, TRUE}, {"profile", tool_profile, TRUE},
};

static const Command *
find_command (const char *name)
{
  for (guint i = 0; i < G_N_ELEMENTS (commands); i++)
    if (g_strcmp0 (commands[i].name, name) == 0)
      return &commands[i];
  return NULL;
}

/* Leaves the command and its model in @argv. */
static gboolean
parse_options (Tool *tool, int *argc, char ***argv, gboolean *version, GError **error)
{
  const GOptionEntry entries[] = {
      {"device", 0, 0, G_OPTION_ARG_STRING, &tool->device,
       "auto (default), cpu, cuda, cuda:N or reference", "NAME"},
      {"precision", 0, 0, G_OPTION_ARG_STRING, &tool->precision, "auto (default) or exact", "NAME"},
      {"threads", 0, 0, G_OPTION_ARG_INT, &tool->threads,
       "The most cores to use; 0 (default) is all that are allowed", "N"},
      {"input", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &tool->inputs,
       "An input; except in run, one that is not given is seeded noise", "NAME=FILE.npy"},
      {"shape", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &tool->shapes,
       "The shape of that noise; open sizes default to 1x3x224x224", "NAME=1x3x640x640"},
      {"output-dir", 0, 0, G_OPTION_ARG_FILENAME, &tool->output_dir,
       "run: where 0.npy, 1.npy and so on are written", "DIR"},
      {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &tool->seconds,
       "bench, profile: how long to measure (default " G_STRINGIFY (DEFAULT_SECONDS) ")", "S"},
      {"json", 0, 0, G_OPTION_ARG_NONE, &tool->json, "bench: print one JSON object", NULL},
      {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &tool->settings,
       "inspect: a setting of the description, as clikainfer takes it", "NAME=VALUE"},
      {"version", 0, 0, G_OPTION_ARG_NONE, version, "Print the version", NULL},
      G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) options = g_option_context_new ("COMMAND [MODEL]");

  g_option_context_set_summary (options, SUMMARY);
  g_option_context_add_main_entries (options, entries, NULL);
  if (!g_option_context_parse (options, argc, argv, error))
    return FALSE;
  if (tool->precision &&
      !g_strv_contains ((const char *[]){"auto", "exact", NULL}, tool->precision))
    return TOOL_MISUSE (error, "--precision is \"%s\", and must be auto or exact", tool->precision);
  if (tool->threads < 0)
    return TOOL_MISUSE (error, "--threads cannot be negative");
  if (!(tool->seconds >= 0 && tool->seconds <= MAX_SECONDS))
    return TOOL_MISUSE (error, "--seconds must be 0 to %d", MAX_SECONDS);
  return TRUE;
}

/* @path may be NULL. */
static gboolean
load (Tool *tool, const char *path, GError **error)
{
  double start = tool_now ();
  gboolean exact = g_strcmp0 (tool->precision, "exact") == 0;

  tool->context = clika_context_new (
      &(ClikaContextOptions){.device = tool->device,
                             .precision = exact ? CLIKA_PRECISION_EXACT : CLIKA_PRECISION_AUTO,
                             .threads = tool->threads},
      error);
  if (!tool->context || !path)
    return tool->context != NULL;
  tool->model = clika_model_load (tool->context, path, error);
  if (!tool->model)
    return FALSE;
  clika_context_unref (tool->context);
  tool->context = clika_context_ref (clika_model_get_context (tool->model));
  tool->request = clika_request_new (tool->model);
  tool->load_seconds = tool_now () - start;
  return TRUE;
}

static gboolean
execute (Tool *tool, int argc, char **argv, GError **error)
{
  gboolean version = FALSE;

  if (!parse_options (tool, &argc, &argv, &version, error))
    return FALSE;
  if (version) {
    tool_print ("clika %s", CLIKA_VERSION);
    return TRUE;
  }

  const Command *command = argc > 1 ? find_command (argv[1]) : NULL;
  if (!command)
    return TOOL_MISUSE (error, "the command must be info, inspect, run, bench or profile; see "
                               "\"clika --help\"");
  if (argc != 2 + command->takes_model)
    return TOOL_MISUSE (error, "\"%s\" takes %s", command->name,
                        command->takes_model ? "one model" : "no model");
  return load (tool, argv[2], error) && command->run (tool, error);
}

static void
tool_clear (Tool *tool)
{
  g_clear_pointer (&tool->request, clika_request_free);
  g_clear_pointer (&tool->model, clika_model_unref);
  g_clear_pointer (&tool->context, clika_context_unref);
  g_string_free (tool->input_shapes, TRUE);
  g_free (tool->device);
  g_free (tool->precision);
  g_free (tool->output_dir);
  g_strfreev (tool->inputs);
  g_strfreev (tool->shapes);
  g_strfreev (tool->settings);
}

int
main (int argc, char **argv)
{
  Tool tool = {.seconds = DEFAULT_SECONDS, .input_shapes = g_string_new (NULL)};
  g_autoptr (GError) error = NULL;

  /* Only the character set: numbers are printed alike everywhere. */
  (void) setlocale (LC_CTYPE, "");
  if (execute (&tool, argc, argv, &error) && (fflush (stdout) != 0 || ferror (stdout)))
    g_set_error (&error, CLIKA_ERROR, CLIKA_STATUS_IO_ERROR, "standard output: %s",
                 g_strerror (errno));
  tool_clear (&tool);
  if (!error)
    return 0;

  (void) fprintf (stderr, "clika: %s: %s\n",
                  clika_status_name (error->domain == CLIKA_ERROR ? error->code
                                                                  : CLIKA_STATUS_INVALID_ARGUMENT),
                  to_one_line (error->message));
  return 1;
}
