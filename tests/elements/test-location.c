/* Taking URIs apart. This is text only: nothing here opens a location. */
#include "elements/common/location.h"

#include <string.h>

static void
test_secrets (void)
{
  static const struct {
    const char *uri, *password, *address, *name;
  } cases[] = {
      {"rtsp://me:sesame@127.0.0.1/a", "sesame", "rtsp://127.0.0.1/a", NULL},
      {"rtsp://me:ses%40me%23@127.0.0.1:8/a", "ses@me#", "rtsp://127.0.0.1:8/a", NULL},
      {"rtsp://me:ses@me#@127.0.0.1:8/a", "ses@me#", "rtsp://127.0.0.1:8/a", NULL},
      {"rtsp://me:ses/me@127.0.0.1/a", "ses/me", "rtsp://127.0.0.1/a", NULL},
      {"mqtt://me:100%@[::1]:8/a", "100%", "mqtt://[::1]:8/a", NULL},
      {"http://127.0.0.1:8/me@2x", NULL, "http://127.0.0.1:8/me@2x", NULL},
      {"http://127.0.0.1/a?usr=me&pwd=sesame&n=1", NULL, "http://127.0.0.1/a?usr=me&pwd=sesame&n=1",
       "http://127.0.0.1/a?usr=me&pwd=***&n=1"},
      {"srt://127.0.0.1:8?passphrase=sesame", NULL, "srt://127.0.0.1:8?passphrase=sesame",
       "srt://127.0.0.1:8?passphrase=***"},
      {"mqtt://sesame@127.0.0.1/a@b", NULL, "mqtt://sesame@127.0.0.1/a@b", "mqtt://127.0.0.1/a@b"},
      {"rtsp://127.0.0.1/user=me_password=sesame_channel=1", NULL,
       "rtsp://127.0.0.1/user=me_password=sesame_channel=1",
       "rtsp://127.0.0.1/user=me_password=***"},
      {"http://127.0.0.1/a?sig=sesame&X-Amz-Signature=sesame", NULL,
       "http://127.0.0.1/a?sig=sesame&X-Amz-Signature=sesame",
       "http://127.0.0.1/a?sig=***&X-Amz-Signature=***"},
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_auto (ClikaLocation) location;
    clika_location_init (&location, cases[i].uri);
    g_autofree char *whole = clika_location_to_uri (&location);
    g_autofree char *hidden = clika_location_hide_secrets (&location, whole);

    g_assert_cmpstr (location.password, ==, cases[i].password);
    g_assert_cmpstr (location.address, ==, cases[i].address);
    g_assert_cmpstr (location.name, ==, cases[i].name ? cases[i].name : cases[i].address);
    g_assert_null (strstr (hidden, "ses"));
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/location/secrets", test_secrets);
  return g_test_run ();
}
