/* The reader's access to files: the model's own, and those of its external data. They are read and
 * never mapped, since a mapped file that shrinks kills the process. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/onnx/parts.h"

#define MAX_PROTOBUF_SIZE G_MAXINT32
#define HEAD_SIZE 256

/* The model's own file stays open, so it may be removed or replaced. External ones may be
 * thousands, and are opened for each read. */
struct ClikaOnnxFile {
  char *path;
  GBytes *bytes;      /* in place of a path and a descriptor */
  int fd;             /* or -1 */
  struct stat status; /* when it was first opened */
};

static int
open_file (const char *path, struct stat *status, GError **error)
{
  /* Without O_NONBLOCK, opening a pipe would wait for its writer. */
  int fd = open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

  if (fd >= 0 && fstat (fd, status) == 0)
    return fd;

  int cause = errno;
  g_set_error_literal (error, CLIKA_ERROR,
                       cause == ENOENT ? CLIKA_STATUS_NOT_FOUND : CLIKA_STATUS_IO_ERROR,
                       g_strerror (cause));
  if (fd >= 0)
    close (fd);
  return -1;
}

static void
file_clear (gpointer data)
{
  ClikaOnnxFile *file = data;

  if (file->fd >= 0)
    close (file->fd);
  g_free (file->path);
  g_bytes_unref (file->bytes);
}

void
clika_onnx_file_unref (ClikaOnnxFile *file)
{
  g_atomic_rc_box_release_full (file, file_clear);
}

ClikaOnnxFile *
clika_onnx_file_open (const char *path, GError **error)
{
  ClikaOnnxFile *file = g_atomic_rc_box_new0 (ClikaOnnxFile);

  file->path = g_strdup (path);
  file->fd = open_file (path, &file->status, error);
  if (file->fd >= 0 &&
      (S_ISREG (file->status.st_mode) ||
       CLIKA_FAIL (error, INVALID_ARGUMENT, "it is %s, not a regular file",
                   S_ISDIR (file->status.st_mode) ? "a folder" : "a pipe or device")))
    return file;
  clika_onnx_file_unref (file);
  return NULL;
}

ClikaOnnxFile *
clika_onnx_file_wrap (GBytes *bytes)
{
  ClikaOnnxFile *file = g_atomic_rc_box_new0 (ClikaOnnxFile);

  file->bytes = g_bytes_ref (bytes);
  file->fd = -1;
  file->status.st_size = (off_t) g_bytes_get_size (bytes);
  return file;
}

guint64
clika_onnx_file_get_size (const ClikaOnnxFile *file)
{
  return file->status.st_size;
}

static gboolean
read_exactly (int fd, guint8 *data, gsize size, guint64 offset, GError **error)
{
  for (gsize done = 0; done < size;) {
    gssize count = TEMP_FAILURE_RETRY (pread (fd, data + done, size - done, offset + done));

    if (count <= 0)
      return CLIKA_FAIL (error, IO_ERROR, "%s",
                         count < 0 ? g_strerror (errno) : "the file shrank while it was read");
    done += count;
  }
  return TRUE;
}

/* Why a file that starts with the @size bytes of @head, and a NUL, did not parse. */
static const char *
explain (const char *head, gsize size)
{
  static const struct {
    gsize offset;
    const char *magic, *reason;
  } formats[] = {
      {0, "version https://git-lfs",
       "the file is a Git LFS pointer, not an ONNX model; get the model with \"git lfs pull\""},
      {0, "PK\3\4",
       "the file is a zip archive, such as a PyTorch checkpoint, not an ONNX model; unpack it or "
       "export it to ONNX"},
      {0, "\x80\2", "the file is a PyTorch checkpoint, not an ONNX model; export it to ONNX"},
      {4, "TFL3", "the file is a TensorFlow Lite model, not an ONNX model; convert it to ONNX"},
      /* The tag of the IR version, which writers put first. */
      {0, "\b", "the ONNX file is truncated or damaged"},
  };

  if (size == 0)
    return "the file is empty, not an ONNX model";
  for (guint i = 0; i < G_N_ELEMENTS (formats); i++)
    if (formats[i].offset < size && g_str_has_prefix (head + formats[i].offset, formats[i].magic))
      return formats[i].reason;
  return g_utf8_validate_len (head, size, NULL) ? "the file is text, not an ONNX model"
                                                : "the file is not an ONNX model";
}

