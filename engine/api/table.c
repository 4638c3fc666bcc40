#include <clika/table.h>

#include "engine/core/error.h"

#define ADDRESS(name) clika_##name,
static const ClikaApi api = {CLIKA_API_FUNCTIONS (ADDRESS)};

const ClikaApi *
clika_get_api (guint32 abi_version, guint32 fingerprint, GError **error)
{
  if (abi_version != CLIKA_ABI_VERSION) {
    (void) CLIKA_FAIL (error, ABI_MISMATCH, "the library has ABI version %d, not %u",
                       CLIKA_ABI_VERSION, abi_version);
    return NULL;
  }

  /* A caller that knows fewer functions has a table that this one starts with. */
  g_autofree char *layout = g_strdup (CLIKA_API_LAYOUT);
  for (char *end; (end = strrchr (layout, ' ')); *end = '\0') {
    end[1] = '\0';
    if (g_str_hash (layout) == fingerprint)
      return &api;
  }
  (void) CLIKA_FAIL (error, ABI_MISMATCH, "the library's table has the fingerprint %u, not %u",
                     g_str_hash (CLIKA_API_LAYOUT), fingerprint);
  return NULL;
}
