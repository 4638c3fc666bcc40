#include "models.h"

#include <glib/gstdio.h>
#include <string.h>

/* A protobuf message under construction. Functions that take one as a part free it. */
typedef GString Message;

enum {
  ONNX_FLOAT = 1,
  ONNX_INT64 = 7,
  N_BOXES = 2,
  N_COLUMNS = 6,
  N_OUTPUTS = N_BOXES * N_COLUMNS,
  SLOW_CHANNELS = 64,
};

/* A shape ends at its first zero. */
#define SHAPE(...) ((const gint64[]){__VA_ARGS__, 0})

static void
put_varint (Message *message, guint64 value)
{
  for (; value >= 0x80; value >>= 7)
    g_string_append_c (message, (char) (value | 0x80));
  g_string_append_c (message, (char) value);
}

static Message *
put_integer (Message *message, guint field, guint64 value)
{
  put_varint (message, field << 3);
  put_varint (message, value);
  return message;
}

static Message *
put_bytes (Message *message, guint field, gconstpointer data, gsize size)
{
  put_varint (message, field << 3 | 2);
  put_varint (message, size);
  return g_string_append_len (message, data, (gssize) size);
}

static Message *
put_text (Message *message, guint field, const char *text)
{
  return put_bytes (message, field, text, strlen (text));
}

static Message *
put_part (Message *message, guint field, Message *part)
{
  put_bytes (message, field, part->str, part->len);
  g_string_free (part, TRUE);
  return message;
}

static Message *
new_message (void)
{
  return g_string_new (NULL);
}

static Message *
new_port (const char *name, const gint64 *shape)
{
  Message *dimensions = new_message ();

  for (; *shape; shape++)
    put_part (dimensions, 1, put_integer (new_message (), 1, *shape));
  Message *tensor = put_part (put_integer (new_message (), 1, ONNX_FLOAT), 2, dimensions);
  return put_part (put_text (new_message (), 1, name), 2, put_part (new_message (), 1, tensor));
}

static void
add_constant (Message *graph, const char *name, guint type, const gint64 *shape, gconstpointer data)
{
  Message *tensor = put_text (put_integer (new_message (), 2, type), 8, name);
  gsize size = type == ONNX_FLOAT ? sizeof (float) : sizeof (gint64);

  for (; *shape; size *= *shape++)
    put_integer (tensor, 1, *shape);
  put_part (graph, 5, put_bytes (tensor, 9, data, size));
}

/* @inputs are separated by spaces. */
static void
add_node (Message *graph, const char *op, const char *inputs, const char *output)
{
  g_auto (GStrv) names = g_strsplit (inputs, " ", -1);
  Message *node = put_text (put_text (new_message (), 4, op), 2, output);

  for (char **name = names; *name; name++)
    put_text (node, 1, *name);
  put_part (graph, 1, node);
}

static void
save (const char *path, Message *graph, const gint64 *input, const gint64 *output,
      const char *description)
{
  g_autoptr (GString) model = put_integer (new_message (), 1, 8);
  g_autofree char *info_path = g_strconcat (path, ".modelinfo", NULL);

  put_part (graph, 11, new_port ("input", input));
  put_part (graph, 12, new_port ("output", output));
  put_part (model, 8, put_integer (new_message (), 2, 13));
  put_part (model, 7, put_text (graph, 2, "test"));
  g_assert_true (g_file_set_contents (path, model->str, (gssize) model->len, NULL));
  g_assert_true (g_file_set_contents (info_path, description, -1, NULL));
}

