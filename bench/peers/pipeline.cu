// examples/pipeline.c in CUDA C: the same chunks, streams and method.
#include <algorithm>
#include <cmath>
#include <cstdio>

constexpr int CHUNKS = 16, STREAMS = 4, TRIES = 5, CHUNK = 1 << 20;

__global__ void scramble(unsigned *numbers)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned x = numbers[i];
    for (int round = 0; round < 256; round++)
        x = (x ^ x >> 15) * 2654435761U + 1;
    numbers[i] = x;
}

int main()
{
    const size_t bytes = CHUNK * sizeof(unsigned);
    unsigned *in, *out, *device;
    cudaMallocHost(&in, CHUNKS * bytes);
    cudaMallocHost(&out, CHUNKS * bytes);
    cudaMalloc(&device, STREAMS * bytes);
    for (int i = 0; i < CHUNKS * CHUNK; i++)
        in[i] = i % 1021;
    cudaStream_t streams[STREAMS];
    for (auto &stream : streams)
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaEvent_t start, end;
    cudaEventCreate(&start);
    cudaEventCreate(&end);

    float best[2] = {INFINITY, INFINITY};
    for (int attempt = 0; attempt < 2 * TRIES; attempt++) {
        std::fill(out, out + CHUNKS * CHUNK, 0);
        cudaEventRecord(start);
        for (int k = 0; k < CHUNKS; k++) {
            int s = attempt % 2 ? k % STREAMS : 0;
            cudaMemcpyAsync(device + s * CHUNK, in + k * CHUNK, bytes, cudaMemcpyDefault, streams[s]);
            scramble<<<CHUNK / 256, 256, 0, streams[s]>>>(device + s * CHUNK);
            cudaMemcpyAsync(out + k * CHUNK, device + s * CHUNK, bytes, cudaMemcpyDefault, streams[s]);
        }
        cudaDeviceSynchronize();
        cudaEventRecord(end);
        cudaEventSynchronize(end);
        float milliseconds;
        cudaEventElapsedTime(&milliseconds, start, end);
        best[attempt % 2] = std::min(best[attempt % 2], milliseconds);
    }
    printf("In CUDA C: 1 stream %.3f ms, %d streams %.3f ms\n", best[0], STREAMS, best[1]);
    return cudaGetLastError();
}
