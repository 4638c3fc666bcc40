#include "engine/core/error.h"

void
clika_report_missing (const char *name, GError **error)
{
  if (error && !*error)
    (void) CLIKA_FAIL (error, INVALID_ARGUMENT, "\"%s\" is NULL", name);
}

GQuark
clika_error_quark (void)
{
  return g_quark_from_static_string ("clika-error-quark");
}

void
clika_error_free (GError *error)
{
  g_clear_error (&error);
}

void
clika_free (gpointer memory)
{
  g_free (memory);
}

const char *
clika_status_name (ClikaStatus status)
{
#define NAMED(name) [CLIKA_STATUS_##name] = #name
  static const char *const names[] = {
      NAMED (OK),
      NAMED (INVALID_ARGUMENT),
      NAMED (NOT_FOUND),
      NAMED (IO_ERROR),
      NAMED (INVALID_MODEL),
      NAMED (UNSUPPORTED),
      NAMED (TYPE_MISMATCH),
      NAMED (SHAPE_MISMATCH),
      NAMED (LIMIT_EXCEEDED),
      NAMED (OUT_OF_MEMORY),
      NAMED (DEVICE_UNAVAILABLE),
      NAMED (DEVICE_FAILED),
      NAMED (CANCELLED),
      NAMED (INCOMPLETE_DESCRIPTION),
      NAMED (DEVICE_MISMATCH),
      NAMED (GUARD_FAILED),
      NAMED (ABI_MISMATCH),
  };
#undef NAMED
  return (guint) status < G_N_ELEMENTS (names) ? names[status] : "UNKNOWN";
}
