#include "elements/sink/output.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <gst/gst.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

struct ClikaOutput {
  char *name;
  int fd;
  struct stat identity;
  guint users; /* guarded by the lock of the list of outputs */

  GMutex lock;
  GString *pending;
  gsize written; /* of pending */
};

G_LOCK_DEFINE_STATIC (outputs);
static GList *outputs;

static gboolean
fail (GError **error, GstResourceError code, const char *action, const char *name)
{
  g_set_error (error, GST_RESOURCE_ERROR, code, "Cannot %s %s: %s", action, name,
               g_strerror (errno));
  return FALSE;
}

static gboolean
is_same_file (const struct stat *a, const struct stat *b)
{
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static ClikaOutput *
find_output (const struct stat *identity)
{
  for (const GList *link = outputs; link; link = link->next)
    if (is_same_file (&((ClikaOutput *) link->data)->identity, identity))
      return link->data;
  return NULL;
}

/* Renames the file to the first of PATH.1, PATH.2 and so on that is free. */
static char *
move_aside (const char *path, GError **error)
{
  /* A link keeps pointing at the current output. */
  g_autofree char *file =
      g_file_test (path, G_FILE_TEST_IS_SYMLINK) ? realpath (path, NULL) : g_strdup (path);

  for (guint number = 1; file; number++) {
    g_autofree char *backup = g_strdup_printf ("%s.%u", file, number);
    struct stat taken;

    if (lstat (backup, &taken) == 0)
      continue;
    if (g_rename (file, backup) == 0)
      return g_steal_pointer (&backup);
    break;
  }
  fail (error, GST_RESOURCE_ERROR_OPEN_WRITE, "set aside the existing", path);
  return NULL;
}

/* Writers that append share the file's lock; any other needs it alone. */
static int
open_locked (const char *path, ClikaIfExists if_exists, struct stat *identity, GError **error)
{
  /* Without O_NONBLOCK, a named pipe that nobody reads would hang the state change. */
  int fd = g_open (path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
  int lock = if_exists == CLIKA_IF_EXISTS_APPEND ? LOCK_SH : LOCK_EX;

  if (fd < 0 || fstat (fd, identity) != 0) {
    fail (error, GST_RESOURCE_ERROR_OPEN_WRITE, "write to", path);
  } else if (S_ISREG (identity->st_mode) && flock (fd, lock | LOCK_NB) != 0 &&
             errno == EWOULDBLOCK) {
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_BUSY,
                 "Another process is writing to %s: choose another location, or set "
                 "if-exists=append in both",
                 path);
  } else {
    return fd;
  }
  if (fd >= 0)
    close (fd);
  return -1;
}

static int
open_file (const char *path, ClikaIfExists if_exists, struct stat *identity, char **backup,
           GError **error)
{
  int fd = open_locked (path, if_exists, identity, error);

  if (fd < 0 || !S_ISREG (identity->st_mode) || identity->st_size == 0 ||
      if_exists == CLIKA_IF_EXISTS_APPEND)
    return fd;

  if (if_exists == CLIKA_IF_EXISTS_BACKUP)
    *backup = move_aside (path, error);
  else if (ftruncate (fd, 0) == 0)
    return fd;
  else
    fail (error, GST_RESOURCE_ERROR_OPEN_WRITE, "replace", path);
  close (fd);
  return *backup ? open_locked (path, if_exists, identity, error) : -1;
}

/* A crash or a full disk leaves half a line, which would spoil the next one too. */
static gboolean
ends_within_line (const char *path, const struct stat *identity)
{
  const int fd = S_ISREG (identity->st_mode) && identity->st_size > 0
                     ? g_open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK, 0)
                     : -1;
  char last;

  if (fd < 0)
    return FALSE;
  const gboolean is_torn = pread (fd, &last, 1, identity->st_size - 1) == 1 && last != '\n';
  close (fd);
  return is_torn;
}

