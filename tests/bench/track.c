/* Runs the tracker for compare_tracking.py. Reads float32 rows of (time, x, y, width, height,
 * score) from a file, prints each one's box and track, and then the seconds that tracking took. */
#include <clika/tracker.h>

#include "tests/bench/timing.h"

typedef struct {
  float time;
  ClikaBox box;
  float score;
} Row;

enum {
  FRAME_SIZE = 8192,
};

int
main (int argc, char **argv)
{
  g_autoptr (ClikaTracker) tracker = clika_tracker_new (NULL, NULL);
  g_autoptr (GArray) objects = g_array_new (FALSE, FALSE, sizeof (ClikaObject));
  g_autofree Row *rows = NULL;
  double seconds = 0;
  gsize size;

  if (argc != 2 || !g_file_get_contents (argv[1], (char **) &rows, &size, NULL))
    return EXIT_FAILURE;
  for (const Row *row = rows, *end = rows + size / sizeof *rows; row < end;) {
    const float time = row->time;

    for (g_array_set_size (objects, 0); row < end && row->time == time; row++)
      g_array_append_vals (
          objects, &(ClikaObject){.category = {"person", 0, row->score}, .box = row->box}, 1);
    g_autoptr (ClikaResults) found = clika_results_new_imported (
        FRAME_SIZE, FRAME_SIZE, (ClikaObject *) objects->data, objects->len);

    const double start = bench_seconds ();
    g_autoptr (ClikaResults) tracked = clika_tracker_update (tracker, found, (gint64) (time * 1e9));
    seconds += bench_seconds () - start;
    for (guint i = 0; i < clika_results_get_n_objects (tracked); i++) {
      const ClikaObject *object = clika_results_get_object (tracked, i);
      const ClikaBox *box = &object->box;

      printf ("%g %g %g %g %" G_GUINT64_FORMAT "\n", box->x, box->y, box->width, box->height,
              object->track);
    }
  }
  printf ("%g\n", seconds);
  return EXIT_SUCCESS;
}
