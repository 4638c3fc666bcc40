/* Describing a model that is given its input tensors ready-made. */
#include "engine/describe/description.h"

static gboolean
describe_tensors (ClikaDescription *description, G_GNUC_UNUSED ClikaModel *model, GError **error)
{
  clika_setting_stack_set (&description->settings, CLIKA_SOURCE_DEFAULT, CLIKA_KEY_TASK, "raw",
                           NULL);
  description->task = clika_description_get (description, CLIKA_KEY_TASK)->choice;
  return description->task == CLIKA_TASK_RAW || clika_description_refuse_task (description, error);
}

const ClikaMediumClass clika_tensor_medium = {
    .noun = "plain tensors",
    .describe = describe_tensors,
};
