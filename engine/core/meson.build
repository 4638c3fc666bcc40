engine_sources += files('cores.c', 'crew.c', 'element.c', 'memory.c', 'npy.c', 'pool.c', 'status.c',
  'tensor.c', 'view.c')
engine_sources += files('deferred.c', 'recycler.c', 'sequence.c')
engine_sources += files('sort.c', 'text.c')
engine_sources += files('backlog.c')
engine_sources += files('allocator.c', 'ledger.c', 'promise.c')