gboolean
clika_onnx_file_read (const ClikaOnnxFile *file, gpointer data, gsize size, guint64 offset,
                      gboolean *is_untouched, GError **error)
{
  if (file->bytes) {
    if (size > 0)
      memcpy (data, (const char *) g_bytes_get_data (file->bytes, NULL) + offset, size);
    return *is_untouched = TRUE;
  }

  struct stat now;
  int fd = file->fd >= 0 ? file->fd : open_file (file->path, &now, error);
  gboolean done = fd >= 0 && read_exactly (fd, data, size, offset, error);

  *is_untouched = done && fstat (fd, &now) == 0 && now.st_ino == file->status.st_ino &&
                  now.st_size == file->status.st_size &&
                  now.st_mtim.tv_sec == file->status.st_mtim.tv_sec &&
                  now.st_mtim.tv_nsec == file->status.st_mtim.tv_nsec;
  if (fd != file->fd && fd >= 0)
    close (fd);
  return done;
}

static FILE *
open_stream (const ClikaOnnxFile *file)
{
  if (file->bytes)
    return fmemopen ((gpointer) g_bytes_get_data (file->bytes, NULL), file->status.st_size, "rb");

  int fd = fcntl (file->fd, F_DUPFD_CLOEXEC, 0);
  FILE *stream = fd >= 0 ? fdopen (fd, "rb") : NULL;
  if (!stream && fd >= 0)
    close (fd);
  return stream;
}

static Clika__Onnx__Model *
unpack (const ClikaOnnxFile *file, GError **error)
{
  /* Only the pages that the outline fills are ever touched. */
  g_autofree guint8 *outline = g_try_malloc (file->status.st_size + 1);
  FILE *stream = outline ? open_stream (file) : NULL;

  if (!stream) {
    (void) CLIKA_FAIL (error, OUT_OF_MEMORY, "no memory or descriptor to read the file");
    return NULL;
  }

  gsize size = clika_onnx_outline (stream, file->status.st_size, outline);
  (void) fclose (stream);

  Clika__Onnx__Model *model = clika__onnx__model__unpack (NULL, size, outline);
  if (model && model->n_graph == 1 && model->n_opset_import > 0)
    return model;
  if (model)
    clika__onnx__model__free_unpacked (model, NULL);

  char head[HEAD_SIZE + 1] = {0};
  size = MIN (file->status.st_size, HEAD_SIZE);
  if (clika_onnx_file_read (file, head, size, 0, &(gboolean){FALSE}, error))
    (void) CLIKA_FAIL (error, INVALID_MODEL, "%s", explain (head, size));
  return NULL;
}

Clika__Onnx__Model *
clika_onnx_parse (const ClikaOnnxFile *file, GError **error)
{
  if (file->status.st_size <= MAX_PROTOBUF_SIZE)
    return unpack (file, error);
  (void) CLIKA_FAIL (error, LIMIT_EXCEEDED,
                     "the file has %" G_GUINT64_FORMAT " bytes, and an ONNX file has less than "
                     "2 GiB; larger models keep their weights as external data",
                     clika_onnx_file_get_size (file));
  return NULL;
}

/* With every symbolic link followed, and a separator at the end. */
static char *
find_real_folder (const char *path, gboolean follow_file)
{
  g_autofree char *real_path = follow_file ? realpath (path, NULL) : NULL;
  g_autofree char *folder = g_path_get_dirname (real_path ? real_path : path);
  g_autofree char *real_folder = realpath (folder, NULL);

  return g_build_filename (real_folder ? real_folder : folder, G_DIR_SEPARATOR_S, NULL);
}

/* A hub's cache links a model and its data to one folder of blobs, so a link may lead to where the
 * model itself is. It may lead nowhere else, since an archive can bring links along. */
ClikaOnnxFile *
clika_onnx_file_open_beside (const ClikaOnnxFile *model, const char *location, GError **error)
{
  if (model->bytes) {
    (void) CLIKA_FAIL (error, INVALID_ARGUMENT,
                       "a model in memory cannot have external data; load it from its file");
    return NULL;
  }

  g_autofree char *delimited = g_strconcat ("/", location, "/", NULL);
  g_autofree char *folder = find_real_folder (model->path, FALSE);
  g_autofree char *blobs = find_real_folder (model->path, TRUE);
  g_autofree char *path = g_build_filename (folder, location, NULL);
  g_autofree char *real_path = realpath (path, NULL);

  if (g_path_is_absolute (location) || strstr (delimited, "/../") ||
      (real_path && !g_str_has_prefix (real_path, folder) &&
       !g_str_has_prefix (real_path, blobs))) {
    (void) CLIKA_FAIL (error, INVALID_MODEL, "the location leaves the model's folder");
    return NULL;
  }

  ClikaOnnxFile *file = clika_onnx_file_open (real_path ? real_path : path, error);
  if (file) {
    close (file->fd);
    file->fd = -1;
  }
  return file;
}
