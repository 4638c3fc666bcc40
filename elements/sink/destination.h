/* Where a clikasink's lines go, an output or a broker, and the properties that choose it. */
#pragma once

#include <gst/base/gstbasesink.h>

typedef struct ClikaDestination ClikaDestination;

/* Installs the properties, with ids from @first_id up. The two that follow are for those, with ids
 * counted from 0, and take the object lock. */
void clika_destination_install_properties (GObjectClass *object_class, guint first_id);
void clika_destination_set_property (ClikaDestination *self, guint id, const GValue *value);
void clika_destination_get_property (ClikaDestination *self, guint id, GValue *value);

ClikaDestination *clika_destination_new (GstBaseSink *sink);
void clika_destination_free (ClikaDestination *self);

gboolean clika_destination_open (ClikaDestination *self, gboolean lines_name_stream,
                                 GError **error);
void clika_destination_close (ClikaDestination *self);

/* For the sink's render function. It posts its errors. */
GstFlowReturn clika_destination_write (ClikaDestination *self, const GString *line, gboolean live);
/* While it is set, a write does not wait for a reader that lags. */
void clika_destination_set_unlocked (ClikaDestination *self, gboolean unlocked);
/* At the end of the stream: sees to the lines that are still on their way. */
void clika_destination_finish (ClikaDestination *self);
