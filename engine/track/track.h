/* One object that is being followed. Its boxes are in fractions of the frame, so that it outlasts a
 * change of resolution. */
#pragma once

#include "engine/results/builder.h"
#include "engine/track/motion.h"

/* What one track has to do with one line or zone. */
typedef struct {
  int crossings; /* of a line: inwards less outwards, not yet counted */
  gboolean inside;
  gint64 entered;
  gint64 last_agreed; /* when it was last seen on the side of a zone's edge that @inside says */
} ClikaVisit;

typedef struct {
  guint64 id; /* 0 until it is confirmed, and for a class that gets none */
  ClikaMotion motion;
  gboolean confirmed;
  gboolean missed;   /* the model did not find it when it last looked */
  gboolean awaited;  /* the model looked at this frame, and it has not been found yet */
  guint id_in_frame; /* its object's in this frame's results, or 0 */
  guint64 serial, parent_serial;

  /* The last sighting. The results are a reference, and own the other two. */
  gint64 seen;
  ClikaResults *results;
  const ClikaObject *object;
  const ClikaLabels *labels; /* NULL for an imported object */

  ClikaPoint anchor;
  ClikaVisit visits[]; /* one for each fence */
} ClikaTrack;

/* An object of this frame. */
typedef struct {
  ClikaBox box;
  guint index; /* in the results */
  const ClikaClass *category;
  const ClikaLabels *labels;
  int track; /* the index of its track, or -1 */
} ClikaSighting;

static inline ClikaTrack *
clika_tracks_get (GArray *tracks, guint index)
{
  return (ClikaTrack *) (tracks->data + (gsize) index * g_array_get_element_size (tracks));
}
