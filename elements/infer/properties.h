/* clikainfer's properties that choose and describe the model. Their values are kept in tables from
 * a property's static name to its GValue, which have no entry for one that was never set. */
#pragma once

#include "elements/infer/handler.h"

/* Installs the properties, with ids from @first_id up. */
void clika_properties_install (GObjectClass *object_class, guint first_id);

GHashTable *clika_properties_new (void);
void clika_properties_set (GHashTable *values, const char *name, const GValue *value);
/* Sets in @values all that @changes has. */
void clika_properties_update (GHashTable *values, GHashTable *changes);

/* A setting as the engine takes it: NULL for a value that leaves the choice to the description. */
char *clika_property_to_text (const GValue *value);

/* Loads the model that @values name, for the stream that comes to @sink_pad. */
ClikaHandler *clika_properties_open (GHashTable *values, GstPad *sink_pad, GError **error);
