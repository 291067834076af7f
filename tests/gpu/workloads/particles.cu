// A particle simulation in plain CUDA: particles few-blocks|tiny-steps [FIX].
// With few-blocks the cause is a grid of 8 blocks; with tiny-steps, a launch and a wait for every small step.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

__global__ void integrate(float* positions, int count, int rounds) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    float x = positions[i];
    for (int round = 0; round < rounds; ++round) x += 0.01F * __sinf(x + 1);
    positions[i] = x;
  }
}

int main(int argc, char** argv) {
  const bool has_few_blocks = std::string(argv[1]) == "few-blocks";
  const bool is_fixed = argc > 2;
  const int count = has_few_blocks ? 1 << 22 : 1 << 12;
  float* positions = nullptr;
  cudaMalloc(&positions, count * sizeof(float));
  cudaMemset(positions, 0, count * sizeof(float));
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  const auto launch = [&] {
    const int blocks = has_few_blocks && !is_fixed ? 8 : count / 256;
    integrate<<<blocks, 256, 0, stream>>>(positions, count, has_few_blocks ? 100 : 1);
  };

  constexpr int steps_in_a_batch = 20;
  cudaGraph_t graph;
  cudaGraphExec_t batch;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int i = 0; i < steps_in_a_batch; ++i) launch();
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&batch, graph, 0);

  const char* setting = std::getenv("SECONDS_OF_WORK");
  const auto start = std::chrono::steady_clock::now();
  double seconds = 0;
  long steps = 0;
  while (seconds < (setting != nullptr ? std::atof(setting) : 7)) {
    if (is_fixed) {
      cudaGraphLaunch(batch, stream);
    } else {
      launch();
    }
    cudaStreamSynchronize(stream);
    steps += is_fixed ? steps_in_a_batch : 1;
    seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::printf("%ld steps; %.4f ms/step; %.1f items/s\n", steps, 1e3 * seconds / steps, steps / seconds);
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
