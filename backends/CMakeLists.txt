sluice_layer(backends)
target_link_libraries(sluice_backends PUBLIC sluice_kernels Threads::Threads fmt::fmt)
target_compile_options(sluice_backends PRIVATE $<$<CONFIG:Release>:-O3>)
