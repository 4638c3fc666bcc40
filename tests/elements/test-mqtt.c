/* clikasink and a broker: Debian's mosquitto, which each test starts on the loopback interface. */
#include "support.h"

#include <gio/gio.h>
#include <signal.h>
#include <sys/prctl.h>

#define FRAMES(source) \
  "videotestsrc " source " ! video/x-raw,width=32,height=32 ! clikainfer model=detector.onnx "
#define SINK "! clikasink name=sink "
#define PASSWORD "sword/fish@"
#define LOGIN "clika:sword%%2Ffish%%40@127.0.0.1:%d"

/* A child that ends with the test, however that ends. */
typedef GSubprocess Child;

static void
end_child (Child *child)
{
  g_subprocess_force_exit (child);
  g_subprocess_wait (child, NULL, NULL);
  g_object_unref (child);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Child, end_child)

static void
die_with_parent (gpointer unused G_GNUC_UNUSED)
{
  prctl (PR_SET_PDEATHSIG, SIGKILL);
}

static Child *start_child (const char *format, ...) G_GNUC_PRINTF (1, 2);

static Child *
start_child (const char *format, ...)
{
  g_autoptr (GSubprocessLauncher) launcher =
      g_subprocess_launcher_new (G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_MERGE);
  va_list arguments;

  va_start (arguments, format);
  g_autofree char *command = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  g_auto (GStrv) words = g_strsplit (command, " ", -1);
  g_subprocess_launcher_set_child_setup (launcher, die_with_parent, NULL, NULL);
  Child *child = g_subprocess_launcher_spawnv (launcher, (const char *const *) words, NULL);
  fail_unless (child, "%s does not start", command);
  return child;
}

/* All that it prints, once it has succeeded. Takes @child. */
static char *
finish_child (Child *child)
{
  char *output = NULL;

  fail_unless (g_subprocess_communicate_utf8 (child, NULL, NULL, &output, NULL, NULL));
  fail_unless (g_subprocess_get_successful (child), "%.500s", output);
  g_object_unref (child);
  return output;
}

static void
wait_for_output (Child *child, const char *part)
{
  g_autoptr (GString) output = g_string_new (NULL);

  for (char next; !strstr (output->str, part); g_string_append_c (output, next))
    fail_unless (g_input_stream_read (g_subprocess_get_stdout_pipe (child), &next, 1, NULL, NULL) ==
                     1,
                 "%s", output->str);
}

static int
find_free_port (void)
{
  g_autoptr (GSocket) socket = g_socket_new (G_SOCKET_FAMILY_IPV4, G_SOCKET_TYPE_STREAM, 0, NULL);
  g_autoptr (GSocketAddress) any = g_inet_socket_address_new_from_string ("127.0.0.1", 0);

  fail_unless (g_socket_bind (socket, any, FALSE, NULL));
  g_autoptr (GSocketAddress) bound = g_socket_get_local_address (socket, NULL);
  return g_inet_socket_address_get_port (G_INET_SOCKET_ADDRESS (bound));
}

static Child *
start_broker (int port, const char *more)
{
  g_autofree char *settings = g_strdup_printf (
      "user %s\npassword_file passwords\nmax_queued_messages 0\nlistener %d 127.0.0.1\n%s",
      g_get_user_name (), port, more);

  g_free (finish_child (start_child ("mosquitto_passwd -c -b passwords clika " PASSWORD)));
  fail_unless (g_file_set_contents ("broker.conf", settings, -1, NULL));
  Child *broker = start_child (MOSQUITTO " -c broker.conf");
  wait_for_output (broker, "running");
  return broker;
}

/* NAME.pem, which vouches for itself as @host, and NAME.key. */
static void
make_certificate (const char *name, const char *host)
{
  g_free (finish_child (
      start_child ("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
                   "-subj /CN=%s -addext subjectAltName=IP:%s -keyout %s.key -out %s.pem",
                   name, host, name, name)));
}

static guint64
get_count (Pipeline *pipeline, const char *name)
{
  guint64 count;

  g_object_get (pipeline_get (pipeline, "sink"), name, &count, NULL);
  return count;
}

static void
wait_for_count (Pipeline *pipeline, const char *name, guint64 more)
{
  for (guint64 goal = get_count (pipeline, name) + more; get_count (pipeline, name) < goal;)
    g_usleep (5000);
}

GST_START_TEST (every_line_of_a_file_arrives_in_order)
{
  int port = find_free_port ();
  g_autoptr (Child) broker = start_broker (port, "");
  g_autofree char *subscriber = g_strdup_printf (
      "mosquitto_sub -h 127.0.0.1 -p %d -u clika -P " PASSWORD " -t shop/door -q 1 -c -i test",
      port);

  /* The broker keeps the messages for a subscriber that has left. */
  g_free (finish_child (start_child ("%s -E", subscriber)));
  g_autoptr (Pipeline) pipeline = pipeline_new (
      FRAMES ("num-buffers=300") SINK "queue-size=5 location=mqtt://" LOGIN "/shop/door", port);
  pipeline_run (pipeline);
  fail_unless_equals_uint64 (get_count (pipeline, "lines-published"), 300);

  g_autofree char *output = finish_child (start_child ("%s -C 300", subscriber));
  g_auto (GStrv) lines = g_strsplit (output, "\n", -1);
  for (int i = 0; i < 300; i++) {
    g_autofree char *frame = g_strdup_printf ("\"frame\":%d,", i);
    assert_contains (lines[i], frame);
  }
}
GST_END_TEST

