/* Reporting a failure in one statement. */
#pragma once

#include <clika/status.h>

/* Sets @error and is FALSE: return CLIKA_FAIL (error, UNSUPPORTED, "rank %u", rank); */
#define CLIKA_FAIL(error, status, ...) \
  (g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_##status, __VA_ARGS__), FALSE)
