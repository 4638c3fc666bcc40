/* Scanning and suppression, against a naive reference on seeded tables. Each layout's arithmetic
 * is tested through the pipeline, in tests/elements. */
#include <math.h>

#include "engine/tasks/candidates.h"

#define SIDE 640
#define TRIALS 300

/* A table in YOLOv8's layout, with its decoder. */
typedef struct {
  ClikaDecoder decoder;
  ClikaTensor *tensor;
  ClikaScratch scratch;
} Table;

static void
table_init (Table *table, guint n_rows, guint n_classes, gboolean transposed)
{
  const gint64 length = 4 + n_classes;
  const gint64 shape[] = {1, transposed ? length : n_rows, transposed ? n_rows : length};

  *table = (Table){.decoder = {.layout = &clika_layout_yolov8,
                               .task = CLIKA_TASK_DETECT,
                               .n_outputs = 1,
                               .given = {.input = {SIDE, SIDE},
                                         .batch = 1,
                                         .n_labels = n_classes,
                                         .prototypes = -1},
                               .n_rows = n_rows,
                               .row_length = length,
                               .transposed = transposed,
                               .n_classes = n_classes,
                               .labels = clika_labels_new_numbered (n_classes),
                               .threshold = 0.25f,
                               .iou = 0.45f,
                               .top = 300},
                   .tensor = clika_tensor_new (CLIKA_TYPE_FLOAT32, 3, shape, NULL)};
  memset (clika_tensor_get_data (table->tensor), 0, clika_tensor_get_size (table->tensor));
}

static void
table_clear (Table *table)
{
  clika_labels_unref (table->decoder.labels);
  clika_tensor_unref (table->tensor);
  clika_scratch_clear (&table->scratch);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Table, table_clear)

static float *
at (const Table *table, gint64 row, gint64 column)
{
  const ClikaDecoder *decoder = &table->decoder;

  return (float *) clika_tensor_get_data (table->tensor) +
         (decoder->transposed ? column * decoder->n_rows + row
                              : row * decoder->row_length + column);
}

static void
set_row (const Table *table, guint row, const float *values)
{
  for (gint64 column = 0; column < table->decoder.row_length; column++)
    *at (table, row, column) = values[column];
}

static ClikaResults *
decode (Table *table)
{
  const ClikaFrameMapping mapping = {1, 1, 0, 0, SIDE, SIDE};

  return clika_decode (&table->decoder, &table->tensor, 0, &table->decoder.given.input, &mapping,
                       &table->scratch, NULL);
}

/* Whole even sizes and scores in 64ths keep the arithmetic exact, and make ties common. */
static void
fill_randomly (const Table *table, GRand *random)
{
  for (gint64 row = 0; row < table->decoder.n_rows; row++) {
    for (int i = 0; i < 2; i++) {
      *at (table, row, i) = (float) g_rand_int_range (random, 100, 200);
      *at (table, row, 2 + i) = 2 * (float) g_rand_int_range (random, 1, 100);
    }
    for (int hits = g_rand_int_range (random, 0, 3); hits > 0; hits--)
      *at (table, row, g_rand_int_range (random, 4, (int) table->decoder.row_length)) =
          (float) g_rand_int_range (random, 0, 65) / 64;
  }
}

static double
naive_iou (const Table *table, gint64 a, gint64 b)
{
  double shared = 1, area_a = 1, area_b = 1;

  for (int axis = 0; axis < 2; axis++) {
    const double size_a = *at (table, a, 2 + axis), size_b = *at (table, b, 2 + axis);
    const double distance = fabsf (*at (table, a, axis) - *at (table, b, axis));

    shared *= CLAMP ((size_a + size_b) / 2 - distance, 0, MIN (size_a, size_b));
    area_a *= size_a;
    area_b *= size_b;
  }
  return shared / (area_a + area_b - shared);
}

