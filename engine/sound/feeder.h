/* Turning a window of sound into a model's inputs. */
#pragma once

#include "engine/sound/setup.h"

typedef struct ClikaFeeder ClikaFeeder;

/* @setup and @model must outlive the feeder. Without a model, it can only make inputs. */
ClikaFeeder *clika_feeder_new (const ClikaSoundSetup *setup, ClikaModel *model, GError **error);
void clika_feeder_free (ClikaFeeder *feeder);

/* A request in the precision that the sound needs, with the wiring's first values. */
ClikaRequest *clika_feeder_make_request (const ClikaFeeder *feeder);

/* The input for @window, which is valid until the next call. Samples that need no change stay where
 * they are. */
ClikaTensor *clika_feeder_make_input (ClikaFeeder *feeder, const ClikaWindow *window,
                                      GError **error);
/* Gives that to @request. Returns how many frames it has, or 0 on failure. */
gint64 clika_feeder_feed (ClikaFeeder *feeder, const ClikaWindow *window, ClikaRequest *request,
                          GError **error);

/* A copy of the last input, which outlives the feeder. */
ClikaTensor *clika_feeder_copy_input (const ClikaFeeder *feeder, GError **error);
/* With stft, the spectra of the last window, frame by frame. */
const ClikaComplex *clika_feeder_get_spectra (const ClikaFeeder *feeder);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaFeeder, clika_feeder_free)
