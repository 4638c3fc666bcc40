/* How a model of sound is fed and read: the details of its description. */
#pragma once

#include <clika/listener.h>

#include "engine/describe/description.h"
#include "engine/describe/wiring.h"
#include "engine/sound/arrangement.h"
#include "engine/sound/cmvn.h"
#include "engine/sound/features.h"
#include "engine/sound/windows.h"

typedef struct {
  ClikaSoundInput input;

  /* The rest is not for a transcriber, which feeds its models itself. Here a frame is what the
   * model counts time in, so that for pcm it is a sample. */
  ClikaFeatureSpec spec;
  ClikaCmvn cmvn;
  ClikaWindowing windowing;
  gint64 n_frames;     /* in a window */
  gint64 least_frames; /* in the last one; fewer than @n_frames if the model may go unpadded */

  guint slot;
  ClikaArrangement arrangement;
  int length_slot, mask_slot; /* inputs that tell the sound from its padding, or -1 */
  ClikaWiring *wiring;
  gboolean has_state;

  /* The output that the task reads, as it is for a whole window. */
  guint output_slot;
  ClikaArrangement output;
  guint first_class; /* of its values */
  gint64 delay;      /* samples by which the sound in it trails the input */
} ClikaSoundSetup;

static inline const ClikaSoundSetup *
clika_description_get_setup (const ClikaDescription *description)
{
  return description->details;
}

/* ports.c */

/* The first input that takes floats and is neither state nor a constant, or NULL. */
const ClikaPort *clika_sound_find_input (const ClikaDescription *description,
                                         const ClikaModel *model, guint *slot);
/* Settles the other inputs, once @setup has its slot and rate. */
gboolean clika_sound_wire (ClikaSoundSetup *setup, ClikaDescription *description,
                           const ClikaModel *model, GPtrArray *missing, GError **error);

/* input.c */

/* Settles the features and the windows for @port, unless it adds settings to @missing. A family's
 * files are looked for in @folder. */
gboolean clika_sound_configure_input (ClikaSoundSetup *setup, ClikaDescription *description,
                                      const ClikaPort *port, const char *folder, GPtrArray *missing,
                                      GError **error);

/* output.c */

/* Fills the rest, and the description's decoder, by a trial run. */
gboolean clika_sound_configure_output (ClikaSoundSetup *setup, ClikaDescription *description,
                                       ClikaModel *model, GError **error);

/* metadata.c */

/* Whether the ONNX metadata or the files of a hub give a rate. */
gboolean clika_sound_has_metadata (const ClikaModel *model);
/* Takes all that they say. */
void clika_sound_read_metadata (ClikaDescription *description, const ClikaModel *model);
