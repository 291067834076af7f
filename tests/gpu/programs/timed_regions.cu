// The C interface's short forms around plain CUDA. It prints each case, and exits with 1 if one is wrong.
#include <gpufacts/gpufacts.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <functional>
#include <thread>

constexpr double kernel_seconds = 0.02;
/// Half of what an H100 can do in that time.
constexpr double kernel_flops = 1e13;
/// As brief as some launches.
constexpr double brief_seconds = 400e-6;
constexpr double seconds_of_the_edges = 50e-6;
constexpr double no_time = -1;
/// Activity is read twice a second, and cannot tell one case's unseen work from that of the case just before.
constexpr double seconds_of_two_readings = 1.2;

gpufacts_tracker* tracker = nullptr;
int failures = 0;

__global__ void spin() {
  const auto now = [] {
    long long nanoseconds = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
  };
  for (const long long start = now(); now() - start < 1e9 * kernel_seconds;) {
  }
}

void launch(cudaStream_t stream) { spin<<<1, 1, 0, stream>>>(); }

void expect(const char* name, double seconds, double wanted) {
  const bool is_right = std::abs(seconds - wanted) < 0.05 * std::abs(wanted) + seconds_of_the_edges;
  std::printf("%s: %.5f s, where %.5f is right%s\n", name, seconds, wanted, is_right ? "" : ": WRONG");
  failures += is_right ? 0 : 1;
}

void in_region(const char* name, double flops, const std::function<void()>& work) {
  gpufacts_region* region = nullptr;
  gpufacts_region_begin(tracker, name, flops, nullptr, &region);
  work();
  gpufacts_region_end(region);
}

void load(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

void compute(double seconds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (std::chrono::steady_clock::now() < end) continue;
}

/// It waits for the GPU afterwards.
double mean_seconds_of(const char* name) {
  gpufacts_result* summary = nullptr;
  double seconds = 0;
  double count = 0;
  gpufacts_tracker_summary(tracker, name, &summary);
  gpufacts_number(gpufacts_root(summary), "seconds", &seconds);
  gpufacts_number(gpufacts_root(summary), "count", &count);
  gpufacts_free(summary);
  cudaDeviceSynchronize();
  return count > 0 ? seconds / count : no_time;
}

void check(const char* name, double flops, double wanted, const std::function<void()>& work) {
  gpufacts_tracker_reset(tracker, name);
  in_region(name, flops, work);
  expect(name, mean_seconds_of(name), wanted);
}

/// For long enough that the GPU's utilisation tells.
void check_loop(const char* name, double flops, double wanted, int kernels_outside, const std::function<void()>& work) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(2500);
  while (std::chrono::steady_clock::now() < end) {
    in_region(name, flops, work);
    for (int i = 0; i < kernels_outside; ++i) launch(nullptr);
    cudaDeviceSynchronize();
  }
  expect(name, mean_seconds_of(name), wanted);
}

cudaStream_t blocking[2];
cudaStream_t unseen;
constexpr std::size_t bytes = 1 << 29;
void* host = nullptr;
void* device = nullptr;

void copy() { cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, unseen); }

/// The tracker can rule out unknown streams by their count alone.
void check_before_any_stream() {
  std::thread([] {
    launch(nullptr);
    check("a brief region in a program without streams", 0, brief_seconds, [] { compute(brief_seconds); });
  }).join();
}

void check_known_work() {
  check("default stream", kernel_flops, kernel_seconds, [] { launch(nullptr); });
  launch(nullptr);
  check("behind other work", 0, kernel_seconds, [] { launch(nullptr); });
  for (cudaStream_t stream : {cudaStream_t(), blocking[0], unseen}) {
    launch(stream);
    check("loading", 0, 0.01, [] { load(0.01); });
  }
  check("waiting for an unseen stream", kernel_flops, kernel_seconds, [] {
    launch(unseen);
    cudaStreamSynchronize(unseen);
  });

  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < 20; ++i) in_region("overlap", 0, [&] { launch(blocking[i % 2]); });
  cudaDeviceSynchronize();
  const std::chrono::duration<double> overlapped = std::chrono::steady_clock::now() - start;
  expect("two streams still overlap", overlapped.count(), 10 * kernel_seconds);
}

