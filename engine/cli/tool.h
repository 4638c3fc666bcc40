/* What the commands of the clika tool share. It uses the engine's public API only. */
#pragma once

#include <clika/clika.h>

/* Sets @error to a mistake on the command line, and is FALSE. */
#define TOOL_MISUSE(error, ...) \
  (g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_INVALID_ARGUMENT, __VA_ARGS__), FALSE)

typedef struct {
  /* The command line. */
  char *device, *precision, *output_dir;
  char **inputs, **shapes, **settings;
  int threads;
  double seconds;
  gboolean json;

  ClikaContext *context;
  ClikaModel *model;
  ClikaRequest *request;
  double load_seconds;
  GString *input_shapes; /* "images [1,3,640,640]", for those that are set */
} Tool;

/* Seconds on a monotonic clock. */
double tool_now (void);

/* Prints one line. Control characters, which a model's names may hold, become spaces. */
void tool_print (const char *format, ...) G_GNUC_PRINTF (1, 2);

/* Sets the request's inputs from --input. Others are seeded noise if @invent, and else an error. */
gboolean tool_set_inputs (Tool *tool, gboolean invent, GError **error);

/* Prints the device and the inputs' shapes. */
void tool_print_setup (const Tool *tool);

gboolean tool_inspect (Tool *tool, GError **error);
gboolean tool_run (Tool *tool, GError **error);
gboolean tool_bench (Tool *tool, GError **error);
gboolean tool_profile (Tool *tool, GError **error);
