/* Text and dots, rendered once and kept. One thread at a time may use a cache. */
#pragma once

#include "elements/overlay/canvas.h"

typedef struct ClikaStencils ClikaStencils;

ClikaStencils *clika_stencils_new (void);
void clika_stencils_free (ClikaStencils *stencils);

/* Begins a frame, which ends the life of the stencils handed out so far. @font is a Pango font
 * description, and @pixels its size unless it names one. */
void clika_stencils_begin (ClikaStencils *stencils, const char *font, int pixels);

/* @text is plain UTF-8, never markup. It is set on one line, and shortened if very long. */
const ClikaStencil *clika_stencils_get_text (ClikaStencils *stencils, const char *text);
const ClikaStencil *clika_stencils_get_dot (ClikaStencils *stencils, int radius);
