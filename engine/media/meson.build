engine_sources += files('frame.c')
