/* Numbers as JSON writes them, in any locale, and several times as fast as printf() does. */
#pragma once

#include <glib.h>

void clika_append_integer (GString *text, gint64 value);
/* With at most @decimals, from 1 to 6, and without trailing zeros but for one: 96.0, 0.91. @value
 * is finite. */
void clika_append_decimal (GString *text, double value, int decimals);
/* With nine digits, so that it is read back exactly. @value is finite. */
void clika_append_float (GString *text, float value);
