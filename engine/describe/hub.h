/* What the JSON files of a hub's folder say about a model of any medium. */
#pragma once

#include "engine/describe/settings.h"
#include "engine/model/hub.h"

/* Takes the names of the classes, and whether they exclude one another, from config.json, which may
 * be NULL. */
void clika_hub_take_classes (ClikaSettingStack *settings, const ClikaModel *model,
                             JsonObject *config);
