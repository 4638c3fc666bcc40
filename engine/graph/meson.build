engine_sources += files('attribute.c', 'dim.c', 'graph.c', 'layout.c')
