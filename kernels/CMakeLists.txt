sluice_layer(kernels)
