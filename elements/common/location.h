/* A URI or a path, with its password kept out of sight. */
#pragma once

#include <glib.h>

typedef struct {
  char *name;    /* for messages: without user and password, and with a query's secrets hidden */
  char *address; /* the URI without user and password; NULL for what cannot be made one */
  char *user;    /* unescaped, or NULL */
  char *password;
} ClikaLocation;

void clika_location_init (ClikaLocation *location, const char *uri_or_path);
void clika_location_clear (ClikaLocation *location);

/* The whole URI, with user and password escaped. */
char *clika_location_to_uri (const ClikaLocation *location);

/* A copy of @text, which may be NULL, that does not show the secrets of such a URI. */
char *clika_location_hide_secrets (const ClikaLocation *location, const char *text);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (ClikaLocation, clika_location_clear)
