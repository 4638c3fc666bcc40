/* The tracker on scripted motion, and its assignment against trying every pairing. */
#include <clika/label-filter.h>
#include <clika/tracker.h>
#include <math.h>

#include "engine/results/builder.h"
#include "engine/track/assignment.h"

enum {
  SIZE = 1000,
  PERSON = 0,
  FACE = 1,
};

static ClikaLabels *labels;

typedef struct {
  float x, y;  /* of the centre */
  float score; /* 0 means 0.9 */
  int category;
} Thing;

static ClikaResults *
update (ClikaTracker *tracker, ClikaResults *results, double seconds)
{
  ClikaResults *tracked = clika_tracker_update (tracker, results, llround (seconds * 1e9));

  clika_results_unref (results);
  return tracked;
}

/* Boxes are 40 by 100 in a frame of @size. */
static ClikaResults *
see_at_size (ClikaTracker *tracker, double seconds, const Thing *things, guint count, int size)
{
  ClikaResults *results = clika_results_new (size, size, CLIKA_RESULTS_OBJECTS);
  const float scale = (float) size / SIZE;

  clika_results_hold_labels (results, labels);
  for (const Thing *thing = things; thing < things + count; thing++) {
    const ClikaKeypoint centre = {thing->x, thing->y, 1};
    const ClikaObject object = {.category = {labels->names[thing->category], thing->category,
                                             thing->score ? thing->score : 0.9f},
                                .box = {thing->x - 20, thing->y - 50, 40, 100},
                                .keypoints = &centre,
                                .n_keypoints = 1};

    clika_results_add_object (results, &object, &(ClikaAffine){.xx = scale, .yy = scale});
  }
  return update (tracker, results, seconds);
}

#define SEE(tracker, seconds, ...)                                                                \
  see_at_size (tracker, seconds, (Thing[]){__VA_ARGS__}, G_N_ELEMENTS (((Thing[]){__VA_ARGS__})), \
               SIZE)

static ClikaResults *
see_nothing (ClikaTracker *tracker, double seconds)
{
  return see_at_size (tracker, seconds, NULL, 0, SIZE);
}

static ClikaResults *
skip (ClikaTracker *tracker, double seconds)
{
  return update (tracker, clika_results_new_skipped (SIZE, SIZE), seconds);
}

/* Takes @results. */
static guint64
get_first_track (ClikaResults *results)
{
  const guint64 track = clika_results_get_object (results, 0)->track;

  clika_results_unref (results);
  return track;
}

static void
test_hidden (void)
{
  for (int hidden = 15; hidden <= 45; hidden += 30) {
    g_autoptr (ClikaTracker) tracker = clika_tracker_new (NULL, NULL);

    for (int frame = 0; frame < 90; frame++) {
      if (frame >= 20 && frame < 20 + hidden)
        clika_results_unref (see_nothing (tracker, frame / 30.0));
      else
        g_assert_cmpuint (
            get_first_track (SEE (tracker, frame / 30.0, {.x = 50 + 8.0f * frame, .y = 500})), ==,
            frame >= 20 && hidden > 30 ? 2 : 1);
    }
  }
}

static void
test_crossing_paths (void)
{
  g_autoptr (ClikaTracker) tracker = clika_tracker_new (NULL, NULL);

  for (int frame = 0; frame < 60; frame++) {
    g_autoptr (ClikaResults) results =
        SEE (tracker, frame / 30.0, {.x = 200 + 10.0f * frame, .y = 500},
             {.x = 800 - 10.0f * frame, .y = 504});

    g_assert_cmpuint (clika_results_get_object (results, 0)->track, ==, 1);
    g_assert_cmpuint (clika_results_get_object (results, 1)->track, ==, 2);
  }
}

