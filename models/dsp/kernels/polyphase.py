"""The inner loop of `models.dsp.decimation`."""

from models.dsp.kernels.vectors import LANES, Function, lane_sums, machine_code

OUTPUTS_PER_VECTOR = LANES // 2
_PREFETCH_VECTORS = 32


@machine_code
def filtered() -> Function:
    """Each turn gives one vector of outputs. The taps of an output are `factor` vectors long."""
    kernel = Function(arrays=3, numbers=2)
    (samples, taps, out), (vectors, factor) = kernel.arrays, kernel.numbers
    with kernel.loop(vectors) as index:
        sums = [kernel.constant(0)] * LANES
        starts = [samples.skip(index, factor).skip_floats(2 * k, factor) for k in range(OUTPUTS_PER_VECTOR)]
        with kernel.carrying(factor, sums) as tap:
            for_real, for_imag = taps.skip(tap, 2)[0], taps.skip(tap, 2)[1]
            starts[0].skip(factor, 3).skip(tap).prefetch(_PREFETCH_VECTORS)
            for k, start in enumerate(starts):
                x = start.skip(tap)[0]
                sums[2 * k], sums[2 * k + 1] = sums[2 * k] + x * for_real, sums[2 * k + 1] + x * for_imag
        out.skip(index)[0] = lane_sums(sums)
    return kernel
