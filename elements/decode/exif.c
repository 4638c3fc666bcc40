#include "elements/decode/exif.h"

#include <string.h>

enum {
  MARKER_BASELINE_FRAME = 0xc0,
  MARKER_PROGRESSIVE_FRAME = 0xc2,
  MARKER_APP1 = 0xe1,
  MARKER_APP2 = 0xe2,
  MARKER_START_OF_SCAN = 0xda,
  MARKER_FILL = 0xff,
  N_COMPONENTS_OFFSET = 9,
  TAG_ORIENTATION = 0x0112,
  TIFF_HEADER_SIZE = 8,
  TIFF_ENTRY_SIZE = 12,
};

static const guint8 start_of_image[] = {0xff, 0xd8, 0xff};
static const char exif_signature[] = "Exif\0";
static const char multi_picture_signature[] = "MPF";

static guint
read_16 (const guint8 *data, gboolean big_endian)
{
  return big_endian ? data[0] << 8 | data[1] : data[1] << 8 | data[0];
}

/* Reads the first directory only, and follows none of the file's pointers to others. */
static GstVideoOrientationMethod
read_orientation (const guint8 *tiff, gsize size)
{
  static const GstVideoOrientationMethod methods[] = {
      [2] = GST_VIDEO_ORIENTATION_HORIZ, [3] = GST_VIDEO_ORIENTATION_180,
      [4] = GST_VIDEO_ORIENTATION_VERT,  [5] = GST_VIDEO_ORIENTATION_UL_LR,
      [6] = GST_VIDEO_ORIENTATION_90R,   [7] = GST_VIDEO_ORIENTATION_UR_LL,
      [8] = GST_VIDEO_ORIENTATION_90L,
  };
  gboolean big_endian = tiff[0] == 'M';
  gsize at = (gsize) read_16 (tiff + (big_endian ? 4 : 6), big_endian) << 16 |
             read_16 (tiff + (big_endian ? 6 : 4), big_endian);

  if (at > size - 2)
    return GST_VIDEO_ORIENTATION_IDENTITY;
  guint n_entries = read_16 (tiff + at, big_endian);
  for (at += 2; n_entries > 0 && at + TIFF_ENTRY_SIZE <= size; n_entries--, at += TIFF_ENTRY_SIZE) {
    guint value = read_16 (tiff + at + 8, big_endian);

    if (read_16 (tiff + at, big_endian) == TAG_ORIENTATION && value < G_N_ELEMENTS (methods))
      return methods[value];
  }
  return GST_VIDEO_ORIENTATION_IDENTITY;
}

/* Returns whether the header is finished. Otherwise *@used is the size of its whole segments. */
static gboolean
read_segments (const guint8 *data, gsize size, gsize *used, ClikaExifScanner *scanner)
{
  for (*used = 0; *used + 4 <= size;) {
    const guint8 *segment = data + *used;
    gsize length = segment[1] == MARKER_FILL ? 1 : 2 + (gsize) read_16 (segment + 2, TRUE);
    gsize tiff_start = 4 + sizeof exif_signature;

    if (segment[0] != 0xff || segment[1] == MARKER_START_OF_SCAN)
      return TRUE;
    if (*used + length > size)
      break;
    if (segment[1] == MARKER_APP1 && length >= tiff_start + TIFF_HEADER_SIZE &&
        memcmp (segment + 4, exif_signature, sizeof exif_signature) == 0)
      scanner->method = read_orientation (segment + tiff_start, length - tiff_start);
    if (segment[1] == MARKER_APP2 && length >= 4 + sizeof multi_picture_signature &&
        memcmp (segment + 4, multi_picture_signature, sizeof multi_picture_signature) == 0)
      scanner->has_attachments = TRUE;
    if (segment[1] >= MARKER_BASELINE_FRAME && segment[1] <= MARKER_PROGRESSIVE_FRAME &&
        length > N_COMPONENTS_OFFSET)
      scanner->is_cmyk = segment[N_COMPONENTS_OFFSET] == 4;
    *used += length;
  }
  return FALSE;
}

gboolean
clika_exif_scanner_feed (ClikaExifScanner *scanner, const guint8 *data, gsize size)
{
  /* Within a header, the same bytes are the start of a thumbnail. */
  gboolean begins = !scanner->header && size >= sizeof start_of_image &&
                    memcmp (data, start_of_image, sizeof start_of_image) == 0;
  gsize used;

  if (begins) {
    clika_exif_scanner_reset (scanner);
    if (!read_segments (data + 2, size - 2, &used, scanner))
      scanner->header = g_byte_array_append (g_byte_array_new (), data + 2 + used, size - 2 - used);
  } else if (scanner->header) {
    GByteArray *header = g_byte_array_append (scanner->header, data, size);

    if (read_segments (header->data, header->len, &used, scanner))
      g_clear_pointer (&scanner->header, g_byte_array_unref);
    else
      g_byte_array_remove_range (header, 0, used);
  }
  return begins;
}

void
clika_exif_scanner_reset (ClikaExifScanner *scanner)
{
  g_clear_pointer (&scanner->header, g_byte_array_unref);
  *scanner = (ClikaExifScanner){0};
}
