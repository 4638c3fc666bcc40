engine_sources += files('frame.c', 'map-bytes.c', 'warp.c')
