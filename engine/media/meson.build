engine_sources += files('frame.c', 'map-bytes.c', 'patches.c', 'warp.c')
