#include "elements/common/backoff.h"

#define FIRST_DELAY (G_TIME_SPAN_SECOND / 4)
#define LONGEST_DELAY (5 * G_TIME_SPAN_SECOND)
/* A connection that lasts this long was a good one, and the delay starts over. */
#define GOOD_LIFETIME (10 * G_TIME_SPAN_SECOND)

void
clika_backoff_clear (ClikaBackoff *backoff)
{
  g_clear_pointer (&backoff->last_cause, g_free);
}

void
clika_backoff_begin_attempt (ClikaBackoff *backoff)
{
  backoff->attempted_at = g_get_monotonic_time ();
}

char *
clika_backoff_fail (ClikaBackoff *backoff, gboolean had_worked, const char *cause)
{
  gint64 now = g_get_monotonic_time ();
  gboolean was_good = had_worked && now - backoff->attempted_at > GOOD_LIFETIME;

  backoff->delay = was_good ? FIRST_DELAY : CLAMP (2 * backoff->delay, FIRST_DELAY, LONGEST_DELAY);
  /* Connections that were lost together should not all come back in the same instant. */
  backoff->retry_at = now + (GTimeSpan) ((double) backoff->delay * g_random_double_range (0.75, 1));

  if (!had_worked && g_strcmp0 (cause, backoff->last_cause) == 0)
    return NULL;
  g_free (backoff->last_cause);
  backoff->last_cause = g_strdup (cause);
  return g_strconcat (cause, g_str_has_suffix (cause, ".") ? "" : ".", " Reconnecting.", NULL);
}
