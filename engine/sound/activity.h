/* Where sound rises and falls as speech does, and where it pauses, from its level alone. Silence
 * and steady noise of any loudness are not active. Positions count samples. */
#pragma once

#include <glib.h>

typedef struct ClikaActivity ClikaActivity;

ClikaActivity *clika_activity_new (int rate);
void clika_activity_free (ClikaActivity *self);

/* The other functions then answer for these samples. */
void clika_activity_measure (ClikaActivity *self, const float *samples, gint64 n_samples);

/* Whether anything from @start to @end is active, and if so, from @first to @last. */
gboolean clika_activity_find (const ClikaActivity *self, gint64 start, gint64 end, gint64 *first,
                              gint64 *last);

/* The quietest place from @start to @end, which is in the middle of a pause if there is one. */
gint64 clika_activity_find_pause (const ClikaActivity *self, gint64 start, gint64 end);
