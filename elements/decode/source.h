/* The source element for a URI or a path, with its password kept out of sight. */
#pragma once

#include <gst/gst.h>

typedef struct {
  char *name; /* the location without user and password, for messages */
  char *user; /* as the URI spells them, or NULL */
  char *password;
  char *uri; /* the whole of it */
} ClikaLocation;

void clika_location_init (ClikaLocation *location, const char *uri_or_path);
void clika_location_clear (ClikaLocation *location);

GstElement *clika_location_make_source (const ClikaLocation *location, GError **error);

/* A copy of @text, which may be NULL, that does not show the password. */
char *clika_location_hide_password (const ClikaLocation *location, const char *text);
