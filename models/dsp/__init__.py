"""Signal processing: transforms, decimation, the cut-out, the occupied band and all compiled kernels."""
