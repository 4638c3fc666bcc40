/* The inputs of a model beside its pictures or sound: constants, and state that is carried from an
 * output of one run to an input of the next. */
#pragma once

#include <clika/request.h>

#define CLIKA_MAX_FED_INPUTS 64
#define CLIKA_FED(slot) (G_GUINT64_CONSTANT (1) << (slot))

typedef struct {
  guint64 fed;          /* CLIKA_FED() of each input that the caller feeds itself */
  const char *state;    /* "input=output,...", or "none" to wire nothing; NULL to go by the ports */
  const char *inputs;   /* "name=1,other=2 3,third=file.npy"; for a state input, its first value */
  const char *folder;   /* where files are looked for; NULL for the current one */
  const char *defaults; /* like @inputs, for those that it leaves out; unknown names are ignored */
} ClikaWiringOptions;

/* Immutable and reference-counted. */
typedef struct {
  guint n_inputs;
  /* For each input: */
  int *sources;         /* the output that it is carried from, or CLIKA_UNPAIRED */
  ClikaTensor **values; /* a constant, or the state's first value; NULL if the caller feeds it */
  char *state_text;
} ClikaWiring;

/* Fails if the options do not fit the model. The inputs that nothing fills are asked for in
 * @missing, as by clika_description_ask_for(), and the wiring must then not be fed. */
ClikaWiring *clika_wiring_new (const ClikaModel *model, const ClikaWiringOptions *options,
                               GPtrArray *missing, GError **error);
ClikaWiring *clika_wiring_ref (ClikaWiring *wiring);
void clika_wiring_unref (ClikaWiring *wiring);

gboolean clika_wiring_has_state (const ClikaWiring *wiring);
gboolean clika_wiring_carries (const ClikaWiring *wiring, guint output_slot);
/* The "state" option that spells the wiring out, or NULL without state. */
const char *clika_wiring_describe_state (const ClikaWiring *wiring);

/* Gives @request the constants and the state's first values. */
void clika_wiring_feed (const ClikaWiring *wiring, ClikaRequest *request);
/* The same with other @values than its own. */
void clika_wiring_feed_values (const ClikaWiring *wiring, ClikaTensor *const *values,
                               ClikaRequest *request);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaWiring, clika_wiring_unref)