/* At 5 frames a second the box moves further than its width. */
static void
test_frame_rates (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (int step = 0; step <= 6; step++) {
    g_autoptr (ClikaTracker) tracker = clika_tracker_new (NULL, NULL);

    for (int frame = 0; frame < 90; frame += step ? step : g_rand_int_range (random, 1, 9))
      g_assert_cmpuint (
          get_first_track (SEE (tracker, frame / 30.0, {.x = 50 + 10.0f * frame, .y = 500})), ==,
          1);
  }
}

static void
test_weak_objects (void)
{
  g_autoptr (ClikaTracker) tracker = clika_tracker_new (NULL, NULL);

  clika_results_unref (see_nothing (tracker, 0));
  for (int frame = 1; frame < 4; frame++)
    g_assert_cmpuint (get_first_track (SEE (tracker, frame * 0.04, {500, 500, 0.15f, PERSON})), ==,
                      0);
  g_assert_cmpuint (get_first_track (SEE (tracker, 0.16, {100, 500, 0.4f, PERSON})), ==, 0);
  g_assert_cmpuint (get_first_track (SEE (tracker, 0.20, {100, 500, 0.4f, PERSON})), ==, 1);
  g_assert_cmpuint (get_first_track (SEE (tracker, 0.24, {100, 500, 0.15f, PERSON})), ==, 1);
}

static void
test_prediction (void)
{
  g_autoptr (ClikaTracker) tracker =
      clika_tracker_new (&(ClikaTrackerOptions){.classes = " PERSON "}, NULL);
  g_autoptr (ClikaLabelFilter) faces = clika_label_filter_new ("face");

  for (int frame = 0; frame < 60; frame++) {
    const float x = 100 + 4.0f * frame;
    g_autoptr (ClikaResults) results =
        frame % 5 ? skip (tracker, frame / 30.0)
                  : SEE (tracker, frame / 30.0, {x, 700, 0, PERSON}, {x, 200, 0, FACE});

    g_assert_cmpuint (clika_results_get_n_objects (results), ==, 2);
    g_assert_null (clika_label_filter_find_uncovered (faces, results));
    for (guint i = 0; i < 2; i++) {
      const ClikaObject *object = clika_results_get_object (results, i);

      g_assert_cmpint (object->predicted, ==, frame % 5 != 0);
      g_assert_cmpuint (object->track, ==, object->category.index == PERSON ? 1 : 0);
      g_assert_cmpfloat_with_epsilon (object->box.x + 20, x, frame > 10 ? 1 : 17);
      g_assert_cmpfloat_with_epsilon (object->keypoints[0].x, x, frame > 10 ? 1 : 17);
    }
  }

  /* A model that stays away is not stood in for, and its tracks wait for it. */
  for (int frame = 60; frame < 120; frame++) {
    g_autoptr (ClikaResults) results = skip (tracker, frame / 30.0);

    g_assert_cmpuint (clika_results_get_n_objects (results), ==, frame <= 85 ? 2 : 0);
    g_assert_cmpstr (clika_label_filter_find_uncovered (faces, results), ==,
                     frame <= 85 ? NULL : "face");
  }
  g_assert_cmpuint (get_first_track (SEE (tracker, 4, {580, 700, 0, PERSON})), ==, 1);
}

static void
test_restarts (void)
{
  g_autoptr (ClikaTracker) tracker = clika_tracker_new (NULL, NULL);
  const Thing thing = {.x = 500, .y = 500};

  g_assert_cmpuint (get_first_track (SEE (tracker, 2, thing)), ==, 1);
  g_assert_cmpuint (get_first_track (see_at_size (tracker, 2.04, &thing, 1, 320)), ==, 1);
  g_assert_cmpuint (get_first_track (SEE (tracker, 2.03, thing)), ==, 1);
  g_assert_cmpuint (get_first_track (SEE (tracker, 0, thing)), ==, 2);
  g_assert_cmpuint (get_first_track (SEE (tracker, 5, thing)), ==, 3);
  clika_tracker_restart (tracker);
  g_assert_cmpuint (get_first_track (SEE (tracker, 5, thing)), ==, 4);
}

