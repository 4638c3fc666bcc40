#include "elements/common/location.h"

#include <gst/gst.h>

#define REGEX_FLAGS (G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DOTALL)

/* A user without a password is often a token. Many cameras take their password as a parameter, some
 * as in "/user=me_password=x", and SRT its passphrase. */
static char *
hide_credentials (const char *text)
{
  g_autoptr (GRegex) user = g_regex_new ("://[^/?\\s]*@", REGEX_FLAGS, 0, NULL);
  g_autofree char *anonymous = g_regex_replace_literal (user, text, -1, 0, "://", 0, NULL);
  g_autoptr (GRegex) secret = g_regex_new (
      "([?&;=][\\w-]*(?:pass|pwd|pw\\b|token|secret|key|auth|sig\\b|signature)[\\w-]*=)[^&\\s]*",
      REGEX_FLAGS, 0, NULL);

  return g_regex_replace (secret, anonymous, -1, 0, "\\1***", 0, NULL);
}

static char *
fetch_unescaped (const GMatchInfo *match, int group)
{
  g_autofree char *escaped = g_match_info_fetch (match, group);
  char *text = g_uri_unescape_string (escaped, NULL);

  return text ? text : g_steal_pointer (&escaped);
}

void
clika_location_init (ClikaLocation *location, const char *uri_or_path)
{
  /* People paste passwords with a bare "@", "#" or "/" in them, which a URI parser would refuse or
   * take for something else. Digits up to a slash are a port. */
  g_autoptr (GRegex) with_password = g_regex_new (
      "^([a-z][a-z0-9+.-]*://)([^:/\\[]*):(?!\\d*/)([^/]*|.*?)@(.*)$", REGEX_FLAGS, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;

  *location = (ClikaLocation){0};
  if (!gst_uri_is_valid (uri_or_path) || g_file_test (uri_or_path, G_FILE_TEST_EXISTS)) {
    location->name = g_strdup (uri_or_path);
    location->address = gst_filename_to_uri (uri_or_path, NULL);
    return;
  }

  if (g_regex_match (with_password, uri_or_path, 0, &match)) {
    location->address = g_match_info_expand_references (match, "\\1\\4", NULL);
    location->user = fetch_unescaped (match, 2);
    location->password = fetch_unescaped (match, 3);
  } else {
    location->address = g_strdup (uri_or_path);
  }
  location->name = hide_credentials (location->address);
}

void
clika_location_clear (ClikaLocation *location)
{
  g_clear_pointer (&location->name, g_free);
  g_clear_pointer (&location->address, g_free);
  g_clear_pointer (&location->user, g_free);
  g_clear_pointer (&location->password, g_free);
}

char *
clika_location_to_uri (const ClikaLocation *location)
{
  GString *uri = g_string_new (location->address);

  if (location->password) {
    g_autofree char *user = g_uri_escape_string (location->user, NULL, FALSE);
    g_autofree char *password = g_uri_escape_string (location->password, NULL, FALSE);
    g_autofree char *start = g_strdup_printf ("://%s:%s@", user, password);

    g_string_replace (uri, "://", start, 1);
  }
  return g_string_free (uri, FALSE);
}

char *
clika_location_hide_secrets (const ClikaLocation *location, const char *text)
{
  if (!text)
    return NULL;

  g_autoptr (GString) hidden = g_string_new (text);
  if (location->password) {
    g_autofree char *escaped = g_uri_escape_string (location->password, NULL, FALSE);
    const char *spellings[] = {escaped, location->password};

    for (gsize i = 0; i < G_N_ELEMENTS (spellings); i++) {
      g_autofree char *secret = g_strconcat (":", spellings[i], "@", NULL);
      g_string_replace (hidden, secret, ":***@", 0);
    }
  }
  return hide_credentials (hidden->str);
}
