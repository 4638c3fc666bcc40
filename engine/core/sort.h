/* Sorting that never allocates, as qsort() and GLib's do for more than a kilobyte. */
#pragma once

#include <glib.h>

/* Equal elements end up in any order. */
void clika_sort (gpointer elements, gsize count, gsize size, GCompareFunc compare);
