/* What the JSON files of a hub's folder say about a model of any medium. */
#pragma once

#include "engine/describe/settings.h"
#include "engine/model/hub.h"

/* Takes the names of the classes from config.json, which may be NULL. */
void clika_hub_take_labels (ClikaSettingStack *settings, JsonObject *config);
