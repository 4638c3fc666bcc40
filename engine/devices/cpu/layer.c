#include "engine/devices/cpu/layer.h"

#include "engine/devices/cpu/tuning.h"
#include "engine/operators/match.h"

/* An audio front end takes logarithms, in which the quietest bands count as much as the loudest. */
#define MAX_STEPS_TO_LOG 12

static void
pack_weights (const ClikaKernelSetup *setup, gpointer packed)
{
  const ClikaLayer *layer = setup->prepared;

  layer->kernels->pack (&layer->conv, &layer->weights, packed);
}

/* Whether a sample of the weights is mostly zeros, as in a filter bank or a selection. Such a layer
 * keeps small values apart from large ones, which one scale for a whole row would not. */
static gboolean
is_sparse (const ClikaConv *conv, const ClikaConvWeights *weights)
{
  const guint64 n_samples = 256, large_prime = 2654435761;
  guint64 n_weights =
      conv->y.kernel * conv->x.kernel * conv->input.channels / conv->groups * conv->output.channels;
  guint64 n_zeros = 0;

  for (guint64 i = 0; i < n_samples; i++)
    n_zeros += weights->data[i * large_prime % n_weights] == 0;
  return n_zeros > n_samples * 3 / 4;
}

/* Packing takes a time that follows the bytes that it writes, which Winograd multiplies. With this
 * many outputs for each weight, a single run makes up for that. */
#define REPAYING_PIXELS 1024

static ClikaConvMethod
find_soonest (const ClikaConvKernels *kernels, ClikaConv best)
{
  const ClikaImage *output = &best.output;
  ClikaConv other = best;

  if (output->batch * output->height * output->width < REPAYING_PIXELS)
    for (int i = 0; kernels->get_method (&other, i, &other.method); i++)
      if (3 * kernels->packed_size (&other) < 2 * kernels->packed_size (&best))
        best = other;
  return best.method;
}

static ClikaConvMethod
choose_method (const ClikaContext *context, ClikaConv conv, const ClikaConvWeights *weights)
{
  const ClikaConvKernels *kernels = context->cpu_kernels->convolution;

  conv.method = kernels->choose (&conv);
  if (context->favour == CLIKA_FAVOUR_FAST_START)
    return find_soonest (kernels, conv);
  return context->tuning && weights->data ? clika_cpu_tune (context, &conv, weights) : conv.method;
}

gboolean
clika_layer_prepare (ClikaKernelSetup *setup, const ClikaConv *conv,
                     const ClikaConvWeights *weights, GError **error)
{
  const ClikaCpuKernels *set = clika_cpu_get_kernels (setup->context);
  ClikaLayer *layer = setup->prepared = g_new (ClikaLayer, 1);

  *layer = (ClikaLayer){set->convolution, *conv, *weights};
  /* Weights that arrive at run time would have to be rounded on every run. */
  layer->conv.allows_int16 = setup->context->precision == CLIKA_PRECISION_AUTO && weights->data &&
                             !setup->magnifies_errors && !is_sparse (conv, weights) &&
                             !clika_node_leads_to (setup->node, "Log", MAX_STEPS_TO_LOG);

  ClikaConvMethod method = layer->conv.method =
      choose_method (setup->context, layer->conv, weights);
  setup->label = method.name;
  if (!weights->data)
    return TRUE;

  g_autofree char *format = g_strdup_printf (
      "%s %s %d, %td groups, strides %td %td, window %td %td %td %td", set->name, method.name,
      method.panel_vectors, conv->groups, weights->output_stride, weights->input_stride,
      conv->y.stride, conv->x.stride, conv->y.dilation, conv->x.dilation);
  layer->conv.packed = clika_kernel_pack (setup, format, layer->kernels->packed_size (&layer->conv),
                                          pack_weights, error);
  return layer->conv.packed != NULL;
}
