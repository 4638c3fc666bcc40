#pragma once

#include <glib.h>

/* The cores that this process may keep busy, by its affinity and its control groups' quotas. */
guint clika_count_allowed_cores (void);

/* The bytes that the system could still give, and no more than the control group's limit. */
double clika_measure_available_memory (void);
