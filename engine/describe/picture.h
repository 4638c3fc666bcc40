/* A model's picture input: what its shape reveals, what the settings add, and feeding it. */
#pragma once

#include <clika/request.h>

#include "engine/describe/settings.h"

typedef struct {
  ClikaFrameInput input;
  guint batch; /* above 1 only if the model insists */
} ClikaPicture;

/* Checks that the model takes one picture and nothing else. */
gboolean clika_picture_check_inputs (const ClikaModel *model, GError **error);
/* Checks that too, and adds what the input reveals to @settings. */
gboolean clika_picture_examine (const ClikaModel *model, ClikaSettingStack *settings,
                                GError **error);

/* Fills @picture from the settings. A side that neither they nor the model give is 0, and without
 * a normalisation values stay as they are. */
gboolean clika_picture_configure (ClikaPicture *picture, const ClikaModel *model,
                                  const ClikaSettingStack *settings, GError **error);

/* Gives @frame to the request, as every item of the batch. */
gboolean clika_picture_feed (const ClikaPicture *picture, ClikaRequest *request,
                             const ClikaFrame *frame, GError **error);

/* A prepared request, which has been fed a flat gray frame. */
ClikaRequest *clika_picture_prepare (const ClikaPicture *picture, ClikaModel *model,
                                     GError **error);
