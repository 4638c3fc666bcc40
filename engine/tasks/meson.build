engine_sources += files('candidates.c', 'classes.c', 'decoder.c', 'grid.c', 'labels.c', 'list.c',
  'pair.c', 'results.c', 'yolo.c', 'yunet.c')
