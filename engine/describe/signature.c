/* Families that are known by their ports. A signature is "INPUT ... -> OUTPUT ...", in any order on
 * each side, and "|" separates alternatives. A port is its name, optionally with a shape such as
 * [2,?,128], in which "?" stands for any size. The name "*" stands for any, and "..." at the end of
 * a side for any further ports. */
#include "engine/core/text.h"
#include "engine/describe/builtin.h"
#include "engine/describe/description.h"
#include "engine/describe/ports.h"

static gboolean
port_matches (const ClikaPort *port, const char *pattern)
{
  g_auto (GStrv) parts = clika_text_split (pattern, "[,]");

  if (!parts[0] || (!g_str_equal (parts[0], "*") && !clika_port_has_name (port, parts[0])))
    return FALSE;
  if (!parts[1])
    return TRUE;
  if ((int) g_strv_length (parts) - 1 != port->rank)
    return FALSE;
  for (int axis = 0; axis < port->rank; axis++)
    if (*parts[axis + 1] != '?' && g_ascii_strtoll (parts[axis + 1], NULL, 10) != port->shape[axis])
      return FALSE;
  return TRUE;
}

static gboolean
ports_match (const ClikaModel *model, ClikaGetPort get_port, const char *text)
{
  g_auto (GStrv) patterns = clika_text_split (text, " ");
  guint count = 0;

  for (; patterns[count]; count++) {
    guint slot = 0;

    if (g_str_equal (patterns[count], "..."))
      return TRUE;
    while (get_port (model, slot) && !port_matches (get_port (model, slot), patterns[count]))
      slot++;
    if (!get_port (model, slot))
      return FALSE;
  }
  return !get_port (model, count);
}

static gboolean
has_signature (const ClikaModel *model, const char *text)
{
  g_auto (GStrv) alternatives = clika_text_split (text, "|");

  for (GStrv signature = alternatives; *signature; signature++) {
    g_auto (GStrv) sides = g_strsplit (*signature, "->", 2);

    if (sides[1] && ports_match (model, clika_model_get_input, sides[0]) &&
        ports_match (model, clika_model_get_output, sides[1]))
      return TRUE;
  }
  return FALSE;
}

void
clika_description_match_signature (ClikaDescription *description, const ClikaModel *model)
{
  const ClikaSetting *named = clika_description_get (description, CLIKA_KEY_FAMILY);
  ClikaSettingStack *settings = &description->settings;

  if (named) {
    clika_description_take_family (description, named->choice);
    return;
  }
  for (guint family = 0; clika_builtin_families[family].name; family++) {
    clika_description_take_family (description, family);

    const ClikaSetting *signature =
        clika_setting_stack_get_from (settings, CLIKA_SOURCE_FAMILY, CLIKA_KEY_SIGNATURE);
    if (signature && has_signature (model, signature->text)) {
      clika_description_reveal (description, CLIKA_KEY_FAMILY, clika_builtin_families[family].name);
      return;
    }
  }
  clika_setting_stack_clear_source (settings, CLIKA_SOURCE_FAMILY);
}
