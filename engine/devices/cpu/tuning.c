#include "engine/devices/cpu/tuning.h"

#include <math.h>

#include "engine/core/pool.h"
#include "engine/core/tensor.h"
#include "kernels/cpu/cache.h"

/* Changes whenever a key or a value of the file changes its meaning. */
#define CACHE_FORMAT 1
/* Quick tuning leaves layers of fewer multiplications to the estimate. */
#define MIN_QUICK_PRODUCTS 1e7
#define QUICK_RUNS 2
#define EXHAUSTIVE_RUNS 10
/* Below this gain, the difference may be noise, and the estimate also weighs memory. */
#define MIN_GAIN 1.05

static ClikaTensor *
allocate (const ClikaContext *context, gsize size)
{
  return clika_tensor_new_in (context->allocator, CLIKA_TYPE_UINT8, 1, &(gint64){(gint64) size},
                              NULL);
}

/* Gives @image dense memory of its own, with numbers in it. */
static ClikaTensor *
fill_image (const ClikaContext *context, ClikaImage *image)
{
  image->channel_stride = 1;
  image->pixel_stride = image->channels;
  image->row_stride = image->width * image->pixel_stride;
  image->batch_stride = image->height * image->row_stride;

  gint64 count = image->batch * image->batch_stride;
  ClikaTensor *tensor = allocate (context, count * sizeof (float));
  float *elements = image->data = clika_tensor_get_data (tensor);
  for (gint64 i = 0; elements && i < count; i++)
    elements[i] = (float) (i % 17 - 8);
  return tensor;
}

/* In microseconds on one core; infinite for lack of memory. */
static double
time_method (const ClikaContext *context, ClikaConv trial, const ClikaConvWeights *weights)
{
  const ClikaConvKernels *kernels = context->cpu_kernels->convolution;
  g_autoptr (ClikaTensor) packed = allocate (context, kernels->packed_size (&trial));
  g_autoptr (ClikaTensor) scratch = allocate (context, kernels->scratch_size (&trial, 1));
  int n_runs = context->tuning == CLIKA_TUNING_QUICK ? QUICK_RUNS : EXHAUSTIVE_RUNS;
  double best = INFINITY;

  if (!packed || !scratch)
    return best;
  kernels->pack (&trial, weights, clika_tensor_get_data (packed));
  trial.packed = clika_tensor_get_data (packed);
  for (int run = 0; run < n_runs; run++) {
    gint64 start = g_get_monotonic_time ();

    kernels->run (&trial, clika_tensor_get_data (scratch), &clika_lone_team);
    best = fmin (best, (double) (g_get_monotonic_time () - start + 1));
  }
  return best;
}

/* FALSE if nothing could be timed. */
static gboolean
find_fastest (const ClikaContext *context, ClikaConv trial, const ClikaConvWeights *weights,
              ClikaConvMethod *fastest)
{
  const ClikaConvKernels *kernels = context->cpu_kernels->convolution;
  g_autoptr (ClikaTensor) input = fill_image (context, &trial.input);
  g_autoptr (ClikaTensor) output = fill_image (context, &trial.output);
  const char *estimated = trial.method.name;
  double best = INFINITY;

  trial.bias = trial.residual.data = NULL;
  trial.epilogue = (ClikaEpilogue){.activation = trial.epilogue.activation};
  for (int i = 0; input && output && kernels->get_method (&trial, i, &trial.method); i++) {
    double time = time_method (context, trial, weights) /
                  (g_str_equal (trial.method.name, estimated) ? MIN_GAIN : 1);

    if (time < best) {
      best = time;
      *fastest = trial.method;
    }
  }
  return best < INFINITY;
}

static char *
describe_layer (const ClikaConv *conv)
{
  return g_strdup_printf (
      "%td %td %td %td to %td %td %td, window %td %td %td %td %td %td, groups %td%s%s",
      conv->input.batch, conv->input.channels, conv->input.height, conv->input.width,
      conv->output.channels, conv->output.height, conv->output.width, conv->y.kernel,
      conv->x.kernel, conv->y.stride, conv->x.stride, conv->y.dilation, conv->x.dilation,
      conv->groups, conv->transposed ? ", transposed" : "", conv->allows_int16 ? ", int16" : "");
}

/* A cache that cannot be written only means timing again. */
static void
save (GKeyFile *file, const char *path)
{
  g_autofree char *folder = g_path_get_dirname (path);

  if (g_mkdir_with_parents (folder, 0700) != 0 || !g_key_file_save_to_file (file, path, NULL))
    g_info ("the tuning cache \"%s\" cannot be written", path);
}

ClikaConvMethod
clika_cpu_tune (const ClikaContext *context, const ClikaConv *conv, const ClikaConvWeights *weights)
{
  const ClikaConvKernels *kernels = context->cpu_kernels->convolution;
  const ClikaImage *output = &conv->output;
  double n_outputs = (double) (output->batch * output->height * output->width * output->channels);
  ptrdiff_t depth = conv->y.kernel * conv->x.kernel * conv->input.channels / conv->groups;
  gboolean is_quick = context->tuning == CLIKA_TUNING_QUICK;
  ClikaConvMethod method;

  if (n_outputs == 0 || conv->is_gated || !kernels->get_method (conv, 1, &method) ||
      (is_quick && n_outputs * (double) depth < MIN_QUICK_PRODUCTS))
    return conv->method;

  g_autoptr (GKeyFile) file = g_key_file_new ();
  g_autofree char *key = describe_layer (conv);
  g_autofree char *group = g_strdup_printf (
      "format %d, Clika " CLIKA_VERSION ", %s, cache %td, %s", CACHE_FORMAT,
      context->cpu_kernels->name, clika_cpu_get_cache_size (), is_quick ? "quick" : "exhaustive");
  g_key_file_load_from_file (file, context->tuning_cache, G_KEY_FILE_NONE, NULL);

  /* Only a method that suits the layer is taken from the file. */
  g_autofree char *known = g_key_file_get_string (file, group, key, NULL);
  for (int i = 0; known && kernels->get_method (conv, i, &method); i++)
    if (g_str_equal (method.name, known))
      return method;

  if (!find_fastest (context, *conv, weights, &method))
    return conv->method;
  g_key_file_set_string (file, group, key, method.name);
  save (file, context->tuning_cache);
  return method;
}
