#include "elements/overlay/stencils.h"

#include <pango/pangocairo.h>
#include <string.h>

enum {
  MAX_TEXTS = 2048,
  MAX_FONT_PIXELS = 400,
  MAX_TEXT_CHARACTERS = 200,
  MAX_TEXT_WIDTH_IN_EMS = 24,
};

struct ClikaStencils {
  PangoLayout *layout;
  char *font;
  int pixels;
  GHashTable *texts; /* from the text to its stencil */
  GHashTable *dots;  /* from the radius to its stencil */
};

ClikaStencils *
clika_stencils_new (void)
{
  ClikaStencils *stencils = g_new0 (ClikaStencils, 1);
  /* The default font map belongs to one thread, and streaming threads come and go. */
  g_autoptr (PangoFontMap) fonts = pango_cairo_font_map_new ();
  PangoContext *context = pango_font_map_create_context (fonts);
  cairo_font_options_t *options = cairo_font_options_create ();

  cairo_font_options_set_antialias (options, CAIRO_ANTIALIAS_GRAY);
  pango_cairo_context_set_font_options (context, options);
  cairo_font_options_destroy (options);

  stencils->layout = pango_layout_new (context);
  g_object_unref (context);
  pango_layout_set_single_paragraph_mode (stencils->layout, TRUE);
  pango_layout_set_ellipsize (stencils->layout, PANGO_ELLIPSIZE_END);
  stencils->texts = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  stencils->dots = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  return stencils;
}

void
clika_stencils_free (ClikaStencils *stencils)
{
  g_hash_table_unref (stencils->texts);
  g_hash_table_unref (stencils->dots);
  g_object_unref (stencils->layout);
  g_free (stencils->font);
  g_free (stencils);
}

static void
set_font (ClikaStencils *stencils, const char *font, int pixels)
{
  PangoFontDescription *description = pango_font_description_from_string (font);
  int named_size = pango_font_description_get_size (description) / PANGO_SCALE;
  int size = MIN (named_size > 0 ? named_size : pixels, MAX_FONT_PIXELS) * PANGO_SCALE;

  pango_font_description_set_absolute_size (description, size);
  pango_layout_set_font_description (stencils->layout, description);
  pango_layout_set_width (stencils->layout, size * MAX_TEXT_WIDTH_IN_EMS);
  pango_font_description_free (description);

  g_free (stencils->font);
  stencils->font = g_strdup (font);
  stencils->pixels = pixels;
}

void
clika_stencils_begin (ClikaStencils *stencils, const char *font, int pixels)
{
  gboolean font_changed = pixels != stencils->pixels || g_strcmp0 (font, stencils->font) != 0;

  if (font_changed)
    set_font (stencils, font, pixels);
  if (font_changed || g_hash_table_size (stencils->texts) > MAX_TEXTS) {
    g_hash_table_remove_all (stencils->texts);
    g_hash_table_remove_all (stencils->dots);
  }
}

/* Makes an empty stencil, and a cairo context that draws on it. */
static cairo_t *
begin_stencil (int width, int height, ClikaStencil **stencil)
{
  int stride = cairo_format_stride_for_width (CAIRO_FORMAT_A8, width);

  *stencil = g_malloc0 (clika_stencil_get_size (stride, height));
  **stencil = (ClikaStencil){width, height, stride};

  cairo_surface_t *surface = cairo_image_surface_create_for_data (
      (*stencil)->coverage, CAIRO_FORMAT_A8, width, height, stride);
  cairo_t *cairo = cairo_create (surface);
  cairo_surface_destroy (surface);
  return cairo;
}

const ClikaStencil *
clika_stencils_get_text (ClikaStencils *stencils, const char *text)
{
  ClikaStencil *stencil = g_hash_table_lookup (stencils->texts, text);
  if (stencil)
    return stencil;

  g_autofree char *beginning =
      g_utf8_substring (text, 0, MIN (g_utf8_strlen (text, -1), MAX_TEXT_CHARACTERS));
  PangoRectangle extents;
  pango_layout_set_text (stencils->layout, beginning, -1);
  pango_layout_get_pixel_extents (stencils->layout, NULL, &extents);

  cairo_t *cairo = begin_stencil (MAX (extents.width, 1), MAX (extents.height, 1), &stencil);
  cairo_move_to (cairo, -extents.x, -extents.y);
  pango_cairo_show_layout (cairo, stencils->layout);
  cairo_destroy (cairo);
  g_hash_table_insert (stencils->texts, g_strdup (text), stencil);
  return stencil;
}

const ClikaStencil *
clika_stencils_get_dot (ClikaStencils *stencils, int radius)
{
  ClikaStencil *stencil = g_hash_table_lookup (stencils->dots, GINT_TO_POINTER (radius));
  if (stencil)
    return stencil;

  cairo_t *cairo = begin_stencil (2 * radius, 2 * radius, &stencil);
  cairo_arc (cairo, radius, radius, radius, 0, 2 * G_PI);
  cairo_fill (cairo);
  cairo_destroy (cairo);
  g_hash_table_insert (stencils->dots, GINT_TO_POINTER (radius), stencil);
  return stencil;
}
