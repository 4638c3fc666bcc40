engine_sources += files('analyzer.c', 'job.c')
