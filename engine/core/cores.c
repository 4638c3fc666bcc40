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

/* The process's group of version 2 and its ancestors, whose limits all apply. */
static GPtrArray *
list_groups (void)
{
  GPtrArray *folders = g_ptr_array_new_with_free_func (g_free);
  g_autofree char *groups = NULL;
  char *group = g_file_get_contents ("/proc/self/cgroup", &groups, NULL, NULL)
                    ? strstr (groups, "0::/")
                    : NULL;

  if (group) {
    group += strlen ("0::");
    for (char *end = group + strcspn (group, "\n"); end; end = strrchr (group, '/')) {
      *end = '\0';
      g_ptr_array_add (folders, g_strdup (group));
    }
  }
  return folders;
}

guint
clika_count_allowed_cores (void)
{
  g_autoptr (GPtrArray) groups = list_groups ();
  cpu_set_t allowed;
  double cores = sched_getaffinity (getpid (), sizeof allowed, &allowed) == 0
                     ? (guint) CPU_COUNT (&allowed)
                     : g_get_num_processors ();

  /* Version 1, as a container sees it. */
  cores = limit_by_quota (cores, read_number ("cpu", "cpu.cfs_quota_us", 0),
                          read_number ("cpu", "cpu.cfs_period_us", 0));
  for (guint i = 0; i < groups->len; i++)
    cores = limit_by_quota (cores, read_number (groups->pdata[i], "cpu.max", 0),
                            read_number (groups->pdata[i], "cpu.max", 1));
  return (guint) cores;
}

static double
limit_by (double bytes, double limit)
{
  return limit > 0 ? MIN (bytes, limit) : bytes;
}

double
clika_measure_available_memory (void)
{
  g_autoptr (GPtrArray) groups = list_groups ();
  g_autofree char *report = NULL;
  const char *line = g_file_get_contents ("/proc/meminfo", &report, NULL, NULL)
                         ? strstr (report, "MemAvailable:")
                         : NULL;
  double bytes = line ? 1024 * g_ascii_strtod (line + strlen ("MemAvailable:"), NULL)
                      : (double) sysconf (_SC_PHYS_PAGES) * (double) sysconf (_SC_PAGESIZE);

  bytes = limit_by (bytes, read_number ("memory", "memory.limit_in_bytes", 0));
  for (guint i = 0; i < groups->len; i++)
    bytes = limit_by (bytes, read_number (groups->pdata[i], "memory.max", 0));
  return bytes;
}
