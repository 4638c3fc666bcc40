/* decodebin's signal takes a GValueArray. */
#define GLIB_DISABLE_DEPRECATION_WARNINGS

#include "elements/decode/nvdec.h"

#include "elements/common/cuda.h"

static gboolean
is_decoder (GstElementFactory *factory)
{
  return gst_element_factory_list_is_type (factory, GST_ELEMENT_FACTORY_TYPE_DECODER);
}

gboolean
clika_factory_is_nvdec (GstElementFactory *factory)
{
  if (!factory || !is_decoder (factory))
    return FALSE;
  for (const GList *pad = gst_element_factory_get_static_pad_templates (factory); pad;
       pad = pad->next) {
    g_autoptr (GstCaps) caps = gst_static_pad_template_get_caps (pad->data);

    for (guint i = 0; i < gst_caps_get_size (caps); i++)
      if (clika_caps_name_cuda (caps, i))
        return TRUE;
  }
  return FALSE;
}

/* The number in a decoder's name counts only the GPUs that have its codec. */
static gboolean
decodes_on (GstElementFactory *factory, int gpu)
{
  GstElement *made =
      clika_factory_is_nvdec (factory) ? gst_element_factory_create (factory, NULL) : NULL;
  g_autoptr (GstElement) decoder = made ? gst_object_ref_sink (made) : NULL;
  guint own = G_MAXUINT;

  if (decoder && g_object_class_find_property (G_OBJECT_GET_CLASS (decoder), "cuda-device-id"))
    g_object_get (decoder, "cuda-device-id", &own, NULL);
  return own == (guint) gpu;
}

gboolean
clika_nvdec_is_present (int gpu)
{
  GList *decoders =
      gst_element_factory_list_get_elements (GST_ELEMENT_FACTORY_TYPE_DECODER, GST_RANK_MARGINAL);
  gboolean found = FALSE;

  for (const GList *decoder = decoders; decoder && !found; decoder = decoder->next)
    found = decodes_on (decoder->data, gpu);
  gst_plugin_feature_list_free (decoders);
  return found;
}

static gboolean
suits (GstElementFactory *factory, int gpu)
{
  if (gpu >= 0)
    return decodes_on (factory, gpu);
  return is_decoder (factory) &&
         !gst_element_factory_list_is_type (factory, GST_ELEMENT_FACTORY_TYPE_HARDWARE);
}

/* Parsers stay in front of all decoders. */
GValueArray *
clika_factories_prefer (const GValueArray *factories, int gpu)
{
  const GValue *entries = factories->values;
  GValueArray *sorted = g_value_array_new (factories->n_values);
  guint front = 0;

  while (front < factories->n_values && !is_decoder (g_value_get_object (&entries[front])))
    front++;
  for (guint i = 0; i < factories->n_values; i++)
    g_value_array_insert (sorted, suits (g_value_get_object (&entries[i]), gpu) ? front++ : i,
                          &entries[i]);
  return sorted;
}
