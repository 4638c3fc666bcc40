#pragma once

#include <stddef.h>

/* The bytes of the largest cache that a core has to itself. */
ptrdiff_t clika_cpu_get_cache_size (void);
