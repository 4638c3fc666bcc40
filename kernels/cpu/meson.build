cpu_kernels_dep = declare_dependency()