void check_with_one_thread() {
  check("one kernel on a blocking stream", 0, kernel_seconds, [] { launch(blocking[0]); });
  launch(unseen);
  check("one kernel behind another on an unseen stream", 0, kernel_seconds, [] { launch(unseen); });
  for (cudaStream_t stream : {cudaStream_t(), unseen}) {
    launch(stream);
    check("computing beside other work", 0, 0.005, [] { compute(0.005); });
  }

  // Copies differ in speed, so the truth is of the same one.
  const auto start = std::chrono::steady_clock::now();
  in_region("copy", 0, copy);
  cudaStreamSynchronize(unseen);
  const std::chrono::duration<double> copied = std::chrono::steady_clock::now() - start;
  expect("a copy on an unseen stream", mean_seconds_of("copy"), copied.count());
}

/// So few that the GPU could do them in any of these regions' times.
void check_flops_on_unseen_streams() {
  constexpr double flops = 1e9;
  const auto launch_three = [] { launch(unseen), launch(unseen), launch(unseen); };
  check_loop("slow launches", flops, no_time, 0, [&] { compute(0.015), launch_three(); });
  check_loop("loading and launches", flops, no_time, 0, [&] { load(0.015), launch_three(); });
  check_loop("a part on a known stream", flops, no_time, 0,
             [&] { launch(nullptr), launch_three(), launch_three(), launch_three(); });
  check_loop("launches and a wait", flops, 3 * kernel_seconds, 0,
             [&] { launch_three(), cudaStreamSynchronize(unseen); });
  check_loop("half on a known stream", flops, no_time, 0, [] { launch(nullptr), launch(unseen), launch(unseen); });
  load(seconds_of_two_readings);
  check_loop("most of a step", flops, 9 * kernel_seconds, 1, [] {
    for (int i = 0; i < 9; ++i) launch(nullptr);
  });

  const auto launch_nine = [&] { launch_three(), launch_three(), launch_three(); };
  load(seconds_of_two_readings);
  for (int i = 0; i < 4; ++i) {
    in_region("a short part", flops, [&] { launch(nullptr), launch_nine(); });
  }
  cudaDeviceSynchronize();
  expect("a part on a known stream in a short run", mean_seconds_of("a short part"), no_time);

  cudaStream_t added = nullptr;
  cudaStreamCreateWithFlags(&added, cudaStreamNonBlocking);
  gpufacts_tracker_add_stream(tracker, added);
  check_loop("a part on an added stream", flops, no_time, 0, [&] { launch(added), launch_nine(); });
  load(seconds_of_two_readings);
  check_loop("all on an added stream", flops, kernel_seconds, 0, [&] { launch(added); });
  gpufacts_tracker_remove_stream(tracker, added);

  for (const int kernels : {3, 8, 13, 18, 23}) {
    load(seconds_of_two_readings);
    for (int i = 0; i < kernels; ++i) launch(nullptr);
    cudaDeviceSynchronize();
    check("right after a warm-up", flops, kernel_seconds, [] { launch(nullptr); });
  }
}

