#include "engine/core/ledger.h"

#include <stdatomic.h>

ClikaLedger clika_system_ledger;

static void
raise_peak (_Atomic guint64 *peak, guint64 level)
{
  for (guint64 old = *peak; old < level && !atomic_compare_exchange_weak (peak, &old, level);)
    continue;
}

void
clika_ledger_add (ClikaLedger *ledger, gsize requested, gsize size)
{
  if (size > requested)
    ledger->rounding += size - requested;
  ledger->requested += requested;
  ledger->allocations++;

  guint64 active = ledger->requested + ledger->rounding;
  raise_peak (&ledger->peak_active, active);
  raise_peak (&ledger->peak_reserved, active + ledger->cached);
}

void
clika_ledger_remove (ClikaLedger *ledger, gsize requested, gsize size)
{
  if (size > requested)
    ledger->rounding -= size - requested;
  ledger->requested -= requested;
  ledger->frees++;
}

void
clika_ledger_read (const ClikaLedger *ledger, ClikaMemoryStats *stats)
{
  *stats = (ClikaMemoryStats){
      .requested = ledger->requested,
      .cached = ledger->cached,
      .peak_active = ledger->peak_active,
      .peak_reserved = ledger->peak_reserved,
      .allocations = ledger->allocations,
      .frees = ledger->frees,
      .out_of_memory_events = ledger->out_of_memory_events,
      .wrapped_bytes = ledger->wrapped_bytes,
      .wrapped_allocations = ledger->wrapped_allocations,
  };
  stats->active = stats->requested + ledger->rounding;
  stats->reserved = stats->active + stats->cached;
}

void
clika_ledger_reset_peaks (ClikaLedger *ledger)
{
  ledger->peak_active = ledger->requested + ledger->rounding;
  ledger->peak_reserved = ledger->peak_active + ledger->cached;
}
