sluice_layer(backends)
target_link_libraries(sluice_backends PUBLIC sluice_kernels Threads::Threads fmt::fmt)
