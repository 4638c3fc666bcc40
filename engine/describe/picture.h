/* A model's picture input: what its shape reveals, what the settings add, and feeding it. */
#pragma once

#include "engine/describe/settings.h"
#include "engine/describe/wiring.h"

#define CLIKA_MAX_PICTURE_BATCH 256

/* How the open sides of an input follow the picture. */
typedef struct {
  gboolean width, height;
  int stride;
  int least_short, most_short, most_long; /* limits of the shorter and the longer side */
} ClikaSizing;

/* A model that takes several frames at once. */
typedef struct {
  guint n_frames; /* 0 for one that does not */
  guint hop;
  gboolean channels_first; /* [N,C,T,H,W]; otherwise each frame is in one piece */
} ClikaClipShape;

typedef struct {
  ClikaFrameInput input; /* at a trial size, if none is known or it follows the picture */
  gboolean has_size;
  ClikaSizing sizing;
  guint slot;
  guint batch; /* above 1 only if the model insists */
  ClikaClipShape clip;
  ClikaWiring *wiring; /* the description's */
} ClikaPicture;

/* Finds the input that takes a picture, or a clip. */
gboolean clika_picture_find_input (const ClikaModel *model, guint *slot, GError **error);
/* Does that, and adds what the input reveals to @settings. */
gboolean clika_picture_examine (ClikaPicture *picture, const ClikaModel *model,
                                ClikaSettingStack *settings, GError **error);

/* Fills @picture from the settings. Without a normalisation, values stay as they are. */
gboolean clika_picture_configure (ClikaPicture *picture, const ClikaModel *model,
                                  const ClikaSettingStack *settings, GError **error);
/* The mean and deviation of a CLIKA_NORMALIZE_ choice, in the order of @color. */
void clika_picture_get_preset (guint preset, ClikaColor color, float mean[3], float std[3]);

/* The input for a picture of this size. Each size needs a plan of its own, so pictures whose sizes
 * keep @varying get one of only a few. */
ClikaFrameInput clika_picture_fit_input (const ClikaPicture *picture, double width, double height,
                                         gboolean varying);

/* The tensor for a clip. Its elements are not initialised. */
ClikaTensor *clika_picture_new_clip (const ClikaPicture *picture, const ClikaFrameInput *input,
                                     GError **error);

/* A prepared request, which has been fed flat gray. */
ClikaRequest *clika_picture_prepare (const ClikaPicture *picture, ClikaModel *model,
                                     GError **error);
