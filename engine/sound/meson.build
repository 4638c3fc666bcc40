engine_sources += files('medium.c')