void check_with_several_threads() {
  std::atomic<bool> has_ended = false;
  std::thread other([&] {
    while (!has_ended) load(0.01);
  });
  check("unseen stream", kernel_flops, no_time, [] { launch(unseen); });
  check("one kernel without FLOPs", 0, no_time, [] { launch(blocking[0]); });
  check("a copy on an unseen stream", 0, no_time, copy);
  launch(nullptr);
  check("a kernel wholly beside known work", 0, no_time, [] { launch(unseen); });
  check_loop("computing before an unseen kernel", 0, no_time, 0, [] { compute(0.001), launch(unseen); });
  check_loop("a little known work before an unseen kernel", 0, no_time, 0, [] {
    cudaMemsetAsync(device, 0, bytes / 4, nullptr);
    launch(blocking[0]);
  });
  for (int i = 0; i < 4; ++i) in_region("short run", 0, [] { launch(unseen); });
  expect("short run on an unseen stream", mean_seconds_of("short run"), no_time);
  for (int step = 0; step < 20; ++step) {
    in_region("known", 0, [] { launch(nullptr); });
    for (int i = 0; i < 3; ++i) in_region("beside", 0, [] { launch(unseen); });
    cudaDeviceSynchronize();
  }
  expect("unseen stream beside a known one", mean_seconds_of("beside"), no_time);
  load(seconds_of_two_readings);
  for (int i = 0; i < 10; ++i) {
    in_region("computing", 0, [] { compute(0.002); });
    in_region("step", 0, [] { launch(nullptr); });
  }
  expect("computing beside a known stream", mean_seconds_of("computing"), 0.002);
  for (int i = 0; i < 10; ++i) in_region("computing alone", 0, [] { compute(0.002); });
  expect("computing right after other work", mean_seconds_of("computing alone"), 0.002);
  check_loop("loading before other work", 0, 0.008, 5, [] { load(0.008); });

  check_flops_on_unseen_streams();

  has_ended = true;
  other.join();
}

void check_captures_beside_regions(cudaStreamCaptureMode mode) {
  constexpr int captures = 100'000;
  std::atomic<bool> has_ended = false;
  std::thread other([&] {
    cudaFree(nullptr);
    while (!has_ended) in_region("beside captures", 0, [] {});
  });
  int whole = 0;
  for (int i = 0; i < captures; ++i) {
    cudaGraph_t graph = nullptr;
    gpufacts_pause_added_streams();
    cudaStreamBeginCapture(blocking[0], mode);
    launch(blocking[0]);
    whole += cudaStreamEndCapture(blocking[0], &graph) == cudaSuccess ? 1 : 0;
    gpufacts_resume_added_streams();
    cudaGraphDestroy(graph);
    compute(1e-6 * (i % 16));
  }
  has_ended = true;
  other.join();
  std::printf("%d of %d captures beside regions stayed whole\n", whole, captures);
  failures += whole == captures ? 0 : 1;
}

int main() {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  cudaMallocHost(&host, bytes);
  cudaMalloc(&device, bytes);
  launch(nullptr);
  cudaDeviceSynchronize();
  if (gpufacts_tracker_open(nullptr, 0, 0, &tracker) != GPUFACTS_OK) return std::puts(gpufacts_error_message());
  check_before_any_stream();
  for (cudaStream_t& stream : blocking) cudaStreamCreate(&stream);
  cudaStreamCreateWithFlags(&unseen, cudaStreamNonBlocking);
  check_known_work();
  check_with_one_thread();
  check_with_several_threads();

  cudaGraph_t first;
  cudaStreamBeginCapture(unseen, cudaStreamCaptureModeGlobal);
  in_region("first capture", 0, [] { launch(unseen); });
  if (cudaStreamEndCapture(unseen, &first) != cudaSuccess) return std::puts("the first capture was spoilt");
  check_known_work();

  gpufacts_tracker_add_stream(tracker, unseen);
  check("added stream", 0, kernel_seconds, [] { launch(unseen); });
  // With every stream known, the tracker counts them anew for each region.
  for (cudaStream_t stream : blocking) gpufacts_tracker_add_stream(tracker, stream);
  check("a brief region once all streams are added", 0, brief_seconds, [] { compute(brief_seconds); });
  check_captures_beside_regions(cudaStreamCaptureModeGlobal);
  for (cudaStream_t stream : {blocking[0], unseen}) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    in_region("captured", 0, [&] { launch(stream); });
    if (cudaStreamEndCapture(stream, &graph) != cudaSuccess) return std::puts("a capture was spoilt");
    cudaGraphInstantiateWithFlags(&executable, graph, 0);
    cudaGraphUpload(executable, nullptr);
    check(stream == unseen ? "second replay" : "replay", 0, kernel_seconds,
          [&] { cudaGraphLaunch(executable, nullptr); });
  }
  check_captures_beside_regions(cudaStreamCaptureModeThreadLocal);
  gpufacts_tracker_close(tracker);
  return failures > 0 ? 1 : 0;
}
