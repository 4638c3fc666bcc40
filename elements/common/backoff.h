/* When to try a lost connection again, and whether to tell anyone. */
#pragma once

#include <glib.h>

/* It starts zeroed. Times are monotonic. */
typedef struct {
  gint64 attempted_at, retry_at;
  GTimeSpan delay;
  char *last_cause;
} ClikaBackoff;

void clika_backoff_clear (ClikaBackoff *backoff);

void clika_backoff_begin_attempt (ClikaBackoff *backoff);

/* Sets the time of the next attempt. Returns a warning to give, or NULL: however long an outage
 * lasts, it is news only at its start and when its cause changes. */
char *clika_backoff_fail (ClikaBackoff *backoff, gboolean had_worked, const char *cause);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (ClikaBackoff, clika_backoff_clear)
