#include "engine/devices/cpu/layer.h"

static void
pack_weights (const ClikaKernelSetup *setup, gpointer packed)
{
  const ClikaLayer *layer = setup->prepared;

  layer->kernels->pack (&layer->conv, &layer->weights, packed);
}

gboolean
clika_layer_prepare (ClikaKernelSetup *setup, const ClikaConv *conv,
                     const ClikaConvWeights *weights, GError **error)
{
  const ClikaCpuKernels *set = clika_cpu_get_kernels (setup->context);
  ClikaLayer *layer = setup->prepared = g_new (ClikaLayer, 1);
  ClikaConvMethod method = set->convolution->choose (conv);

  *layer = (ClikaLayer){set->convolution, *conv, *weights};
  layer->conv.method = method;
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
