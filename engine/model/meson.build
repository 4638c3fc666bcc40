engine_sources += files('model.c', 'outliers.c', 'profile.c', 'request.c')
