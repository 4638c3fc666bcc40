/* What the JSON files of a hub's folder say about a model of any medium. */
#pragma once

#include "engine/describe/settings.h"
#include "engine/model/hub.h"

/* These leave out what the setting does not take, such as 0 for an absent size. */
void clika_hub_take (ClikaSettingStack *settings, ClikaKey key, const char *text);
void clika_hub_take_number (ClikaSettingStack *settings, ClikaKey key, double number);
void clika_hub_take_numbers (ClikaSettingStack *settings, ClikaKey key, const char *separator,
                             const double *numbers, guint count);

/* The first that config.json lists, such as "ViTForImageClassification"; or "". */
const char *clika_hub_get_architecture (JsonObject *config);
/* @name may be NULL. */
gboolean clika_hub_has_output (const ClikaModel *model, const char *name);

/* Takes the names of the classes, and whether they exclude one another, from config.json, which may
 * be NULL. */
void clika_hub_take_classes (ClikaSettingStack *settings, const ClikaModel *model,
                             JsonObject *config);