/* Ends @graph with boxes that are a linear function of the mean of each channel of @features. */
static void
save_detector (const char *path, Message *graph, const char *features, int n_channels, int size,
               float dog_per_first_channel)
{
  static const float boxes[N_BOXES][N_COLUMNS] = {
      {0.25f, 0.25f, 0.75f, 0.5f, 0.9f, 0},
      {0.0625f, 0.625f, 0.3125f, 0.875f, 0, 1},
  };
  float weights[SLOW_CHANNELS * N_OUTPUTS] = {0};

  weights[N_COLUMNS + 4] = dog_per_first_channel;
  add_constant (graph, "weights", ONNX_FLOAT, SHAPE (n_channels, N_OUTPUTS), weights);
  add_constant (graph, "boxes", ONNX_FLOAT, SHAPE (N_OUTPUTS), boxes);
  add_constant (graph, "shape", ONNX_INT64, SHAPE (3), SHAPE (1, N_BOXES, N_COLUMNS));
  add_node (graph, "GlobalAveragePool", features, "means");
  add_node (graph, "Flatten", "means", "row");
  add_node (graph, "Gemm", "row weights boxes", "flat");
  add_node (graph, "Reshape", "flat shape", "output");
  save (path, graph, SHAPE (1, 3, size, size), SHAPE (1, N_BOXES, N_COLUMNS),
        "[clika]\nlayout=list\ncoordinates=fractions\nnormalize=unit\nlabels=pets.txt\n");
}

static void
save_slow_detector (void)
{
  static float weights[SLOW_CHANNELS * SLOW_CHANNELS * 9];
  Message *graph = new_message ();

  for (int i = 0; i < SLOW_CHANNELS * SLOW_CHANNELS * 9; i++)
    weights[i] = (float) (i % 7) / 2000;
  add_constant (graph, "stem", ONNX_FLOAT, SHAPE (SLOW_CHANNELS, 3, 3, 3), weights);
  add_constant (graph, "layer", ONNX_FLOAT, SHAPE (SLOW_CHANNELS, SLOW_CHANNELS, 3, 3), weights);
  add_node (graph, "Conv", "input stem", "a");
  add_node (graph, "Conv", "a layer", "b");
  add_node (graph, "Conv", "b layer", "c");
  add_node (graph, "Conv", "c layer", "d");
  save_detector ("slow.onnx", graph, "d", SLOW_CHANNELS, 96, 1e-6f);
}

static void
save_sound_models (void)
{
  const gint64 *window = SHAPE (1, SOUND_WINDOW), *one = SHAPE (1, 1),
               *features = SHAPE (1, 100, 80);
  Message *level = new_message (), *sum = new_message (), *echo = new_message (),
          *slow = new_message ();

  add_node (level, "ReduceMax", "input", "output");
  save ("level.onnx", level, window, one, "[clika]\ntask=vad\nrate=16000\n");
  add_node (level = new_message (), "ReduceMax", "input", "output");
  save ("sparse.onnx", level, window, one, "[clika]\ntask=vad\nrate=16000\nhop=16000000\n");

  put_part (sum, 11, new_port ("state_in", one));
  put_part (sum, 12, new_port ("state_out", one));
  add_node (sum, "ReduceMax", "input", "level");
  add_node (sum, "Add", "level state_in", "state_out");
  add_node (sum, "Identity", "state_out", "output");
  save ("sum.onnx", sum, window, one, "[clika]\ntask=raw\nrate=16000\n");

  add_node (echo, "Identity", "input", "output");
  save ("echo.onnx", echo, window, window, "[clika]\ntask=enhance\nrate=16000\nhop=80\n");

  add_node (slow, "ReduceMax", "input", "output");
  save ("slow-sound.onnx", slow, features, SHAPE (1, 1, 1),
        "[clika]\ntask=raw\nrate=16000\nfeatures=fbank\nframe-length=8192\nframe-hop=1\nhop=1\n");
}

void
write_models (void)
{
  const gint64 *shape = SHAPE (1, 3, IDENTITY_SIZE, IDENTITY_SIZE);
  Message *identity = new_message ();

  add_node (identity, "Identity", "input", "output");
  save ("identity.onnx", identity, shape, shape, "[clika]\ntask=raw\nnormalize=none\n");
  g_assert_true (g_file_set_contents ("pets.txt", "cat\ndog\n", -1, NULL));
  save_detector ("detector.onnx", new_message (), "input", 3, 32, 1);
  save_slow_detector ();
  save_sound_models ();
}

int
run_tests_among_models (void)
{
  g_autofree char *folder = g_dir_make_tmp (NULL, NULL);
  g_assert_no_errno (g_chdir (folder));
  write_models ();
  const int status = g_test_run ();

  g_autoptr (GDir) files = g_dir_open (".", 0, NULL);
  for (const char *name; (name = g_dir_read_name (files));)
    g_remove (name);
  g_rmdir (folder);
  return status;
}
