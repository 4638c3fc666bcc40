engine_sources += files('analyzer.c', 'job.c')
engine_sources += files('tensor-job.c')
engine_sources += files('clip.c', 'history.c', 'lane.c', 'regions.c', 'stitch.c', 'tiles.c')
