/* The values of clikainfer's properties, and what a change does to a running stream. Most wait for
 * the next start. A live setting goes to the handler at once. A new model is loaded in the
 * background, together with whatever is set until it takes over; if it fails, those changes are
 * taken back. Refusals are warnings on the bus. All of it is thread-safe. */
#pragma once

#include "elements/infer/handler.h"

typedef struct ClikaSettings ClikaSettings;

/* @sink_pad belongs to @element, which owns the settings. */
ClikaSettings *clika_settings_new (GstElement *element, GstPad *sink_pad);
void clika_settings_free (ClikaSettings *settings);

/* Changes take effect together, when they are committed. */
void clika_settings_set (ClikaSettings *settings, const GParamSpec *spec, const GValue *value);
void clika_settings_commit (ClikaSettings *settings);
void clika_settings_get (ClikaSettings *settings, GParamSpec *spec, GValue *value);

/* The GPU that a start would put the model on, or -1. */
int clika_settings_foresee_gpu (ClikaSettings *settings);

/* Loads the model, and returns a reference to a handler that follows changes until the stop. */
ClikaHandler *clika_settings_start (ClikaSettings *settings, GError **error);
void clika_settings_stop (ClikaSettings *settings);

/* A reference to the handler that takes over now, if a new model is ready and takes @caps. */
ClikaHandler *clika_settings_take_successor (ClikaSettings *settings, GstCaps *caps);
/* Whether that is worth asking. It takes no lock. */
gboolean clika_settings_has_successor (ClikaSettings *settings);