GST_START_TEST (tls_verifies_both_sides)
{
  static const struct {
    const char *host, *settings, *warning;
  } cases[] = {
      {"127.0.0.1", "ca-file=broker.pem cert-file=client.pem key-file=client.key", NULL},
      {"127.0.0.1", "ca-file=client.pem cert-file=client.pem key-file=client.key", "verify"},
      {"127.0.0.1", "cert-file=client.pem key-file=client.key", "verify"},
      {"127.0.0.1", "", "verify"},
      {"127.0.0.2", "ca-file=broker.pem cert-file=client.pem key-file=client.key", "host name"},
      {"127.0.0.1", "ca-file=broker.pem", "Reconnecting"},
  };
  int port = find_free_port ();

  make_certificate ("broker", cases[__i__].host);
  make_certificate ("client", "127.0.0.1");
  g_autoptr (Child) broker = start_broker (
      port,
      "certfile broker.pem\nkeyfile broker.key\ncafile client.pem\nrequire_certificate true\n");
  g_autoptr (Pipeline) pipeline =
      pipeline_new (FRAMES ("num-buffers=50") SINK "location=mqtts://" LOGIN "/a %s", port,
                    cases[__i__].settings);

  pipeline_play (pipeline);
  if (cases[__i__].warning)
    g_free (pipeline_wait_for_warning (pipeline, cases[__i__].warning));
  pipeline_run (pipeline);
  fail_unless_equals_uint64 (get_count (pipeline, "lines-published"),
                             cases[__i__].warning ? 0 : 50);
  fail_unless_equals_uint64 (get_count (pipeline, "lines-dropped"), cases[__i__].warning ? 50 : 0);
}
GST_END_TEST

GST_START_TEST (a_wrong_password_is_a_warning_that_hides_it)
{
  int port = find_free_port ();
  g_autoptr (Child) broker = start_broker (port, "");
  g_autofree char *name = g_strdup_printf ("mqtt://127.0.0.1:%d/a: ", port);
  g_autoptr (Pipeline) pipeline = pipeline_new (
      FRAMES ("is-live=true") SINK "location=mqtt://clika:sesame@127.0.0.1:%d/a", port);

  pipeline_play (pipeline);
  g_autofree char *warning = pipeline_wait_for_warning (pipeline, "not authorised");
  assert_contains (warning, name);
  fail_if (strstr (warning, "sesame"));
}
GST_END_TEST

GST_START_TEST (the_video_outlasts_a_broker_that_is_absent_frozen_or_dead)
{
  const char *tls = __i__ ? "certfile broker.pem\nkeyfile broker.key\n" : "";
  int port = find_free_port ();

  make_certificate ("broker", "127.0.0.1");
  end_child (start_broker (port, tls));
  g_autoptr (Pipeline) pipeline =
      pipeline_new (FRAMES ("is-live=true") SINK "queue-size=3 %s://" LOGIN "/a",
                    __i__ ? "ca-file=broker.pem location=mqtts" : "location=mqtt", port);

  pipeline_play (pipeline);
  g_free (pipeline_wait_for_warning (pipeline, "Reconnecting"));
  g_free (pipeline_wait_for_warning (pipeline, "dropped"));
  g_autoptr (Child) broker = start_broker (port, tls);
  wait_for_count (pipeline, "lines-published", 5);

  g_subprocess_send_signal (broker, SIGSTOP);
  wait_for_count (pipeline, "lines-dropped", 5);
  g_clear_pointer (&broker, end_child);
  g_autoptr (Child) successor = start_broker (port, tls);
  wait_for_count (pipeline, "lines-published", 5);

  gst_element_send_event (pipeline, gst_event_new_eos ());
  pipeline_run (pipeline);
  guint64 n_lines = get_stat (pipeline_get (pipeline, "sink"), "rendered");
  fail_unless_equals_uint64 (
      get_count (pipeline, "lines-published") + get_count (pipeline, "lines-dropped"), n_lines);
}
GST_END_TEST

GST_START_TEST (a_bad_location_is_refused_at_the_start)
{
  static const char *const cases[][2] = {
      {"mqtt://" LOGIN, "/topic"},
      {"mqtt://" LOGIN "/a/+", "/topic"},
      {"mqtt://" LOGIN "/a%0Db", "control characters"},
      {"mqtt://" LOGIN "/a ca-file=pets.txt", "mqtts://"},
      {"mqtts://" LOGIN "/a ca-file=missing.pem", "missing.pem"},
      {"mqtts://" LOGIN "/a cert-file=pets.txt", "key-file"},
  };
  int port = find_free_port ();
  g_autoptr (Child) broker = start_broker (port, "");

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree char *location = g_strdup_printf (cases[i][0], port);
    g_autoptr (Pipeline) pipeline = pipeline_new (FRAMES ("") SINK "location=%s", location);
    g_autofree char *error = pipeline_run_to_error (pipeline);

    assert_contains (error, cases[i][1]);
    fail_if (strstr (error, "fish"));
  }
}
GST_END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, every_line_of_a_file_arrives_in_order);
  tcase_add_loop_test (tests, tls_verifies_both_sides, 0, 6);
  tcase_add_test (tests, a_wrong_password_is_a_warning_that_hides_it);
  tcase_add_loop_test (tests, the_video_outlasts_a_broker_that_is_absent_frozen_or_dead, 0, 2);
  tcase_add_test (tests, a_bad_location_is_refused_at_the_start);
}
