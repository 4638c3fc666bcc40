/* Usage: decoding [MODEL]
 *
 * The time to decode a YOLOv8 table, suppression and results included, for more and more objects,
 * each of which ten rows report. With MODEL, YOLOv8n, also its share of that model's time for a
 * 1080p frame on one thread. */
#include <clika/clika.h>
#include <math.h>

#include "engine/tasks/decoder.h"
#include "tests/bench/timing.h"

enum {
  CLASSES = 80,
  PROTOTYPES = 32,
  ROWS_PER_OBJECT = 10,
  WIDTH = 1920,
  HEIGHT = 1080,
  /* Larger than a core's cache, as a model's run is. */
  SWEEP_BYTES = 4 << 20,
};

static ClikaTensor *
new_zeros (guint rank, const gint64 *shape)
{
  ClikaTensor *tensor = clika_tensor_new (CLIKA_TYPE_FLOAT32, rank, shape, NULL);

  memset (clika_tensor_get_data (tensor), 0, clika_tensor_get_size (tensor));
  return tensor;
}

/* The objects, all of one class, fill a grid over the frame and overlap their neighbours. */
static void
fill_table (float *table, gint64 n_rows, gint64 length, const ClikaFrameInput *input, int n_objects)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (0);
  const float side = (float) input->width, top = side * 7 / 32;
  const int columns = (int) ceil (sqrt (n_objects * 16.0 / 9));
  const float step = side / (float) columns;

  for (gint64 i = 0; i < (gint64) n_objects * ROWS_PER_OBJECT; i++) {
    const int object = (int) (i / ROWS_PER_OBJECT), line = object / columns;
    const float box[] = {((float) (object % columns) + 0.5f) * step,
                         top + ((float) line + 0.4f) * step, 1.2f * step, 1.2f * step};
    float *row = table + i * n_rows / n_objects / ROWS_PER_OBJECT;

    for (int k = 0; k < 4; k++)
      row[k * n_rows] = box[k] + (float) g_rand_double_range (random, -0.04, 0.04) * step;
    row[4 * n_rows] = (float) g_rand_double_range (random, 0.3, 1);
    if (length > 4 + CLASSES)
      row[(4 + CLASSES) * n_rows] = 1;
  }
}

static void
fill_prototypes (float *cells, int side)
{
  for (int y = 0; y < side; y++)
    for (int x = 0; x < side; x++)
      cells[y * side + x] = 1 + 4 * sinf ((float) x / 4) * cosf ((float) y / 4);
}

static double
time_decoding (ClikaTaskKind task, int side, int n_objects, guint *n_found)
{
  const gboolean masks = task == CLIKA_TASK_SEGMENT;
  const gint64 n_rows = (gint64) side * side * 21 / 1024,
               length = 4 + CLASSES + (masks ? PROTOTYPES : 0);
  const ClikaFrameInput input = {side, side, .resize = CLIKA_RESIZE_LETTERBOX};
  g_autoptr (ClikaTensor) table = new_zeros (3, (gint64[]){1, length, n_rows});
  g_autoptr (ClikaTensor) prototypes = new_zeros (4, (gint64[]){1, PROTOTYPES, side / 4, side / 4});
  g_autoptr (ClikaLabels) labels = clika_labels_new_numbered (CLASSES);
  g_autofree guint8 *sweep = g_malloc (SWEEP_BYTES);
  const ClikaDecoder decoder = {.layout = &clika_layout_yolov8,
                                .task = task,
                                .n_outputs = 1,
                                .given = {input, .batch = 1, .prototypes = masks ? 1 : -1},
                                .n_classes = CLASSES,
                                .labels = labels,
                                .threshold = 0.25f,
                                .iou = 0.45f,
                                .top = 10000};
  ClikaScratch scratch = {0};
  ClikaFrameMapping mapping;
  double times[BENCH_RUNS];

  fill_table (clika_tensor_get_data (table), n_rows, length, &input, n_objects);
  fill_prototypes (clika_tensor_get_data (prototypes), side / 4);
  clika_frame_get_mapping (&(ClikaFrame){.width = WIDTH, .height = HEIGHT}, &input, &mapping);
  for (int run = 0; run < BENCH_RUNS; run++) {
    explicit_bzero (sweep, SWEEP_BYTES);

    const double start = bench_seconds ();
    g_autoptr (ClikaResults) results = clika_decode (&decoder, (ClikaTensor *[]){table, prototypes},
                                                     0, &input, &mapping, &scratch, NULL);
    times[run] = bench_seconds () - start;
    *n_found = clika_results_get_n_objects (results);
  }
  clika_scratch_clear (&scratch);
  return bench_median (times);
}

static double
time_model (const char *path, GError **error)
{
  g_autofree guint8 *pixels = g_malloc0 (WIDTH * HEIGHT * 3 / 2);
  const ClikaFrame frame = {
      CLIKA_PIXEL_NV12,   WIDTH, HEIGHT, {WIDTH, WIDTH}, {pixels, pixels + (gsize) WIDTH * HEIGHT},
      .full_range = FALSE};
  const ClikaFrameInput input = {640, 640, .resize = CLIKA_RESIZE_LETTERBOX,
                                 .std = {255, 255, 255}};
  g_autoptr (ClikaContext) context =
      clika_context_new (&(ClikaContextOptions){.device = "cpu", .threads = 1}, error);
  g_autoptr (ClikaModel) model = context ? clika_model_load (context, path, error) : NULL;
  g_autoptr (ClikaRequest) request = model ? clika_request_new (model) : NULL;
  double times[BENCH_RUNS];

  for (int run = 0; run < BENCH_RUNS; run++) {
    const double start = bench_seconds ();

    if (!request || !clika_request_set_frames (request, 0, &input, &frame, 1, error) ||
        !clika_request_run (request, error))
      return 0;
    times[run] = bench_seconds () - start;
  }
  return bench_median (times);
}

int
main (int argc, char **argv)
{
  /* The rows of a 640 input are too few for a thousand objects. */
  static const struct {
    int side, n_objects;
  } cases[] = {{640, 1}, {640, 50}, {640, 300}, {640, 800}, {704, 1000}, {1280, 3000}};
  g_autoptr (GError) error = NULL;
  const double model = argc > 1 ? time_model (argv[1], &error) : 0;

  if (error) {
    g_printerr ("%s\n", error->message);
    return EXIT_FAILURE;
  }
  if (model > 0)
    printf ("The model takes %.2f ms.\n", 1e3 * model);
  printf ("%-8s %5s %8s %9s %12s\n", "task", "side", "objects", "ms", "of the model");
  for (ClikaTaskKind task = CLIKA_TASK_DETECT; task <= CLIKA_TASK_SEGMENT; task++)
    for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
      guint n_found;
      const double seconds = time_decoding (task, cases[i].side, cases[i].n_objects, &n_found);

      printf ("%-8s %5d %8u %9.3f", task == CLIKA_TASK_DETECT ? "detect" : "segment", cases[i].side,
              n_found, 1e3 * seconds);
      if (model > 0)
        printf (" %11.1f%%", 100 * seconds / model);
      putchar ('\n');
    }
  return EXIT_SUCCESS;
}
