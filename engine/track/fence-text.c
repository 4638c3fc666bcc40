/* Reads "name:x,y,x,y,...;...". */
#include <string.h>

#include "engine/core/error.h"
#include "engine/track/fences.h"

static void
clear_fence (gpointer data)
{
  const ClikaCounter *fence = data;

  g_free ((gpointer) fence->name);
  g_free ((gpointer) fence->points);
}

static gboolean
parse_points (const char *text, ClikaCounter *fence, GError **error)
{
  g_auto (GStrv) numbers = g_strsplit (text, ",", 2 * CLIKA_MAX_FENCE_POINTS + 1);
  const guint count = g_strv_length (numbers), least = fence->is_zone ? 3 : 2;

  if (count > 2 * CLIKA_MAX_FENCE_POINTS)
    return CLIKA_FAIL (error, LIMIT_EXCEEDED, "it has more than %d points", CLIKA_MAX_FENCE_POINTS);
  if (count % 2 || count < 2 * least)
    return CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "it has %u numbers, and needs x,y for %u points or more", count, least);

  float *values = g_new (float, count);
  fence->points = (ClikaPoint *) values;
  fence->n_points = count / 2;
  for (guint i = 0; i < count; i++) {
    char *end;
    const double value = g_ascii_strtod (g_strstrip (numbers[i]), &end);

    if (*end || end == numbers[i] || !(value >= 0 && value <= 1))
      return CLIKA_FAIL (error, INVALID_ARGUMENT,
                         "'%s' is not a fraction of the frame, from 0 to 1", numbers[i]);
    values[i] = (float) value;
  }
  for (guint i = 2; i < count; i++)
    if (values[i] != values[i % 2])
      return TRUE;
  return CLIKA_FAIL (error, INVALID_ARGUMENT, "its points are all the same");
}

static gboolean
parse_fence (GArray *fences, char *text, gboolean is_zone, GError **error)
{
  char *colon = strrchr (text, ':');

  if (!colon || colon == text)
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "'%s' is not of the form name:x,y,x,y", text);
  if (fences->len == CLIKA_MAX_FENCES)
    return CLIKA_FAIL (error, LIMIT_EXCEEDED, "there are more than %d lines and zones",
                       CLIKA_MAX_FENCES);
  *colon = '\0';
  g_strchomp (text);
  for (guint i = 0; i < fences->len; i++)
    if (g_str_equal (g_array_index (fences, ClikaCounter, i).name, text))
      return CLIKA_FAIL (error, INVALID_ARGUMENT, "the name '%s' is used twice", text);

  ClikaCounter fence = {.name = g_strdup (text), .is_zone = is_zone};
  const gboolean parsed = parse_points (colon + 1, &fence, error);
  g_array_append_val (fences, fence);
  if (!parsed)
    g_prefix_error (error, "'%s': ", text);
  return parsed;
}

static gboolean
parse_list (GArray *fences, const char *text, gboolean are_zones, GError **error)
{
  g_autofree char *valid = g_utf8_make_valid (text ? text : "", -1);
  g_auto (GStrv) items = g_strsplit (valid, ";", -1);

  for (char **item = items; *item; item++) {
    if (*g_strstrip (*item) && !parse_fence (fences, *item, are_zones, error)) {
      g_prefix_error (error, "%s: ", are_zones ? "zones" : "lines");
      return FALSE;
    }
  }
  return TRUE;
}

GArray *
clika_fences_parse (const char *lines, const char *zones, GError **error)
{
  g_autoptr (GArray) fences = g_array_new (FALSE, FALSE, sizeof (ClikaCounter));

  g_array_set_clear_func (fences, clear_fence);
  if (!parse_list (fences, lines, FALSE, error) || !parse_list (fences, zones, TRUE, error))
    return NULL;
  return g_steal_pointer (&fences);
}
