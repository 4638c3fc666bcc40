/* The settings of a description. Each source keeps its own, so that taking a value away uncovers
 * the one below. */
#pragma once

#include "engine/describe/keys.h"

/* It starts zeroed. */
typedef struct {
  ClikaSetting values[CLIKA_N_SOURCES][CLIKA_N_KEYS];
} ClikaSettingStack;

void clika_setting_stack_copy (ClikaSettingStack *to, const ClikaSettingStack *from);
void clika_setting_stack_clear (ClikaSettingStack *settings);
void clika_setting_stack_clear_source (ClikaSettingStack *settings, ClikaSource source);

/* A NULL or empty @text takes the source's value away. On failure nothing changes. */
gboolean clika_setting_stack_set (ClikaSettingStack *settings, ClikaSource source, ClikaKey key,
                                  const char *text, GError **error);
/* The value in force, or NULL. */
const ClikaSetting *clika_setting_stack_get (const ClikaSettingStack *settings, ClikaKey key);
/* The value of one source, or NULL. */
const ClikaSetting *clika_setting_stack_get_from (const ClikaSettingStack *settings,
                                                  ClikaSource source, ClikaKey key);

/* Fails, because the value in force does not suit the model's @input. */
gboolean clika_setting_stack_refuse (const ClikaSettingStack *settings, ClikaKey key,
                                     const ClikaPort *input, GError **error);

/* Takes the [clika] group of @text. Label files are looked for in @folder, if it is not NULL. */
gboolean clika_setting_stack_parse (ClikaSettingStack *settings, ClikaSource source,
                                    const char *text, const char *folder, GError **error);
/* Takes MODEL.onnx.modelinfo, or else MODEL.modelinfo, if there is one. */
gboolean clika_setting_stack_read_modelinfo (ClikaSettingStack *settings, const char *model_path,
                                             GError **error);
/* Takes what the config.json and preprocessor_config.json of a hub's folder say about pictures. */
gboolean clika_setting_stack_read_hub (ClikaSettingStack *settings, const ClikaModel *model,
                                       GError **error);
/* Takes what Ultralytics' exporter and RapidOCR write. Fails for a task that has no decoder, unless
 * a source above names another. */
gboolean clika_setting_stack_read_metadata (ClikaSettingStack *settings, const ClikaModel *model,
                                            GError **error);
