engine_sources += files('builder.c', 'geometry.c', 'labels.c', 'results.c', 'storage.c')
