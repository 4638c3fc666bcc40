engine_sources += files('frame.c', 'warp.c')
