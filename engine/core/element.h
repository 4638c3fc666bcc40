/* Reading and writing elements of any type, so that a reference kernel is written once. Floats
 * pass through double and integers through gint64, uint64 as its bit pattern. */
#pragma once

#include <clika/tensor.h>

gboolean clika_type_is_float (ClikaType type);

/* What a model computes with in place of @type. */
static inline ClikaType
clika_type_widen (ClikaType type)
{
  return type == CLIKA_TYPE_FLOAT16 ? CLIKA_TYPE_FLOAT32 : type;
}

double clika_element_get_float (ClikaType type, gconstpointer data, gint64 index);
gint64 clika_element_get_int (ClikaType type, gconstpointer data, gint64 index);
/* A float goes to an integer type towards zero and saturates at the limits of 64 bits; an integer
 * too large for its type wraps. */
void clika_element_set_float (ClikaType type, gpointer data, gint64 index, double value);
void clika_element_set_int (ClikaType type, gpointer data, gint64 index, gint64 value);

/* Converts @count elements as ONNX's Cast does. */
void clika_elements_convert (ClikaType to_type, gpointer to, ClikaType from_type,
                             gconstpointer from, gint64 count);