static ClikaOutput *
open_or_join (const char *path, ClikaIfExists if_exists, char **backup, GError **error)
{
  struct stat identity, standard;
  gboolean has_standard = fstat (STDOUT_FILENO, &standard) == 0;

  if (!path && !has_standard) {
    fail (error, GST_RESOURCE_ERROR_OPEN_WRITE, "write to", "standard output");
    return NULL;
  }
  if (!path)
    identity = standard;

  gboolean exists = !path || stat (path, &identity) == 0;
  ClikaOutput *output = exists ? find_output (&identity) : NULL;
  if (output)
    return output;

  /* /dev/stdout is standard output too, and not a file to be set aside. */
  gboolean is_standard = exists && has_standard && is_same_file (&identity, &standard);
  int fd = is_standard ? STDOUT_FILENO : open_file (path, if_exists, &identity, backup, error);
  if (fd < 0)
    return NULL;

  output = g_new0 (ClikaOutput, 1);
  output->name = is_standard ? g_strdup ("standard output") : g_filename_display_name (path);
  output->fd = fd;
  output->identity = identity;
  output->pending = g_string_new (!is_standard && ends_within_line (path, &identity) ? "\n" : "");
  g_mutex_init (&output->lock);
  outputs = g_list_prepend (outputs, output);
  return output;
}

ClikaOutput *
clika_output_open (const char *path, ClikaIfExists if_exists, char **backup, GError **error)
{
  *backup = NULL;
  G_LOCK (outputs);
  ClikaOutput *output = open_or_join (path, if_exists, backup, error);
  if (output)
    output->users++;
  G_UNLOCK (outputs);
  return output;
}

void
clika_output_close (ClikaOutput *output)
{
  G_LOCK (outputs);
  if (--output->users == 0) {
    outputs = g_list_remove (outputs, output);
    if (output->fd != STDOUT_FILENO)
      close (output->fd);
    g_mutex_clear (&output->lock);
    g_string_free (output->pending, TRUE);
    g_free (output->name);
    g_free (output);
  }
  G_UNLOCK (outputs);
}

gboolean
clika_output_is_shared_file (ClikaOutput *output)
{
  G_LOCK (outputs);
  gboolean shared = output->users > 1;
  G_UNLOCK (outputs);
  return shared && output->fd != STDOUT_FILENO && S_ISREG (output->identity.st_mode);
}

void
clika_output_add_line (ClikaOutput *output, const GString *line)
{
  g_mutex_lock (&output->lock);
  g_string_append_len (output->pending, line->str, (gssize) line->len);
  g_mutex_unlock (&output->lock);
}

/* Never waits for the reader, and never raises SIGPIPE, which would end the application. */
static gssize
write_to_pipe (int fd, const char *data, gsize size)
{
  GPollFD writable = {.fd = fd, .events = G_IO_OUT};
  sigset_t broken_pipe, before;

  if (g_poll (&writable, 1, 0) <= 0)
    return 0;

  sigemptyset (&broken_pipe);
  sigaddset (&broken_pipe, SIGPIPE);
  pthread_sigmask (SIG_BLOCK, &broken_pipe, &before);
  gssize written = write (fd, data, MIN (size, PIPE_BUF));
  int write_errno = errno;
  if (written < 0 && write_errno == EPIPE)
    sigtimedwait (&broken_pipe, NULL, &(struct timespec){0});
  pthread_sigmask (SIG_SETMASK, &before, NULL);
  errno = write_errno;
  return written;
}

/* Writes what goes without waiting. */
static gboolean
write_pending (ClikaOutput *output, gboolean *finished, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&output->lock);

  while (output->written < output->pending->len) {
    const char *data = output->pending->str + output->written;
    gsize size = output->pending->len - output->written;
    gssize written = S_ISREG (output->identity.st_mode) ? write (output->fd, data, size)
                                                        : write_to_pipe (output->fd, data, size);

    if (written < 0 && errno != EAGAIN && errno != EINTR)
      return fail (error,
                   errno == ENOSPC ? GST_RESOURCE_ERROR_NO_SPACE_LEFT : GST_RESOURCE_ERROR_WRITE,
                   "write to", output->name);
    if (written <= 0)
      return TRUE;
    output->written += written;
  }
  g_string_truncate (output->pending, 0);
  output->written = 0;
  *finished = TRUE;
  return TRUE;
}

gboolean
clika_output_flush (ClikaOutput *output, GCancellable *cancellable, GError **error)
{
  gboolean finished = FALSE;

  while (write_pending (output, &finished, error) && !finished) {
    GPollFD waits[2] = {{.fd = output->fd, .events = G_IO_OUT}};

    if (g_cancellable_make_pollfd (cancellable, &waits[1])) {
      g_poll (waits, G_N_ELEMENTS (waits), -1);
      g_cancellable_release_fd (cancellable);
    }
    if (g_cancellable_set_error_if_cancelled (cancellable, error))
      break;
  }
  return finished;
}
