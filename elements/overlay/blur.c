#include "elements/overlay/blur.h"

#include <math.h>

#include "elements/common/foreground.h"
#include "elements/overlay/smear.h"

/* Boxes are widened by this share on each side: for hair and ears, and for a prediction's error. */
#define MARGIN 0.15f
#define MARGIN_OF_PREDICTED 0.3f

/* How many cells of one colour span what is blurred. Too few are left to recognise it by. */
enum {
  CELLS_IN_OBJECT = 7,
  CELLS_IN_FRAME = 16,
  CELLS_IN_BACKGROUND = 48,
};

struct ClikaBlur {
  ClikaLabelFilter *labels; /* or NULL */
  gboolean background;
  gboolean expects_outlines; /* until a frame that no model skipped has none */
  ClikaSheet hidden, further;
};

ClikaBlur *
clika_blur_new (const char *text)
{
  g_auto (GStrv) words = g_strsplit_set (text ? text : "", ",;", -1);
  ClikaBlur blur = {.expects_outlines = TRUE};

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
  clika_sheet_clear (&blur->further);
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
  return !results ||
         clika_results_get_flags (results) &
             (CLIKA_RESULTS_NON_FINITE | CLIKA_RESULTS_INCOMPLETE) ||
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

static ClikaCoverage
to_coverage (ClikaStencil *stencil)
{
  return (ClikaCoverage){stencil->coverage, stencil->width, stencil->height, stencil->stride};
}

static void
add_foreground (ClikaBlur *blur, const ClikaResults *results, const ClikaMap *map,
                ClikaStencil *front)
{
  ClikaStencil *more = clika_sheet_resize (&blur->further, front->width, front->height);

  if (!more)
    return;
  clika_foreground_sample (results, map, to_coverage (more));
  for (gsize i = 0, count = (gsize) more->stride * more->height; i < count; i++)
    front->coverage[i] = MAX (front->coverage[i], more->coverage[i]);
}

static gboolean
shows_foreground (const ClikaMap *map)
{
  return map->kind == CLIKA_MAP_MATTE || map->kind == CLIKA_MAP_CLASSES;
}

/* Boxes must not stand in for the maps or masks of a model that skipped the frame. */
static gboolean
misses_outlines (ClikaBlur *blur, const ClikaResults *results)
{
  gboolean has_outlines = FALSE;

  for (guint i = 0; i < clika_results_get_n_maps (results); i++)
    has_outlines |= shows_foreground (clika_results_get_map (results, i));
  for (guint i = 0; i < clika_results_get_n_objects (results); i++)
    has_outlines |= clika_results_get_object (results, i)->mask != NULL;
  if (has_outlines || !(clika_results_get_flags (results) & CLIKA_RESULTS_SKIPPED))
    blur->expects_outlines = has_outlines;
  return blur->expects_outlines && !has_outlines;
}

/* The foreground is what the maps say; without one, the objects. */
static const ClikaStencil *
find_background (ClikaBlur *blur, const ClikaResults *results, GstVideoRectangle whole)
{
  ClikaStencil *stencil = clika_sheet_resize (&blur->hidden, whole.w, whole.h);
  guint n_maps = 0;

  if (!stencil)
    return NULL;
  for (guint i = 0; i < clika_results_get_n_maps (results); i++) {
    const ClikaMap *map = clika_results_get_map (results, i);

    if (!shows_foreground (map))
      continue;
    if (n_maps++ == 0)
      clika_foreground_sample (results, map, to_coverage (stencil));
    else
      add_foreground (blur, results, map, stencil);
  }
  if (n_maps == 0)
    clika_foreground_sample (results, NULL, to_coverage (stencil));
  for (gsize i = 0, count = (gsize) stencil->stride * stencil->height; i < count; i++)
    stencil->coverage[i] = 255 - stencil->coverage[i];
  return stencil;
}

static void
blur_classes (ClikaBlur *blur, const ClikaPicture *picture, const ClikaResults *results,
              const ClikaMap *map, GstVideoRectangle whole)
{
  guint8 coverage[256] = {0};
  gboolean any = FALSE;

  for (guint i = 0; i < map->n_classes; i++) {
    const ClikaClass *category = clika_results_get_class (results, map->first_class + i);

    if ((guint) category->index < 256 && clika_label_filter_passes (blur->labels, category)) {
      coverage[category->index] = 255;
      any = TRUE;
    }
  }
  if (!any)
    return;

  ClikaStencil *hidden = clika_sheet_resize (&blur->hidden, whole.w, whole.h);
  if (hidden)
    clika_classes_sample (map, coverage, to_coverage (hidden));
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
    /* A tracker's filtered box lags behind a sudden move. */
    const GstVideoRectangle area =
        clika_box_to_area (object->seen.width > 0 ? &object->seen : &object->box,
                           object->predicted ? MARGIN_OF_PREDICTED : MARGIN, whole.w, whole.h);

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
                 misses_outlines (blur, results) ? NULL : find_background (blur, results, whole));
}
