/* Reporting a failure in one statement. */
#pragma once

#include <clika/status.h>

/* Sets @error and is FALSE: return CLIKA_FAIL (error, UNSUPPORTED, "rank %u", rank); */
#define CLIKA_FAIL(error, status, ...) \
  (g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_##status, __VA_ARGS__), FALSE)

/* Whether a caller gave @argument. One that is NULL because an inner call failed keeps its error.
 */
#define CLIKA_GIVEN(argument, error) \
  ((argument) || (clika_report_missing (#argument, error), FALSE))

void clika_report_missing (const char *name, GError **error);
