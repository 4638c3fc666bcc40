engine_sources += files('candidates.c', 'classes.c', 'decoder.c', 'grid.c', 'list.c',
  'pair.c', 'yolo.c', 'yunet.c')
