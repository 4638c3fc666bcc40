/* Describing a model that takes sound. */
#include "engine/describe/description.h"

static gboolean
describe_sound (G_GNUC_UNUSED ClikaDescription *description, G_GNUC_UNUSED ClikaModel *model,
                GError **error)
{
  g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_UNSUPPORTED, "sound is not supported");
  return FALSE;
}

const ClikaMediumClass clika_sound_medium = {
    .noun = "sound",
    .describe = describe_sound,
};
