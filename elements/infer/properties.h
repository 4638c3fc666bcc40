/* clikainfer's properties that choose and describe the model. */
#pragma once

#include "elements/common/properties.h"
#include "elements/infer/handler.h"

/* Installs the properties, with ids from @first_id up. */
void clika_properties_install (GObjectClass *object_class, guint first_id);

/* Loads the model that @values name, for the stream that comes to @sink_pad. */
ClikaHandler *clika_properties_open (GHashTable *values, GstPad *sink_pad, GError **error);
/* Only loads it, which compiles nothing. */
ClikaModel *clika_properties_load_model (GHashTable *values, GError **error);
