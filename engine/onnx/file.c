/* The reader's access to files: the model's own, and those of its external data. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "engine/onnx/parts.h"

#define MAX_PROTOBUF_SIZE G_MAXINT32
#define HEAD_SIZE 256

static gboolean
measure (int fd, guint64 *size, GError **error)
{
  struct stat status;

  if (fstat (fd, &status) != 0)
    return CLIKA_FAIL (error, IO_ERROR, "%s", g_strerror (errno));
  if (!S_ISREG (status.st_mode))
    return CLIKA_FAIL (error, IO_ERROR, "not a regular file");
  *size = status.st_size;
  return TRUE;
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

Clika__Onnx__Model *
clika_onnx_parse (int fd, guint64 *fingerprint, GError **error)
{
  guint64 size = 0;

  if (!measure (fd, &size, error))
    return NULL;
  if (size > MAX_PROTOBUF_SIZE) {
    (void) CLIKA_FAIL (error, LIMIT_EXCEEDED,
                       "the file has %" G_GUINT64_FORMAT " bytes, and an ONNX file has less than "
                       "2 GiB; larger models keep their weights as external data",
                       size);
    return NULL;
  }

  g_autofree guint8 *bytes = g_try_malloc (size + 1);
  if (!bytes) {
    (void) CLIKA_FAIL (error, OUT_OF_MEMORY, "no memory to read the file");
    return NULL;
  }
  if (!read_exactly (fd, bytes, size, 0, error))
    return NULL;
  *fingerprint = XXH3_64bits (bytes, size);

  Clika__Onnx__Model *model = clika__onnx__model__unpack (NULL, size, bytes);
  if (model && model->n_graph == 1 && model->n_opset_import > 0)
    return model;

  if (model)
    clika__onnx__model__free_unpacked (model, NULL);
  size = MIN (size, HEAD_SIZE);
  bytes[size] = '\0';
  (void) CLIKA_FAIL (error, INVALID_MODEL, "%s", explain ((const char *) bytes, size));
  return NULL;
}

static const char *
find_entry (const Clika__Onnx__Tensor *tensor, const char *key)
{
  for (gsize i = 0; i < tensor->n_external_data; i++)
    if (g_strcmp0 (tensor->external_data[i]->key, key) == 0)
      return tensor->external_data[i]->value;
  return NULL;
}

/* Leaves @number as it is when the entry is absent. */
static gboolean
read_number_entry (const Clika__Onnx__Tensor *tensor, const char *key, guint64 *number,
                   GError **error)
{
  const char *text = find_entry (tensor, key);

  if (text && !g_ascii_string_to_unsigned (text, 10, 0, G_MAXINT64, number, NULL))
    return CLIKA_FAIL (error, INVALID_MODEL, "the %s is not a number of bytes", key);
  return TRUE;
}

static gboolean
read_range (int fd, const Clika__Onnx__Tensor *tensor, gpointer data, gsize size, GError **error)
{
  guint64 offset = 0, length = size, file_size = 0;

  if (!read_number_entry (tensor, "offset", &offset, error) ||
      !read_number_entry (tensor, "length", &length, error) || !measure (fd, &file_size, error))
    return FALSE;
  if (length != size)
    return CLIKA_FAIL (error, INVALID_MODEL,
                       "the length is %" G_GUINT64_FORMAT " bytes, and the shape needs %zu", length,
                       size);
  if (offset > file_size || size > file_size - offset)
    return CLIKA_FAIL (error, INVALID_MODEL,
                       "the file is truncated: it has %" G_GUINT64_FORMAT " bytes, and %zu are "
                       "needed from offset %" G_GUINT64_FORMAT,
                       file_size, size, offset);
  return !data || read_exactly (fd, data, size, offset, error);
}

/* Symbolic links are followed, since a hub's cache is made of them: they are the user's doing,
 * while the location is the model's. */
static gboolean
read_location (const char *folder, const char *location, const Clika__Onnx__Tensor *tensor,
               gpointer data, gsize size, GError **error)
{
  g_autofree char *delimited = g_strconcat ("/", location, "/", NULL);

  if (g_path_is_absolute (location) || strstr (delimited, "/../"))
    return CLIKA_FAIL (error, INVALID_MODEL, "the location leaves the model's folder");

  g_autofree char *path = g_build_filename (folder, location, NULL);
  int fd = open (path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (fd < 0)
    return errno == ENOENT ? CLIKA_FAIL (error, NOT_FOUND, "no such file beside the model")
                           : CLIKA_FAIL (error, IO_ERROR, "%s", g_strerror (errno));

  gboolean done = read_range (fd, tensor, data, size, error);
  close (fd);
  return done;
}

gboolean
clika_onnx_read_external (ClikaOnnxReader *reader, const Clika__Onnx__Tensor *tensor, gpointer data,
                          gsize size, GError **error)
{
  const char *location = find_entry (tensor, "location");

  if (!location)
    return CLIKA_FAIL (error, INVALID_MODEL, "its external data has no location");
  if (!read_location (reader->folder, location, tensor, data, size, error)) {
    g_prefix_error (error, "external data \"%s\": ", location);
    return FALSE;
  }
  if (data)
    reader->signature->fingerprint =
        XXH3_64bits_withSeed (data, size, reader->signature->fingerprint);
  return TRUE;
}
