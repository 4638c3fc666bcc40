#pragma once

#include <glib.h>

/* The cores that this process may keep busy, by its affinity and its control groups' quotas. */
guint clika_count_allowed_cores (void);
