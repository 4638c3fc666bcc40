/* Errors. A function that can fail sets a GError in the CLIKA_ERROR domain, whose code is a
 * ClikaStatus and whose message names the cause. The caller frees it. All of this is thread-safe.
 *
 * Every function of the library takes NULL for a handle. One that has an error reports
 * CLIKA_STATUS_INVALID_ARGUMENT, and any other does nothing and gives 0 or NULL. */
#pragma once

#include <glib.h>

#define CLIKA_API __attribute__ ((visibility ("default")))

G_BEGIN_DECLS

#define CLIKA_ERROR (clika_error_quark ())

typedef enum {
  CLIKA_STATUS_OK,
  CLIKA_STATUS_INVALID_ARGUMENT,
  CLIKA_STATUS_NOT_FOUND,
  CLIKA_STATUS_IO_ERROR,
  CLIKA_STATUS_INVALID_MODEL, /* the file breaks the ONNX specification */
  CLIKA_STATUS_UNSUPPORTED,   /* it is valid, and Clika cannot run it */
  CLIKA_STATUS_TYPE_MISMATCH,
  CLIKA_STATUS_SHAPE_MISMATCH,
  CLIKA_STATUS_LIMIT_EXCEEDED,
  CLIKA_STATUS_OUT_OF_MEMORY,
  CLIKA_STATUS_DEVICE_UNAVAILABLE,
  CLIKA_STATUS_DEVICE_FAILED,
  CLIKA_STATUS_CANCELLED,
  CLIKA_STATUS_INCOMPLETE_DESCRIPTION, /* the model does not reveal how it is to be used */
  CLIKA_STATUS_DEVICE_MISMATCH,        /* a tensor is on another device than it has to be */
  CLIKA_STATUS_GUARD_FAILED,
  CLIKA_STATUS_ABI_MISMATCH,
} ClikaStatus;

CLIKA_API GQuark clika_error_quark (void);

/* The code's stable name, such as "INVALID_MODEL". */
CLIKA_API const char *clika_status_name (ClikaStatus status);

/* g_error_free() and g_free(), for bindings that do not load GLib themselves. */
CLIKA_API void clika_error_free (GError *error);
CLIKA_API void clika_free (gpointer memory);

G_END_DECLS
