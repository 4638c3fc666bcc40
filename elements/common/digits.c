#include "elements/common/digits.h"

#include <math.h>

#define FLOAT_DIGITS 9
/* Beyond this, a double's digits do not fit into an integer. */
#define LARGEST_DECIMAL 1e12

/* Appends @digits, of which the last @decimals follow the point, if they are needed there. */
static inline void
append_digits (GString *text, gboolean negative, guint64 digits, int decimals, int least_decimals)
{
  char buffer[32], *const end = buffer + sizeof buffer, *first = end;

  for (; decimals > least_decimals && digits % 10 == 0; decimals--)
    digits /= 10;
  for (int place = 0; place < decimals; place++, digits /= 10)
    *--first = (char) ('0' + digits % 10);
  if (decimals > 0)
    *--first = '.';
  do
    *--first = (char) ('0' + digits % 10);
  while ((digits /= 10) > 0);
  first[-1] = '-';
  first -= negative != 0;
  g_string_append_len (text, first, end - first);
}

static inline guint64
round_to_digits (double value, int decimals)
{
  static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  const double power =
      (guint) decimals < G_N_ELEMENTS (powers) ? powers[decimals] : pow (10, decimals);

  return llrint (fabs (value) * power);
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
  /* This is the power of ten, or one less. 1233 / 4096 is the logarithm of 2. */
  int exponent = value == 0 ? 0 : ilogbf (value) * 1233 >> 12;

  exponent += round_to_digits (value, FLOAT_DIGITS - 1 - exponent) >= 1000000000;

  const guint64 digits = round_to_digits (value, FLOAT_DIGITS - 1 - exponent);
  const gboolean plain = exponent >= -4 && exponent < FLOAT_DIGITS;
  append_digits (text, signbit (value), digits, FLOAT_DIGITS - 1 - (plain ? exponent : 0), 0);
  if (!plain) {
    g_string_append_c (text, 'e');
    clika_append_integer (text, exponent);
  }
}