/* Takes the best row left and strikes out its neighbours, as the textbook does. */
static void
assert_as_naive (const Table *table, const ClikaResults *results)
{
  const ClikaDecoder *decoder = &table->decoder;
  g_autofree float *scores = g_new0 (float, decoder->n_rows);
  g_autofree int *classes = g_new0 (int, decoder->n_rows);
  guint count = 0;

  for (gint64 row = 0; row < decoder->n_rows; row++)
    for (int k = 0; k < (int) decoder->n_classes; k++)
      if (*at (table, row, 4 + k) > scores[row]) {
        scores[row] = *at (table, row, 4 + k);
        classes[row] = k;
      }
  for (; count < decoder->top; count++) {
    gint64 best = 0;
    for (gint64 row = 0; row < decoder->n_rows; row++)
      best = scores[row] > scores[best] ? row : best;
    if (scores[best] < decoder->threshold)
      break;

    const ClikaObject *object = clika_results_get_object (results, count);
    g_assert_nonnull (object);
    g_assert_cmpint (object->category.index, ==, classes[best]);
    g_assert_cmpfloat (object->category.score, ==, scores[best]);
    g_assert_cmpfloat (object->box.x + object->box.width / 2, ==, *at (table, best, 0));
    g_assert_cmpfloat (object->box.height, ==, *at (table, best, 3));
    for (gint64 row = 0; row < decoder->n_rows; row++)
      if (row == best ||
          (classes[row] == classes[best] && naive_iou (table, row, best) > decoder->iou))
        scores[row] = 0;
  }
  g_assert_cmpuint (clika_results_get_n_objects (results), ==, count);
}

static void
test_against_naive (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (int trial = 0; trial < TRIALS; trial++) {
    g_auto (Table) table;

    table_init (&table, g_rand_int_range (random, 16, trial % 30 ? 200 : 10000),
                g_rand_int_range (random, 1, 12), trial % 4 != 3);
    table.decoder.threshold = (float) g_rand_int_range (random, 1, 64) / 64;
    table.decoder.iou = (float) g_rand_int_range (random, 0, 9) / 8;
    table.decoder.top = g_rand_int_range (random, 1, 100);
    fill_randomly (&table, random);

    g_autoptr (ClikaResults) results = decode (&table);
    assert_as_naive (&table, results);
    g_assert_cmpint (clika_results_get_flags (results), ==, CLIKA_RESULTS_OBJECTS);
  }
}

static void
test_non_finite (void)
{
  for (int column = 0; column < 6; column++)
    for (int kind = 0; kind < 4; kind++) {
      g_auto (Table) table;

      table_init (&table, 2, 2, kind % 2);
      set_row (&table, 0, (float[]){100, 100, 20, 20, 0.9f, 0});
      set_row (&table, 1, (float[]){100, 100, 20, 20, 0.5f, 0});
      *at (&table, 0, column) = kind < 2 ? NAN : INFINITY;

      g_autoptr (ClikaResults) results = decode (&table);
      g_assert_cmpuint (clika_results_get_n_objects (results), ==, 1);
      g_assert_cmpfloat (clika_results_get_object (results, 0)->category.score, ==, 0.5f);
      g_assert_true (clika_results_get_flags (results) & CLIKA_RESULTS_NON_FINITE);
    }
}

static void
test_candidate_cap (void)
{
  for (guint n_better = CLIKA_MAX_CANDIDATES - 1; n_better <= CLIKA_MAX_CANDIDATES; n_better++) {
    g_auto (Table) table;

    table_init (&table, n_better + 1, 1, TRUE);
    set_row (&table, 0, (float[]){300, 300, 20, 20, 0.5f});
    for (guint row = 1; row <= n_better; row++)
      set_row (&table, row, (float[]){100, 100, 20, 20, 0.9f});

    g_autoptr (ClikaResults) results = decode (&table);
    g_assert_cmpuint (clika_results_get_n_objects (results), ==,
                      n_better < CLIKA_MAX_CANDIDATES ? 2 : 1);
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/decoders/against-naive", test_against_naive);
  g_test_add_func ("/decoders/non-finite", test_non_finite);
  g_test_add_func ("/decoders/candidate-cap", test_candidate_cap);
  return g_test_run ();
}
