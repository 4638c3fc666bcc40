/* The form in which work leaves clikainfer. Mostly it is the buffer that came. What follows may
 * want the model's raw outputs in its place, or beside it; then the caps depend on those outputs,
 * and go out with the first of them. */
#pragma once

#include "elements/common/download.h"
#include "elements/infer/handler.h"
#include "elements/interop/nnstreamer.h"
#include "elements/interop/tensor-meta.h"

typedef enum {
  CLIKA_OUTLET_MEDIA,
  CLIKA_OUTLET_MEDIA_FOR_DECODER, /* one of GStreamer's tensor decoders follows */
  CLIKA_OUTLET_TENSORS,           /* other/tensors */
} ClikaOutletForm;

/* It begins zeroed, but for the pad and the count. */
typedef struct {
  GstPad *pad;
  ClikaOutletForm form;
  GstCaps *input_caps; /* after any download */
  GstVideoInfo info;   /* of those; for what is not video, of no size */

  GstCaps *cuda_caps;          /* that came, if they are such */
  ClikaDownloader *downloader; /* unless what follows wants those */
  ClikaByteCount *bytes_downloaded;

  GstCaps *caps; /* that went out since; or NULL */
  ClikaTensorsInfo tensors;
  const ClikaTensorGroup *group;
  GQueue waiting; /* sticky events that must follow the caps */
} ClikaOutlet;

void clika_outlet_clear (ClikaOutlet *outlet);

/* What of @taken, the caps that the model takes, the peer of the outlet's pad can follow. */
GstCaps *clika_outlet_narrow_caps (GstPad *pad, GstCaps *taken);

/* For new input caps, with no buffer on its way out. They go on as they are only in the first form.
 */
void clika_outlet_set_caps (ClikaOutlet *outlet, GstCaps *given);

/* These take the event, or the work's buffer. */
void clika_outlet_push_event (ClikaOutlet *outlet, GstEvent *event);
GstFlowReturn clika_outlet_push (ClikaOutlet *outlet, ClikaWork *work, GError **error);
