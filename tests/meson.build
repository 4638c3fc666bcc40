subdir('kernels')
subdir('engine')
subdir('elements')
subdir('bench')
