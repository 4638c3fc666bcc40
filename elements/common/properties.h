/* The engine's settings as properties. Their values are kept in tables from a property's static
 * name to its GValue, which have no entry for one that was never set. */
#pragma once

#include <clika/description.h>
#include <glib-object.h>

GParamSpec *clika_property_new_for_setting (const ClikaSettingInfo *info);

GHashTable *clika_properties_new (void);
void clika_properties_set (GHashTable *values, const char *name, const GValue *value);
/* Sets in @values all that @changes has. */
void clika_properties_update (GHashTable *values, GHashTable *changes);

/* A setting as the engine takes it: NULL for a value that leaves the choice to the description. */
char *clika_property_to_text (const GValue *value);
/* All of them so, for clika_description_new(). */
GHashTable *clika_properties_to_settings (GHashTable *values);
