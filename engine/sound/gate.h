/* For "regions": passes on only the segments that earlier models found, each as a passage. */
#pragma once

#include "engine/sound/hearing.h"

typedef struct ClikaGate ClikaGate;

/* @hearing must outlive the gate. */
ClikaGate *clika_gate_new (const ClikaDescription *description, ClikaHearing *hearing);
void clika_gate_free (ClikaGate *gate);

/* These are as a hearing's, with the whole stream as their passage. */
gboolean clika_gate_push (ClikaGate *gate, const ClikaPassage *stream, const ClikaSoundPiece *piece,
                          GError **error);
gboolean clika_gate_finish (ClikaGate *gate, const ClikaPassage *stream, GError **error);
void clika_gate_reset (ClikaGate *gate);
