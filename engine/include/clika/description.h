/* A description says how to use a model: its pre-processing, its task, the layout of its outputs
 * and its labels. It is immutable and may be shared between threads.
 *
 * It is filled from, in rising priority: a built-in family recognised by the model's inputs and
 * outputs, the ONNX metadata, the [clika] group of MODEL.onnx.modelinfo, and the caller's
 * settings. Settings are text, under the names and with the values that docs/models.md lists. */
#pragma once

#include <clika/frame.h>
#include <clika/model.h>

G_BEGIN_DECLS

typedef struct ClikaDescription ClikaDescription;

typedef enum {
  CLIKA_TASK_RAW, /* the output tensors, undecoded */
  CLIKA_TASK_CLASSIFY,
  CLIKA_TASK_DETECT,
  CLIKA_TASK_SEGMENT,
  CLIKA_TASK_POSE,
  CLIKA_TASK_ORIENTED,
  CLIKA_TASK_SEMANTIC,
  CLIKA_TASK_EMBED,
  CLIKA_TASK_IMAGE,
  CLIKA_TASK_TEXT,
  CLIKA_TASK_VAD,
  CLIKA_TASK_SOUND, /* events and keywords */
  CLIKA_TASK_ENHANCE,
  CLIKA_TASK_TRANSCRIBE,
} ClikaTaskKind;

/* What the model is fed with. */
typedef enum {
  CLIKA_MEDIUM_PICTURE,
  CLIKA_MEDIUM_SOUND,
  CLIKA_MEDIUM_TENSORS, /* its inputs, ready-made */
} ClikaMedium;

/* @settings maps names to values, both strings, and may be NULL. An empty value, or "auto",
 * leaves the choice to the sources below. Fails with CLIKA_STATUS_INCOMPLETE_DESCRIPTION, naming
 * every missing setting, where the model does not reveal something that changes the answer. */
CLIKA_API ClikaDescription *clika_description_new (const ClikaModel *model, GHashTable *settings,
                                                   GError **error);
CLIKA_API ClikaDescription *clika_description_ref (ClikaDescription *description);
CLIKA_API void clika_description_unref (ClikaDescription *description);

/* The medium that such a description would have, or pictures if it cannot be told. This compiles
 * nothing. */
CLIKA_API ClikaMedium clika_model_find_medium (const ClikaModel *model, GHashTable *settings);

CLIKA_API ClikaMedium clika_description_get_medium (const ClikaDescription *description);
CLIKA_API ClikaTaskKind clika_description_get_task (const ClikaDescription *description);
/* What the model's picture input wants. It belongs to the description. */
CLIKA_API const ClikaFrameInput *
clika_description_get_frame_input (const ClikaDescription *description);

/* The text of the setting in force, or NULL. It belongs to the description. */
CLIKA_API const char *clika_description_get_setting (const ClikaDescription *description,
                                                     const char *name);

/* One "name=value" line for each setting in force, with its source. Free with g_free(). */
CLIKA_API char *clika_description_to_string (const ClikaDescription *description);

/* Checks what can be checked of one setting without a model: its name and its value's form. */
CLIKA_API gboolean clika_setting_check (const char *name, const char *value, GError **error);

typedef enum {
  CLIKA_SETTING_TEXT,
  CLIKA_SETTING_COUNT,  /* a whole number, from 1 */
  CLIKA_SETTING_NUMBER, /* from 0 */
} ClikaSettingForm;

/* What a program needs to offer a setting to its users. The strings are static. */
typedef struct {
  const char *name, *about;
  ClikaSettingForm form;
  guint maximum; /* of a count or a number */
  gboolean live; /* see clika_setting_is_live() */
} ClikaSettingInfo;

/* Lists the settings, from @index 0 until it returns FALSE. */
CLIKA_API gboolean clika_setting_get_info (guint index, ClikaSettingInfo *info);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaDescription, clika_description_unref)

G_END_DECLS
