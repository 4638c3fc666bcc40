/* Hides what must not be seen. When in doubt, it hides everything. */
#pragma once

#include "elements/overlay/canvas.h"

#include <clika/label-filter.h>

typedef struct ClikaBlur ClikaBlur;

/* @text lists labels, and perhaps "background". NULL if it lists nothing. */
ClikaBlur *clika_blur_new (const char *text);
void clika_blur_free (ClikaBlur *blur);

/* The first of its labels that @results say nothing of, or NULL. */
const char *clika_blur_find_uncovered (ClikaBlur *blur, const ClikaResults *results);
/* Whether it would change the frame. @results may be NULL. */
gboolean clika_blur_is_needed (ClikaBlur *blur, const ClikaResults *results);
void clika_blur_apply (ClikaBlur *blur, const ClikaPicture *picture, const ClikaResults *results);
