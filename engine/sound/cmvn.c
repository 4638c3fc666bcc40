#include "engine/sound/cmvn.h"

#include <math.h>

#include "engine/core/element.h"
#include "engine/core/error.h"
#include "engine/core/text.h"

/* Kaldi's floor for a variance, and what wav2vec2's extractor adds to one. */
#define LEAST_VARIANCE 1e-20
#define VARIANCE_EPSILON 1e-7
/* "\0B", "DM " or "FM ", and the rows and the columns, each as a byte of size and an int32. */
#define HEADER_SIZE 15

static void
parse_binary (const char *bytes, gsize size, GArray *numbers)
{
  const ClikaType type = bytes[2] == 'D' ? CLIKA_TYPE_FLOAT64 : CLIKA_TYPE_FLOAT32;
  const gsize count = (size - HEADER_SIZE) / clika_type_size (type);
  g_autofree char *aligned = g_memdup2 (bytes + HEADER_SIZE, size - HEADER_SIZE);

  g_array_set_size (numbers, count);
  clika_elements_convert (CLIKA_TYPE_FLOAT64, numbers->data, type, aligned, (gint64) count);
}

static void
parse_text (const char *text, GArray *numbers)
{
  const char *next = strchr (text, '[');
  char *end = NULL;

  for (next = next ? next + 1 : ""; *next; next = end) {
    const double number = g_ascii_strtod (next, &end);

    if (end == next)
      break;
    g_array_append_val (numbers, number);
  }
}

static void
make_fixed (ClikaCmvn *cmvn)
{
  cmvn->kind = CLIKA_CMVN_FIXED;
  cmvn->means = g_new (float, cmvn->n_values);
  cmvn->scales = g_new (float, cmvn->n_values);
}

gboolean
clika_cmvn_read (ClikaCmvn *cmvn, const char *path, GError **error)
{
  g_autoptr (GArray) numbers = g_array_new (FALSE, FALSE, sizeof (double));
  g_autofree char *bytes = NULL;
  const guint n_values = cmvn->n_values;
  gsize size;

  if (!clika_file_read (path, CLIKA_SMALL_FILE_MEGABYTES, &bytes, &size, error))
    return FALSE;
  if (size > HEADER_SIZE && memcmp (bytes, "\0B", 2) == 0)
    parse_binary (bytes, size, numbers);
  else
    parse_text (bytes, numbers);

  if (numbers->len != 2 * (n_values + 1) || !(g_array_index (numbers, double, n_values) > 0))
    return CLIKA_FAIL (
        error, INVALID_ARGUMENT,
        "it has %u numbers, and Kaldi's statistics of %u bins are 2 rows of %u, with "
        "a positive count at the end of the first",
        numbers->len, n_values, n_values + 1);

  const double *sums = (double *) numbers->data, *squares = sums + n_values + 1;
  make_fixed (cmvn);
  for (guint i = 0; i < n_values; i++) {
    const double mean = sums[i] / sums[n_values];

    cmvn->means[i] = (float) mean;
    cmvn->scales[i] =
        (float) (1 / sqrt (fmax (squares[i] / sums[n_values] - mean * mean, LEAST_VARIANCE)));
  }
  return TRUE;
}

void
clika_cmvn_set_uniform (ClikaCmvn *cmvn, float mean, float deviation)
{
  make_fixed (cmvn);
  for (guint i = 0; i < cmvn->n_values; i++) {
    cmvn->means[i] = mean;
    cmvn->scales[i] = 1 / deviation;
  }
}

void
clika_cmvn_clear (ClikaCmvn *cmvn)
{
  g_clear_pointer (&cmvn->means, g_free);
  g_clear_pointer (&cmvn->scales, g_free);
}

static void
normalise_by_itself (const ClikaCmvn *cmvn, float *column, gint64 n_frames, gint64 n_heard)
{
  const gint64 stride = cmvn->n_values;
  double sum = 0, squares = 0;

  for (gint64 i = 0; i < n_heard; i++) {
    const double value = column[i * stride];

    sum += value;
    squares += value * value;
  }

  const double mean = sum / (double) n_heard;
  const double variance = fmax (squares / (double) n_heard - mean * mean, 0);
  const double scale = cmvn->kind == CLIKA_CMVN_MEAN ? 1 : 1 / sqrt (variance + VARIANCE_EPSILON);
  for (gint64 i = 0; i < n_frames; i++)
    column[i * stride] = i < n_heard ? (float) ((column[i * stride] - mean) * scale) : 0;
}

void
clika_cmvn_apply (const ClikaCmvn *cmvn, float *values, gint64 n_frames, gint64 n_heard)
{
  if (cmvn->kind == CLIKA_CMVN_FIXED)
    for (gint64 frame = 0; frame < n_frames; frame++, values += cmvn->n_values)
      for (guint i = 0; i < cmvn->n_values; i++)
        values[i] = (values[i] - cmvn->means[i]) * cmvn->scales[i];
  else if (cmvn->kind != CLIKA_CMVN_NONE)
    for (guint i = 0; i < cmvn->n_values; i++)
      normalise_by_itself (cmvn, values + i, n_frames, MAX (n_heard, 1));
}
