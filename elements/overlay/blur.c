#include "elements/overlay/blur.h"

#include <math.h>
#include <string.h>

#include "elements/overlay/smear.h"

/* Boxes are widened by this share on each side: for hair and ears, and for a prediction's error. */
#define MARGIN 0.15f
#define MARGIN_OF_PREDICTED 0.3f

#define BAND_ROWS 128

/* How many cells of one colour span what is blurred. Too few are left to recognise it by. */
enum {
  CELLS_IN_OBJECT = 7,
  CELLS_IN_FRAME = 16,
  CELLS_IN_BACKGROUND = 48,
};

struct ClikaBlur {
  ClikaLabelFilter *labels; /* or NULL */
  gboolean background;
  ClikaSheet hidden, part;
};

ClikaBlur *
clika_blur_new (const char *text)
{
  g_auto (GStrv) words = g_strsplit_set (text ? text : "", ",;", -1);
  ClikaBlur blur = {0};

  for (char **word = words; *word; word++) {
    if (g_ascii_strcasecmp (g_strstrip (*word), "background") == 0) {
      blur.background = TRUE;
      **word = '\0';
    }
  }
  g_autofree char *labels = g_strjoinv (",", words);
  blur.labels = clika_label_filter_new (labels);
  return blur.labels || blur.background ? g_memdup2 (&blur, sizeof blur) : NULL;
}

void
clika_blur_free (ClikaBlur *blur)
{
  g_clear_pointer (&blur->labels, clika_label_filter_free);
  clika_sheet_clear (&blur->hidden);
  clika_sheet_clear (&blur->part);
  g_free (blur);
}

const char *
clika_blur_find_uncovered (ClikaBlur *blur, const ClikaResults *results)
{
  return blur->labels ? clika_label_filter_find_uncovered (blur->labels, results) : NULL;
}

static gboolean
is_in_doubt (ClikaBlur *blur, const ClikaResults *results)
{
  return !results || clika_results_get_flags (results) & CLIKA_RESULTS_NON_FINITE ||
         clika_blur_find_uncovered (blur, results);
}

gboolean
clika_blur_is_needed (ClikaBlur *blur, const ClikaResults *results)
{
  return blur->background || is_in_doubt (blur, results) ||
         clika_results_get_n_objects (results) + clika_results_get_n_maps (results) > 0;
}

static int
get_cell (GstVideoRectangle area, int n_cells)
{
  return MAX ((int) sqrtf ((float) area.w * (float) area.h) / n_cells, 4);
}

/* Takes the object's mask, or else its box, out of @hidden. */
static void
reveal_object (ClikaBlur *blur, const ClikaObject *object, ClikaStencil *hidden)
{
  const GstVideoRectangle area = clika_box_to_area (&object->box, 0, hidden->width, hidden->height);
  const ClikaStencil *mask =
      object->mask ? clika_sheet_sample (&blur->part, object->mask, area) : NULL;

  for (int y = 0; y < area.h; y++) {
    guint8 *restrict row = &hidden->coverage[(gsize) (area.y + y) * hidden->stride + area.x];

    if (!object->mask) {
      memset (row, 0, area.w);
    } else if (mask) {
      const guint8 *values = clika_stencil_get_row (mask, y);

      for (int x = 0; x < area.w; x++)
        row[x] &= values[x] < 128 ? 255 : 0;
    }
  }
}

/* A band at a time, so that the map at the frame's size stays in the cache. */
static void
reveal_map (ClikaBlur *blur, const ClikaMap *map, ClikaStencil *hidden)
{
  const guint8 any_class = map->kind == CLIKA_MAP_MATTE ? 0 : 255;

  for (int top = 0; top < hidden->height; top += BAND_ROWS) {
    const GstVideoRectangle band = {0, top, hidden->width, MIN (BAND_ROWS, hidden->height - top)};
    const ClikaStencil *values = clika_sheet_sample (&blur->part, map, band);
    guint8 *restrict coverage = &hidden->coverage[(gsize) top * hidden->stride];

    for (gsize i = 0; values && i < (gsize) band.w * band.h; i++) {
      const guint8 value = values->coverage[i], behind = ~(value | (value ? any_class : 0));

      coverage[i] = MIN (coverage[i], behind);
    }
  }
}

/* The foreground is what the maps say; without one, the objects. */
static const ClikaStencil *
find_background (ClikaBlur *blur, const ClikaResults *results, GstVideoRectangle whole)
{
  ClikaStencil *hidden = clika_sheet_resize (&blur->hidden, whole.w, whole.h);
  gboolean has_map = FALSE;

  if (!hidden)
    return NULL;
  memset (hidden->coverage, 255, (gsize) hidden->stride * hidden->height);
  for (guint i = 0; i < clika_results_get_n_maps (results); i++) {
    const ClikaMap *map = clika_results_get_map (results, i);

    if (clika_map_is_segmentation (map)) {
      reveal_map (blur, map, hidden);
      has_map = TRUE;
    }
  }
  for (guint i = 0; !has_map && i < clika_results_get_n_objects (results); i++)
    reveal_object (blur, clika_results_get_object (results, i), hidden);
  return hidden;
}

static void
blur_classes (ClikaBlur *blur, const ClikaPicture *picture, const ClikaResults *results,
              const ClikaMap *map, GstVideoRectangle whole)
{
  guint8 coverage[256] = {0};
  gboolean any = FALSE;

  for (guint i = 0; i < clika_results_get_n_classes (results); i++) {
    const ClikaClass *category = clika_results_get_class (results, i);

    if ((guint) category->index < 256 && clika_label_filter_passes (blur->labels, category)) {
      coverage[category->index] = 255;
      any = TRUE;
    }
  }
  if (!any)
    return;

  ClikaStencil *hidden = clika_sheet_sample (&blur->hidden, map, whole);
  if (hidden)
    clika_stencil_look_up (hidden, coverage);
  clika_smear (picture, whole, get_cell (whole, CELLS_IN_FRAME), hidden);
}

static void
blur_labels (ClikaBlur *blur, const ClikaPicture *picture, const ClikaResults *results,
             GstVideoRectangle whole)
{
  for (guint i = 0; i < clika_results_get_n_maps (results); i++)
    if (clika_results_get_map (results, i)->kind == CLIKA_MAP_CLASSES)
      blur_classes (blur, picture, results, clika_results_get_map (results, i), whole);

  for (guint i = 0; i < clika_results_get_n_objects (results); i++) {
    const ClikaObject *object = clika_results_get_object (results, i);
    const GstVideoRectangle area = clika_box_to_area (
        &object->box, object->predicted ? MARGIN_OF_PREDICTED : MARGIN, whole.w, whole.h);

    if (clika_label_filter_passes (blur->labels, &object->category))
      clika_smear (picture, area, get_cell (area, CELLS_IN_OBJECT), NULL);
  }
}

void
clika_blur_apply (ClikaBlur *blur, const ClikaPicture *picture, const ClikaResults *results)
{
  const GstVideoRectangle whole = {0, 0, picture->view.w, picture->view.h};

  if (is_in_doubt (blur, results)) {
    clika_smear (picture, whole, get_cell (whole, CELLS_IN_FRAME), NULL);
    return;
  }
  if (blur->labels)
    blur_labels (blur, picture, results, whole);
  if (blur->background)
    clika_smear (picture, whole, get_cell (whole, CELLS_IN_BACKGROUND),
                 find_background (blur, results, whole));
}
