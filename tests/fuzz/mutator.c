/* Changes one field of a protobuf message, at any depth, and keeps the lengths around it right.
 * Changed bytes alone seldom get past the parser. */
#include <glib.h>
#include <stdint.h>
#include <string.h>

#include "engine/operators/operator.h"

size_t LLVMFuzzerMutate (uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator (uint8_t *data, size_t size, size_t max_size, unsigned seed);

#define MAX_DEPTH 24

enum {
  WIRE_VARINT = 0,
  WIRE_FIXED64 = 1,
  WIRE_BYTES = 2,
  WIRE_FIXED32 = 5,
};

typedef struct {
  const guint8 *start, *content, *end;
  guint64 tag;
} Field;

static guint64
pick (GRand *random, guint64 count)
{
  return g_rand_int (random) % count;
}

static guint64
pick_number (GRand *random)
{
  guint64 magnitude =
      pick (random, 3) ? pick (random, 9) : ((guint64) 1 << pick (random, 64)) - pick (random, 2);

  return pick (random, 4) ? magnitude : -magnitude;
}

static const char *
pick_operator (GRand *random)
{
  const char *name = "";
  guint n_seen = 0;

  for (const ClikaOperatorFamily *family = clika_operator_families; family->heading; family++)
    for (const ClikaOperator *op = family->operators; op->name; op++)
      if (pick (random, ++n_seen) == 0)
        name = op->name;
  return name;
}

static gboolean
read_varint (const guint8 **at, const guint8 *end, guint64 *value)
{
  *value = 0;
  for (guint shift = 0; shift < 64 && *at < end; shift += 7) {
    *value |= (guint64) (**at & 0x7f) << shift;
    if (*(*at)++ < 0x80)
      return TRUE;
  }
  return FALSE;
}

static void
write_varint (GByteArray *out, guint64 value)
{
  for (; value >= 0x80; value >>= 7)
    g_byte_array_append (out, &(guint8){value | 0x80}, 1);
  g_byte_array_append (out, &(guint8){value}, 1);
}

/* NULL unless the bytes are a message with some fields. */
static GArray *
list_fields (const guint8 *at, const guint8 *end)
{
  g_autoptr (GArray) fields = g_array_new (FALSE, FALSE, sizeof (Field));

  while (at < end) {
    Field field = {.start = at};
    guint64 number, size = 0;

    if (!read_varint (&at, end, &field.tag) || field.tag < 8)
      return NULL;

    guint wire = field.tag & 7;
    if (wire == WIRE_FIXED32 || wire == WIRE_FIXED64)
      size = wire == WIRE_FIXED32 ? 4 : 8;
    else if (wire > WIRE_BYTES || !read_varint (&at, end, wire == WIRE_BYTES ? &size : &number))
      return NULL;
    if (size > (guint64) (end - at))
      return NULL;
    field.content = at;
    field.end = at += size;
    g_array_append_val (fields, field);
  }
  return fields->len > 0 ? g_steal_pointer (&fields) : NULL;
}

/* Writes other content for a field that is not a message: a name, or a tensor's elements. */
static void
change_leaf (GRand *random, const Field *field, const Field *sibling, GByteArray *out)
{
  gsize size = field->end - field->content;
  guint64 number = pick_number (random);
  float real = (float) (gint64) number / (float) pick (random, 3);

  if (pick (random, 4) == 0 && (field->tag & 7) == WIRE_BYTES) {
    const char *name = pick_operator (random);

    if (size > 0 && g_ascii_isupper (*field->content))
      g_byte_array_append (out, (const guint8 *) name, strlen (name));
    else if (pick (random, 3))
      g_byte_array_append (out, sibling->content, sibling->end - sibling->content);
    return;
  }
  g_byte_array_append (out, field->content, size);
  if (size >= 8 && size % 8 == 0 && pick (random, 4))
    memcpy (out->data + pick (random, size / 8) * 8, &number, 8);
  else if (size >= 4 && size % 4 == 0)
    memcpy (out->data + pick (random, size / 4) * 4, &real, 4);
  else if (size > 0)
    LLVMFuzzerMutate (out->data, size, size);
}

static void change_message (GRand *random, const GArray *fields, guint depth, GByteArray *out);

static void
change_field (GRand *random, const Field *field, const Field *sibling, guint depth, GByteArray *out)
{
  gboolean has_length = (field->tag & 7) == WIRE_BYTES;
  g_autoptr (GArray) inner =
      has_length && depth < MAX_DEPTH ? list_fields (field->content, field->end) : NULL;
  g_autoptr (GByteArray) content = g_byte_array_new ();

  if ((field->tag & 7) == WIRE_VARINT)
    write_varint (content, pick_number (random));
  else if (inner)
    change_message (random, inner, depth + 1, content);
  else
    change_leaf (random, field, sibling, content);
  write_varint (out, field->tag);
  if (has_length)
    write_varint (out, content->len);
  g_byte_array_append (out, content->data, content->len);
}

static void
change_message (GRand *random, const GArray *fields, guint depth, GByteArray *out)
{
  const Field *all = (const Field *) fields->data, *end = all + fields->len;
  const Field *field = all + pick (random, fields->len), *other = all + pick (random, fields->len);

  /* Of a model's own fields, the graph is the longest. */
  for (const Field *next = all; depth == 0 && next < end; next++)
    if (next->end - next->start > field->end - field->start && pick (random, 8))
      field = next;

  guint64 action = depth == 0 ? G_MAXUINT : pick (random, 16);
  g_byte_array_append (out, all->start, field->start - all->start);
  /* The field is dropped, doubled or changed. */
  if (action == 1)
    g_byte_array_append (out, field->start, field->end - field->start);
  if (action > 0)
    change_field (random, field, other, depth, out);
  g_byte_array_append (out, field->end, end[-1].end - field->end);
}

size_t
LLVMFuzzerCustomMutator (uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  g_autoptr (GArray) fields = list_fields (data, data + size);
  g_autoptr (GByteArray) changed = g_byte_array_new ();

  if (fields && pick (random, 8))
    change_message (random, fields, 0, changed);
  if (changed->len == 0 || changed->len > max_size)
    return LLVMFuzzerMutate (data, size, max_size);
  memcpy (data, changed->data, changed->len);
  return changed->len;
}
