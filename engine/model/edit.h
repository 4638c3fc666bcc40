/* A model that the engine runs as a part of something larger, and whose inputs and outputs it may
 * change to suit that. Removing one moves those after it down a slot. */
#pragma once

#include "engine/onnx/reader.h"

/* A model that has just been read. */
typedef struct {
  ClikaGraph *graph;
  ClikaSignature *signature;
} ClikaEdit;

typedef gboolean (*ClikaEditFunc) (ClikaEdit *edit, gconstpointer data, GError **error);

/* Loads a file that shares the context and the threads of @whole. Its inputs come from the engine,
 * so they are not searched for outliers. */
ClikaModel *clika_model_load_part (ClikaModel *whole, const char *path, ClikaEditFunc func,
                                   gconstpointer data, GError **error);

guint clika_edit_count_inputs (const ClikaEdit *edit);
guint clika_edit_count_outputs (const ClikaEdit *edit);
/* An open size of an input may be set. */
ClikaPort *clika_edit_get_input (const ClikaEdit *edit, guint slot);
ClikaPort *clika_edit_get_output (const ClikaEdit *edit, guint slot);

/* Replaces an input with a constant of one element. */
gboolean clika_edit_fix_input (ClikaEdit *edit, guint slot, double number, GError **error);
void clika_edit_drop_output (ClikaEdit *edit, guint slot);

/* @order has a digit for each axis of the new input or output, which names that of the old. */
gboolean clika_edit_transpose_input (ClikaEdit *edit, guint slot, const char *order,
                                     GError **error);
gboolean clika_edit_transpose_output (ClikaEdit *edit, guint slot, const char *order,
                                      GError **error);
