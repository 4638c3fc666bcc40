engine_sources += files('context.c', 'device.c', 'kernel.c')
subdir('cpu')
