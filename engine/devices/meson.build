engine_sources += files('context.c', 'device.c', 'kernel.c', 'operands.c', 'stacks.c')
subdir('cpu')
subdir('cuda')
engine_sources += files('memory.c')
