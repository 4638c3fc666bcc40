/* GST_TRACERS=clika: what each clikainfer's stats gain with every buffer, as records in the debug
 * category GST_TRACER, and their totals on standard error when it stops. */
#pragma once

#include <gst/gst.h>

gboolean clika_tracer_register (GstPlugin *plugin);
