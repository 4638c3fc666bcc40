/* The count of one device's memory. It takes no lock, so it survives a fork(). */
#pragma once

#include <clika/device.h>

typedef struct {
  _Atomic guint64 requested, rounding; /* together, what is active */
  _Atomic guint64 cached, peak_active, peak_reserved;
  _Atomic guint64 allocations, frees, out_of_memory_events;
  _Atomic guint64 wrapped_bytes, wrapped_allocations;
} ClikaLedger;

extern ClikaLedger clika_system_ledger;

/* For a block of @size bytes, of which @requested were asked for. */
void clika_ledger_add (ClikaLedger *ledger, gsize requested, gsize size);
void clika_ledger_remove (ClikaLedger *ledger, gsize requested, gsize size);

/* Leaves the figures that only the device knows. */
void clika_ledger_read (const ClikaLedger *ledger, ClikaMemoryStats *stats);
void clika_ledger_reset_peaks (ClikaLedger *ledger);
