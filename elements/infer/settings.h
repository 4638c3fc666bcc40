/* clikainfer's properties that choose and describe the model, and the analyzer made from them.
 * All of it is thread-safe. */
#pragma once

#include <clika/analyzer.h>
#include <gst/gst.h>

typedef struct ClikaSettings ClikaSettings;

/* Installs the properties, with ids from @first_id up. */
void clika_settings_install_properties (GObjectClass *object_class, guint first_id);

ClikaSettings *clika_settings_new (void);
void clika_settings_free (ClikaSettings *settings);

/* Fails, and changes nothing, when a running analyzer refuses the value. */
gboolean clika_settings_set (ClikaSettings *settings, const GParamSpec *spec, const GValue *value,
                             GError **error);
void clika_settings_get (ClikaSettings *settings, GParamSpec *spec, GValue *value);

/* Loads the model. The analyzer belongs to @settings, and follows changes, until it is stopped. */
ClikaAnalyzer *clika_settings_start (ClikaSettings *settings, GError **error);
void clika_settings_stop (ClikaSettings *settings);
