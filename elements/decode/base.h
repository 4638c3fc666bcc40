/* What clikadecode and clikaaudio share: a reader or a camera, and then the subclass's converter.
 * The subclass adds its template "src", and this class has the rest. */
#pragma once

#include "elements/decode/reader.h"

#define CLIKA_TYPE_DECODE_BASE (clika_decode_base_get_type ())
G_DECLARE_DERIVABLE_TYPE (ClikaDecodeBase, clika_decode_base, CLIKA, DECODE_BASE, GstBin)

struct _ClikaDecodeBaseClass {
  GstBinClass parent_class;

  ClikaTrackWish wish;
  /* A bin with the ghost pads "sink" and "src". They lack targets if it lacks a plugin. */
  GType converter_type;
  /* Optional, at each start. */
  gboolean (*prepare) (ClikaDecodeBase *base, GError **error);
  /* Where what follows takes only tensors: the element that makes them, after the converter. */
  GstElement *(*make_packer) (ClikaDecodeBase *base, GError **error);
};
