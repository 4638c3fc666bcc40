/* The elements that the plugin registers. */
#pragma once

#include <gst/gst.h>

GST_ELEMENT_REGISTER_DECLARE (clikaaudio);
GST_ELEMENT_REGISTER_DECLARE (clikadecode);
GST_ELEMENT_REGISTER_DECLARE (clikainfer);
GST_ELEMENT_REGISTER_DECLARE (clikaoverlay);
GST_ELEMENT_REGISTER_DECLARE (clikarender);
GST_ELEMENT_REGISTER_DECLARE (clikasink);
GST_ELEMENT_REGISTER_DECLARE (clikatrack);
