#include "elements/common/digits.h"

#include <math.h>

#define FLOAT_DIGITS 9
/* Beyond this, a double's digits do not fit into an integer. */
#define LARGEST_DECIMAL 1e12

/* Appends @digits, of which the last @decimals follow the point, if they are needed there. */
static void
append_digits (GString *text, gboolean negative, guint64 digits, int decimals, int least_decimals)
{
  char buffer[32], *const end = buffer + sizeof buffer, *first = end;

  for (; decimals > least_decimals && digits % 10 == 0; decimals--)
    digits /= 10;
  for (int place = 0; place <= decimals || digits > 0; place++, digits /= 10) {
    if (place == decimals && place > 0)
      *--first = '.';
    *--first = (char) ('0' + digits % 10);
  }
  if (negative)
    *--first = '-';
  g_string_append_len (text, first, end - first);
}

static guint64
round_to_digits (double value, int decimals)
{
  return llrint (fabs (value) * __builtin_powi (10, decimals));
}

void
clika_append_integer (GString *text, gint64 value)
{
  append_digits (text, value < 0, value < 0 ? -(guint64) value : (guint64) value, 0, 0);
}

void
clika_append_decimal (GString *text, double value, int decimals)
{
  char large[G_ASCII_DTOSTR_BUF_SIZE];

  if (fabs (value) >= LARGEST_DECIMAL) {
    g_string_append (text, g_ascii_dtostr (large, sizeof large, value));
    return;
  }

  const guint64 digits = round_to_digits (value, decimals);
  append_digits (text, value < 0 && digits > 0, digits, decimals, 1);
}

void
clika_append_float (GString *text, float value)
{
  /* This is the power of ten, or one less. */
  int exponent = value == 0 ? 0 : (int) floor (ilogbf (value) * (G_LN2 / G_LN10));
  guint64 digits = round_to_digits (value, FLOAT_DIGITS - 1 - exponent);

  if (digits >= 1000000000)
    digits = round_to_digits (value, FLOAT_DIGITS - 1 - ++exponent);

  const gboolean plain = exponent >= -4 && exponent < FLOAT_DIGITS;
  append_digits (text, signbit (value), digits, FLOAT_DIGITS - 1 - (plain ? exponent : 0), 0);
  if (!plain) {
    g_string_append_c (text, 'e');
    clika_append_integer (text, exponent);
  }
}
