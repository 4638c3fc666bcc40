engine_sources += files('context.c', 'device.c', 'kernel.c', 'memory.c', 'operands.c', 'stacks.c')
subdir('cpu')
subdir('cuda')