/* Walks from point to point, 5 pixels a frame, trembling. Returns the events as text. */
static char *
walk (const ClikaTrackerOptions *options, const ClikaPoint *points, guint n_points)
{
  g_autoptr (ClikaTracker) tracker = clika_tracker_new (options, NULL);
  GString *log = g_string_new (NULL);
  ClikaPoint at = points[0];

  for (guint frame = 0, next = 1, after = 0; after < 40; frame++, after += next == n_points) {
    const float tremor = frame % 2 ? 4 : -4;
    g_autoptr (ClikaResults) results =
        next < n_points ? SEE (tracker, frame * 0.04, {.x = at.x, .y = at.y + tremor})
                        : see_nothing (tracker, frame * 0.04);
    const ClikaCounter *counter = clika_results_get_counter (results, 0);

    for (guint i = 0; i < clika_results_get_n_events (results); i++) {
      const ClikaEvent *event = clika_results_get_event (results, i);

      g_string_append_printf (log, "%s %s %d/%d/%d", event->name, event->inwards ? "in" : "out",
                              (int) counter->in, (int) counter->out, (int) counter->occupancy);
      g_string_append_printf (log, event->type == CLIKA_EVENT_LEAVE ? " %.0f s; " : "; ",
                              (double) event->dwell / 1e9);
    }
    if (next < n_points) {
      at.x += CLAMP (points[next].x - at.x, -5, 5);
      at.y += CLAMP (points[next].y - at.y, -5, 5);
      next += at.x == points[next].x && at.y == points[next].y;
    }
  }
  return g_string_free (log, FALSE);
}

#define ASSERT_WALK(options, expected, ...)                              \
  G_STMT_START                                                           \
  {                                                                      \
    const ClikaPoint path[] = {__VA_ARGS__};                             \
    g_autofree char *log = walk (&(options), path, G_N_ELEMENTS (path)); \
    g_assert_cmpstr (log, ==, expected);                                 \
  }                                                                      \
  G_STMT_END

static void
test_lines (void)
{
  const ClikaTrackerOptions door = {.lines = "door:0.2,0.6,0.8,0.6"};
  const ClikaTrackerOptions feet = {.lines = "door:0.2,0.6,0.8,0.6", .anchor = CLIKA_ANCHOR_BOTTOM};
  const ClikaTrackerOptions bent = {.lines = " a:b : 0.2,0.6, 0.5,0.5, 0.8,0.6 ;"};
  const ClikaTrackerOptions faces = {.lines = "door:0.2,0.6,0.8,0.6", .classes = "face"};

  ASSERT_WALK (door, "door in 1/0/0; door out 1/1/0; ", {500, 400}, {500, 800}, {500, 400});
  /* Round its end, along it and back, and short of it. */
  ASSERT_WALK (door, "", {500, 400}, {900, 400}, {900, 800}, {500, 800});
  ASSERT_WALK (door, "", {300, 400}, {300, 600}, {700, 600}, {700, 400});
  ASSERT_WALK (door, "", {500, 400}, {500, 580});
  ASSERT_WALK (feet, "door in 1/0/0; ", {500, 400}, {500, 580});
  ASSERT_WALK (bent, "a:b in 1/0/0; ", {500, 400}, {500, 700});
  ASSERT_WALK (faces, "", {500, 400}, {500, 800});
}

static void
test_zones (void)
{
  const ClikaTrackerOptions notched = {
      .zones = "U:0.1,0.1,0.3,0.1,0.3,0.7,0.6,0.7,0.6,0.1,0.85,0.1,0.85,0.9,0.1,0.9"};
  const ClikaTrackerOptions whole = {.zones = "all:0,0,1,0,1,1,0,1", .anchor = CLIKA_ANCHOR_BOTTOM};

  ASSERT_WALK (notched, "U in 1/0/1; U out 1/1/0 1 s; U in 2/1/1; U out 2/2/0 2 s; ", {175, 400},
               {950, 400});
  ASSERT_WALK (notched, "U in 1/0/1; U out 1/1/0 3 s; ", {200, 800}, {575, 800});
  ASSERT_WALK (whole, "all in 1/0/1; all out 1/1/0 4 s; ", {200, 980}, {700, 980});
}

