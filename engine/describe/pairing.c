#include "engine/describe/pairing.h"

#include "engine/describe/ports.h"

/* Pairing compares every input with every output. */
#define MAX_PORTS 1024

typedef struct {
  const ClikaPort *port;
  char *stem;
  gboolean taken;
} End;

typedef gboolean (*Match) (const End *input, const End *output);

/* The name without the words that say which end it is: "cache" of "new_cache" and "cache_in". */
static char *
find_stem (const char *name)
{
  static const char *const sides[] = {"in",   "input",   "out",  "output",   "new",
                                      "next", "updated", "prev", "previous", "old",
                                      "past", "present", "init", "initial",  NULL};
  g_autofree char *lower = g_ascii_strdown (name, -1);
  g_auto (GStrv) words = g_strsplit_set (lower, "_.-:/", -1);
  GString *stem = g_string_new (NULL);

  for (GStrv word = words; *word; word++)
    if (!g_strv_contains (sides, *word))
      g_string_append (stem, *word);
  return g_string_free (stem, FALSE);
}

static gboolean
share_stem (const End *input, const End *output)
{
  return *input->stem && g_str_equal (input->stem, output->stem);
}

static gsize
measure_unmarked (const char *stem, const char *marks)
{
  const gsize length = strlen (stem);

  return length > 1 && strchr (marks, stem[length - 1]) ? length - 1 : length;
}

/* "h0" and "hn", "state" and "stateN", "r1i" and "r1o". */
static gboolean
differ_by_mark (const End *input, const End *output)
{
  const gsize length = measure_unmarked (input->stem, "0i");

  return length > 0 && length == measure_unmarked (output->stem, "no") &&
         strncmp (input->stem, output->stem, length) == 0;
}

/* Lengths and flags are single numbers, and are equal in shape by coincidence. */
static gboolean
share_shape (const End *input, const End *output)
{
  gboolean several = FALSE;

  if (input->port->rank != output->port->rank)
    return FALSE;
  for (int axis = 0; axis < input->port->rank; axis++) {
    if (input->port->shape[axis] != output->port->shape[axis])
      return FALSE;
    several |= input->port->shape[axis] > 1;
  }
  return several;
}

static gboolean
is_candidate (const End *input, const End *output, Match match)
{
  return !input->taken && !output->taken && clika_ports_agree (input->port, output->port) &&
         match (input, output);
}

/* The one output that suits @input and no other input, or CLIKA_UNPAIRED. */
static int
find_partner (const GArray *inputs, const GArray *outputs, const End *input, Match match)
{
  guint n_partners = 0, n_rivals = 0, n_free = 0, partner = 0;

  for (guint i = 0; i < outputs->len; i++) {
    n_free += !g_array_index (outputs, End, i).taken;
    if (is_candidate (input, &g_array_index (outputs, End, i), match)) {
      n_partners++;
      partner = i;
    }
  }
  /* The model's last output is its result. */
  if (n_partners != 1 || n_free == 1)
    return CLIKA_UNPAIRED;
  for (guint i = 0; i < inputs->len; i++)
    n_rivals += is_candidate (&g_array_index (inputs, End, i),
                              &g_array_index (outputs, End, partner), match);
  return n_rivals == 1 ? (int) partner : CLIKA_UNPAIRED;
}

static void
clear_end (gpointer end)
{
  g_free (((End *) end)->stem);
}

static GArray *
list_ends (const ClikaModel *model, ClikaGetPort get_port)
{
  GArray *ends = g_array_new (FALSE, FALSE, sizeof (End));

  g_array_set_clear_func (ends, clear_end);
  for (const ClikaPort *port; (port = get_port (model, ends->len));)
    g_array_append_vals (ends, &(End){.port = port, .stem = find_stem (port->name)}, 1);
  return ends;
}

void
clika_pair_ports (const ClikaModel *model, gboolean *open, int *sources)
{
  static const Match matches[] = {share_stem, differ_by_mark, share_shape};

  if (MAX (clika_model_get_n_inputs (model), clika_model_get_n_outputs (model)) > MAX_PORTS)
    return;

  g_autoptr (GArray) inputs = list_ends (model, clika_model_get_input);
  g_autoptr (GArray) outputs = list_ends (model, clika_model_get_output);
  for (guint slot = 0; slot < inputs->len; slot++) {
    g_array_index (inputs, End, slot).taken = !open[slot];
    if (sources[slot] != CLIKA_UNPAIRED)
      g_array_index (outputs, End, sources[slot]).taken = TRUE;
  }
  for (gsize i = 0; i < G_N_ELEMENTS (matches); i++)
    for (guint slot = 0; slot < inputs->len; slot++) {
      End *input = &g_array_index (inputs, End, slot);
      const int partner = find_partner (inputs, outputs, input, matches[i]);

      if (partner == CLIKA_UNPAIRED)
        continue;
      sources[slot] = partner;
      open[slot] = FALSE;
      input->taken = g_array_index (outputs, End, partner).taken = TRUE;
    }
}
