engine_sources += files('model.c', 'profile.c', 'request.c')
