engine_sources += files('activations.c', 'batch-norm.c', 'enlarge-last.c',
  'fold-affine.c', 'fold-constants.c',
  'fold-pad.c', 'fuse-epilogue.c', 'gather-slice.c', 'identity.c',
  'infer-shapes.c', 'layer-norm.c', 'mark-deciders.c', 'rejoin-split.c',
  'remove-dead.c', 'rewrite.c', 'simplify.c', 'space-to-depth.c')
engine_sources += files('attention.c', 'select.c', 'tied-weights.c')
engine_sources += files('channel-affine.c', 'fuse-channels.c', 'merge-siblings.c', 'nest-concats.c')
engine_sources += files('scatter-concat.c')
engine_sources += files('screen-branches.c')
engine_sources += files('stack.c')
subdir('quantised')
engine_sources += files('fuse-formula.c', 'lower.c', 'volumes.c')
engine_sources += files('mark-lengths.c')
engine_sources += files('trim-taps.c')
