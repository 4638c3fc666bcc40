#include "elements/elements.h"

#include <gst/clika/meta.h>

#include "plugin/tracer.h"

#define PACKAGE "clika"

static gboolean
register_elements (GstPlugin *plugin)
{
  clika_meta_init ();
  return GST_ELEMENT_REGISTER (clikaaudio, plugin) && GST_ELEMENT_REGISTER (clikadecode, plugin) &&
         GST_ELEMENT_REGISTER (clikainfer, plugin) && GST_ELEMENT_REGISTER (clikaoverlay, plugin) &&
         GST_ELEMENT_REGISTER (clikarender, plugin) && GST_ELEMENT_REGISTER (clikasink, plugin) &&
         GST_ELEMENT_REGISTER (clikatrack, plugin) && clika_tracer_register (plugin);
}

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, clika, "Neural networks on ONNX models",
                   register_elements, CLIKA_VERSION, "MIT/X11", "Clika", "Unknown package origin")
