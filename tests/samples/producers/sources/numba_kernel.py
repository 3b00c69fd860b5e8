"""Prints the PTX of a Numba kernel with shared memory, an atomic and a print."""

from numba import cuda, float32, int32


def smooth(values, count):
    tile = cuda.shared.array(64, float32)
    i = cuda.threadIdx.x
    tile[i] = values[i]
    cuda.syncthreads()
    values[i] = max(tile[i], tile[63 - i])
    if cuda.atomic.add(count, 0, 1) == 0:
        print("first", i)


if __name__ == "__main__":
    print(cuda.compile_ptx(smooth, (float32[::1], int32[::1]), cc=(7, 5))[0])
