engine_sources += files('attribute.c', 'copy.c', 'dim.c', 'graph.c', 'layout.c')
