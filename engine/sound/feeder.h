/* Turning a window of sound into a model's inputs. */
#pragma once

#include "engine/sound/setup.h"

typedef struct ClikaFeeder ClikaFeeder;

/* @setup and @model must outlive the feeder. */
ClikaFeeder *clika_feeder_new (const ClikaSoundSetup *setup, ClikaModel *model, GError **error);
void clika_feeder_free (ClikaFeeder *feeder);

/* A request in the precision that the sound needs, with the wiring's first values. */
ClikaRequest *clika_feeder_make_request (const ClikaFeeder *feeder);

/* Returns how many frames it gave to @request, or 0 on failure. Samples that need no change are
 * read in place by the run. */
gint64 clika_feeder_feed (ClikaFeeder *feeder, const ClikaWindow *window, ClikaRequest *request,
                          GError **error);

/* With stft, the spectra of the last window, frame by frame. */
const ClikaComplex *clika_feeder_get_spectra (const ClikaFeeder *feeder);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaFeeder, clika_feeder_free)