static void
test_bad_options (void)
{
  static const char *const cases[][3] = {
      {"0.1,0.2,0.3,0.4", NULL, "name:x,y"},
      {"a:0.1,0.2,0.3", NULL, "3 numbers"},
      {"a:100,200,300,400", NULL, "'100' is not a fraction"},
      {"a:0.1,nan,0.3,0.4", NULL, "'nan'"},
      {"a:0.1,0.2,0.1,0.2", NULL, "all the same"},
      {NULL, "a:0,0,1,1", "zones: 'a': it has 4 numbers"},
      {"a:0,0,1,1", "a:0,0,1,1,1,0", "used twice"},
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GError) error = NULL;

    g_assert_null (clika_tracker_new (
        &(ClikaTrackerOptions){.lines = cases[i][0], .zones = cases[i][1]}, &error));
    g_assert_nonnull (g_strrstr (error->message, cases[i][2]));
  }
}

enum {
  MOST = 6,
};

static float
find_least_cost (float costs[MOST][MOST], guint n_rows, guint n_columns, guint used)
{
  if (n_rows-- == 0)
    return 0;

  float least = CLIKA_COST_OF_NO_PAIR + find_least_cost (costs, n_rows, n_columns, used);
  for (guint column = 0; column < n_columns; column++)
    if (!(used & 1u << column))
      least = fminf (least, costs[n_rows][column] +
                                find_least_cost (costs, n_rows, n_columns, used | 1u << column));
  return least;
}

static void
test_assignment (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (7);
  ClikaAssignment *assignment = clika_assignment_new ();

  for (int trial = 0; trial < 2000; trial++) {
    const guint n_rows = g_rand_int_range (random, 0, MOST + 1),
                n_columns = g_rand_int_range (random, 0, MOST + 1);
    float costs[MOST][MOST], total = 0;
    guint used = 0;

    clika_assignment_begin (assignment, n_columns);
    for (guint row = 0; row < n_rows; row++) {
      clika_assignment_add_row (assignment);
      for (guint column = 0; column < n_columns; column++) {
        costs[row][column] = (float) g_rand_int_range (random, 0, 15) / 10;
        clika_assignment_offer (assignment, column, costs[row][column]);
      }
    }
    clika_assignment_solve (assignment);
    for (guint row = 0; row < n_rows; row++) {
      const int column = clika_assignment_get_column (assignment, row);

      total += column < 0 ? CLIKA_COST_OF_NO_PAIR : costs[row][column];
      g_assert_false (column >= 0 && used & 1u << column);
      used |= column < 0 ? 0 : 1u << column;
    }
    g_assert_cmpfloat_with_epsilon (total, find_least_cost (costs, n_rows, n_columns, 0), 1e-4);
  }
  clika_assignment_free (assignment);
}

int
main (int argc, char **argv)
{
  GPtrArray *names = g_ptr_array_new ();

  g_ptr_array_add (names, g_strdup ("person"));
  g_ptr_array_add (names, g_strdup ("face"));
  labels = clika_labels_new (names);
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/tracker/hidden", test_hidden);
  g_test_add_func ("/tracker/crossing-paths", test_crossing_paths);
  g_test_add_func ("/tracker/frame-rates", test_frame_rates);
  g_test_add_func ("/tracker/weak-objects", test_weak_objects);
  g_test_add_func ("/tracker/prediction", test_prediction);
  g_test_add_func ("/tracker/restarts", test_restarts);
  g_test_add_func ("/tracker/lines", test_lines);
  g_test_add_func ("/tracker/zones", test_zones);
  g_test_add_func ("/tracker/bad-options", test_bad_options);
  g_test_add_func ("/tracker/assignment", test_assignment);
  return g_test_run ();
}
