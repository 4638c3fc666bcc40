/* Copies a model's file without the elements of its larger tensors, which are most of it. Each is
 * replaced with its position, so that it can be read when it is needed. */
#include <stdio.h>
#include <string.h>

#include "engine/onnx/parts.h"

/* Shorter fields are copied as they are. */
#define MIN_LEFT_BYTES 1024
/* Graph, node and attribute for each level of nesting that the reader takes, and some more. */
#define MAX_DEPTH (3 * CLIKA_ONNX_MAX_DEPTH + 16)
#define MAX_VARINT_BYTES 10

enum {
  WIRE_VARINT = 0,
  WIRE_FIXED64 = 1,
  WIRE_BYTES = 2,
  WIRE_FIXED32 = 5,
};

enum {
  FIELD_LEFT_OFFSET = 1000,
  FIELD_LEFT_SIZE = 1001,
};

typedef enum {
  OTHER,
  MODEL,
  FUNCTION,
  GRAPH,
  NODE,
  ATTRIBUTE,
  TENSOR,
  ELEMENTS,
} Content;

typedef struct {
  FILE *file;
  guint64 position;
  guint8 *out; /* never further into the outline than @position is into the file */
} Outliner;

static Content
get_content (Content message, guint64 field)
{
  static const struct {
    Content message;
    guint field;
    Content content;
  } fields[] = {
      {MODEL, 7, GRAPH},      {MODEL, 25, FUNCTION}, {FUNCTION, 7, NODE},
      {GRAPH, 1, NODE},       {GRAPH, 5, TENSOR},    {NODE, 5, ATTRIBUTE},
      {ATTRIBUTE, 5, TENSOR}, {ATTRIBUTE, 6, GRAPH}, {TENSOR, 4, ELEMENTS}, /* packed floats */
      {TENSOR, 9, ELEMENTS},
  };

  for (guint i = 0; i < G_N_ELEMENTS (fields); i++)
    if (fields[i].message == message && fields[i].field == field)
      return fields[i].content;
  return OTHER;
}

static gboolean
copy_varint (Outliner *outliner, guint64 end, guint64 *value)
{
  *value = 0;
  for (guint i = 0; i < MAX_VARINT_BYTES && outliner->position < end; i++) {
    int byte = getc_unlocked (outliner->file);

    if (byte == EOF)
      break;
    outliner->position++;
    *outliner->out++ = byte;
    *value |= (guint64) (byte & 0x7f) << 7 * i;
    if (byte < 0x80)
      return TRUE;
  }
  return FALSE;
}

static gboolean
copy_bytes (Outliner *outliner, guint64 end, guint64 size)
{
  if (size > end - outliner->position || fread (outliner->out, 1, size, outliner->file) != size)
    return FALSE;
  outliner->position += size;
  outliner->out += size;
  return TRUE;
}

/* In exactly @size bytes, which protobuf allows to be more than it needs. */
static void
write_varint (guint8 *to, gsize size, guint64 value)
{
  for (gsize i = 0; i < size; i++, value >>= 7)
    to[i] = (value & 0x7f) | (i + 1 < size ? 0x80 : 0);
}

static void
add_fixed64 (Outliner *outliner, guint field, guint64 value)
{
  const gsize tag_size = 2;

  write_varint (outliner->out, tag_size, field << 3 | WIRE_FIXED64);
  memcpy (outliner->out + tag_size, &value, sizeof value);
  outliner->out += tag_size + sizeof value;
}

static gboolean outline_message (Outliner *outliner, Content message, guint64 end, guint depth);

/* The field's tag, which starts at @tag, has been copied. */
static gboolean
outline_delimited (Outliner *outliner, guint8 *tag, Content content, guint64 end, guint depth)
{
  guint8 *length = outliner->out;
  guint64 size;

  if (!copy_varint (outliner, end, &size) || size > end - outliner->position)
    return FALSE;
  if (content == OTHER || size < MIN_LEFT_BYTES || depth == MAX_DEPTH)
    return copy_bytes (outliner, end, size);
  if (content == ELEMENTS) {
    outliner->out = tag;
    add_fixed64 (outliner, FIELD_LEFT_OFFSET, outliner->position);
    add_fixed64 (outliner, FIELD_LEFT_SIZE, size);
    outliner->position += size;
    return fseeko (outliner->file, (off_t) outliner->position, SEEK_SET) == 0;
  }

  guint8 *start = outliner->out;
  if (!outline_message (outliner, content, outliner->position + size, depth + 1))
    return FALSE;
  write_varint (length, start - length, outliner->out - start);
  return TRUE;
}

static gboolean
outline_message (Outliner *outliner, Content message, guint64 end, guint depth)
{
  gboolean intact = TRUE;

  while (intact && outliner->position < end) {
    guint8 *start = outliner->out;
    guint64 tag, ignored;

    if (!copy_varint (outliner, end, &tag))
      return FALSE;

    guint wire = tag & 7;
    if (wire == WIRE_BYTES)
      intact = outline_delimited (outliner, start, get_content (message, tag >> 3), end, depth);
    else if (wire == WIRE_FIXED64 || wire == WIRE_FIXED32)
      intact = copy_bytes (outliner, end, wire == WIRE_FIXED64 ? 8 : 4);
    else
      intact = wire == WIRE_VARINT && copy_varint (outliner, end, &ignored);
  }
  return intact;
}

gsize
clika_onnx_outline (FILE *file, gsize size, guint8 *outline)
{
  Outliner outliner = {file, 0, outline};

  return outline_message (&outliner, MODEL, size, 0) ? outliner.out - outline : 0;
}
