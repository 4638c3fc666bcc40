#include "engine/core/cores.h"

#include <math.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

/* The @index-th word of a file as a number; 0 when there is none, as for "max". */
static double
read_number (const char *folder, const char *name, guint index)
{
  g_autofree char *path = g_build_filename ("/sys/fs/cgroup", folder, name, NULL);
  g_autofree char *text = NULL;
  if (!g_file_get_contents (path, &text, NULL, NULL))
    return 0;
  g_auto (GStrv) words = g_strsplit (text, " ", -1);
  return index < g_strv_length (words) ? g_ascii_strtod (words[index], NULL) : 0;
}

static double
limit_by_quota (double cores, double quota, double period)
{
  return quota > 0 && period > 0 ? MIN (cores, ceil (quota / period)) : cores;
}

guint
clika_count_allowed_cores (void)
{
  cpu_set_t allowed;
  double cores = sched_getaffinity (getpid (), sizeof allowed, &allowed) == 0
                     ? (guint) CPU_COUNT (&allowed)
                     : g_get_num_processors ();

  /* Version 1, as a container sees it. */
  cores = limit_by_quota (cores, read_number ("cpu", "cpu.cfs_quota_us", 0),
                          read_number ("cpu", "cpu.cfs_period_us", 0));

  /* Version 2, where every ancestor's quota applies too. */
  g_autofree char *groups = NULL;
  char *group = g_file_get_contents ("/proc/self/cgroup", &groups, NULL, NULL)
                    ? strstr (groups, "0::/")
                    : NULL;
  if (group) {
    group += strlen ("0::");
    for (char *end = group + strcspn (group, "\n"); end; end = strrchr (group, '/')) {
      *end = '\0';
      cores = limit_by_quota (cores, read_number (group, "cpu.max", 0),
                              read_number (group, "cpu.max", 1));
    }
  }
  return (guint) cores;
}
