// Streams and events. Work runs as late as the program's own synchronisation allows.
#include <algorithm>
#include <condition_variable>
#include <map>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "tests/gpu/ptxsim/src/runtime.h"

// CUDA's header declares these two, and its handles point to them.
struct CUstream_st {
  int device;
  unsigned flags;
  ptxsim::WorkPtr last;
};

struct CUevent_st {
  int device;
  unsigned flags;
  ptxsim::WorkPtr work;
};

namespace ptxsim {

struct Work {
  enum State : uint8_t { kQueued, kRunning, kDone };

  int device = 0;
  uint64_t serial = 0;
  bool blocking = false;  // Ordered with the legacy stream.
  std::function<void()> run;
  std::vector<WorkPtr> prerequisites;  // Some may be null.
  State state = kQueued;
  bool polled = false;
  bool even_if_lost = false;
};

namespace {

struct Queues {
  std::set<cudaStream_t> streams;
  std::set<cudaEvent_t> events;
  std::map<int, CUstream_st> legacy;                       // By device.
  std::map<uint64_t, WorkPtr, std::greater<>> unfinished;  // By serial, newest first.
  std::condition_variable_any progress;
  uint64_t last_serial = 0;
};

Queues& queues = *new Queues;  // Outlives the program's static objects.
thread_local bool in_host_function;

cudaStream_t NewStream(unsigned flags) {
  RequireHealthy(CurrentDevice());
  auto* stream = new CUstream_st{.device = CurrentDevice(), .flags = flags, .last = nullptr};
  queues.streams.insert(stream);
  return stream;
}

CUstream_st& LegacyStream(int device) {
  CUstream_st& stream = queues.legacy[device];
  stream.device = device;
  return stream;
}

CUstream_st& PerThreadStream(int device) {
  thread_local std::map<int, cudaStream_t> streams;
  cudaStream_t& stream = streams[device];
  if (stream == nullptr) stream = NewStream(0);
  return *stream;
}

CUstream_st& Lookup(cudaStream_t handle) {
  if (in_host_function) Fail("called from a host function");
  const int device = CurrentDevice();
  if (handle == nullptr || handle == cudaStreamLegacy) return LegacyStream(device);
  if (handle == cudaStreamPerThread) return PerThreadStream(device);
  if (!queues.streams.contains(handle)) Fail("the stream was destroyed or never created");
  return *handle;
}

CUevent_st& Lookup(cudaEvent_t handle) {
  if (!queues.events.contains(handle)) Fail("the event was destroyed or never created");
  return *handle;
}

bool IsDone(const WorkPtr& work) { return work == nullptr || work->state == Work::kDone; }

// Adds work that only marks a place in the stream.
WorkPtr EnqueueMark(cudaStream_t stream) {
  return Enqueue(stream, [] {});
}

void RunUnlocked(Work& work) {
  work.state = Work::kRunning;
  api_mutex.unlock();
  try {
    if (work.even_if_lost || StickyError(work.device) == cudaSuccess) work.run();
  } catch (const std::exception& error) {
    Die(error.what());
  }
  api_mutex.lock();
  work.run = nullptr;
  work.state = Work::kDone;
  queues.unfinished.erase(work.serial);
  queues.progress.notify_all();
}

void RunWithPrerequisites(const WorkPtr& goal) {
  std::vector<WorkPtr> stack = {goal};
  while (!stack.empty()) {
    const WorkPtr work = stack.back();
    if (IsDone(work)) {
      stack.pop_back();
    } else if (work->state == Work::kRunning) {
      queues.progress.wait(api_mutex);
    } else if (work->prerequisites.empty()) {
      RunUnlocked(*work);
    } else if (IsDone(work->prerequisites.back())) {
      work->prerequisites.pop_back();
    } else {
      stack.push_back(work->prerequisites.back());
    }
  }
}

void NoteSpinning() {
  if (GetOptions().trace) Note("a wait that spins");
}

// The first poll of unfinished work says "not ready"; the second lets it run.
void Poll(const WorkPtr& work) {
  NoteSpinning();
  Require(IsDone(work) || std::exchange(work->polled, true), cudaErrorNotReady);
  Finish(work);
}

// A program may wait for nothing but the effect of a host function, so one is never left queued.
void EnqueueHostFunction(cudaStream_t stream, std::function<void()> function, bool even_if_lost) {
  const WorkPtr work = Enqueue(stream, [function = std::move(function)] {
    in_host_function = true;
    function();
    in_host_function = false;
  });
  work->even_if_lost = even_if_lost;
  std::thread([work] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    ApiCall("host function", [&] { RunWithPrerequisites(work); });
  }).detach();
}

void RequireTimed(const CUevent_st& event) {
  Require(event.work != nullptr && (event.flags & cudaEventDisableTiming) == 0,
          cudaErrorInvalidResourceHandle, "an event was not recorded, or has no timing");
  Require(IsDone(event.work), cudaErrorNotReady, "an event was not waited for");
}

}  // namespace

int DeviceOf(cudaStream_t stream) { return Lookup(stream).device; }

// The legacy stream and the blocking streams of its device wait for each other.
WorkPtr Enqueue(cudaStream_t handle, std::function<void()> run) {
  CUstream_st& stream = Lookup(handle);
  const CUstream_st& legacy = LegacyStream(stream.device);
  RequireHealthy(stream.device);
  auto work = std::make_shared<Work>();
  work->device = stream.device;
  work->serial = ++queues.last_serial;
  work->blocking = (stream.flags & cudaStreamNonBlocking) == 0;
  work->run = std::move(run);
  work->prerequisites = {stream.last};
  if (work->blocking) work->prerequisites.push_back(legacy.last);
  if (&stream == &legacy) {
    for (const auto& [serial, other] : queues.unfinished) {
      if (other == legacy.last) break;
      if (other->blocking && other->device == stream.device) {
        work->prerequisites.insert(work->prerequisites.begin(), other);
      }
    }
  }
  queues.unfinished[work->serial] = work;
  stream.last = work;
  return work;
}

void Finish(const WorkPtr& work) {
  // Read first: `work` may belong to a stream or an event that changes while the lock is open.
  const int device = work != nullptr ? work->device : CurrentDevice();
  RunWithPrerequisites(work);
  RequireHealthy(device);
}

void FinishStream(cudaStream_t stream) { Finish(EnqueueMark(stream)); }

// Newest first, so that work which lacks a dependency overtakes what it needs.
void FinishDevice(int device) {
  if (in_host_function) Fail("called from a host function");
  const auto unfinished = queues.unfinished;
  for (const auto& [serial, work] : unfinished) {
    if (work->device == device) RunWithPrerequisites(work);
  }
  RequireHealthy(device);
}

extern "C" {

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return ApiCall(__func__, [&] { *stream = NewStream(0); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return ApiCall(__func__, [&] { *stream = NewStream(flags); });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  return ApiCall(__func__, [&] { *stream = NewStream(flags); });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return ApiCall(__func__, [&] {
    if (least != nullptr) *least = 0;
    if (greatest != nullptr) *greatest = 0;
  });
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return ApiCall(__func__, [&] { *flags = Lookup(stream).flags; });
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  return ApiCall(__func__, [&] { *device = DeviceOf(stream); });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t /*stream*/, cudaStreamCaptureStatus* status) {
  return ApiCall(__func__, [&] { *status = cudaStreamCaptureStatusNone; });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return ApiCall(__func__, [&] {
    Lookup(stream);
    Require(queues.streams.erase(stream) != 0, cudaErrorInvalidResourceHandle);
    delete stream;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return ApiCall(__func__, [&] {
    if (stream != nullptr) NoteSpinning();
    FinishStream(stream);
  });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return ApiCall(__func__, [&] { Poll(Lookup(stream).last); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return ApiCall(__func__, [&] {
    const WorkPtr awaited = Lookup(event).work;
    EnqueueMark(stream)->prerequisites.push_back(awaited);
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return ApiCall(__func__, [&] {
    EnqueueHostFunction(stream, [=] { function(data); }, /*even_if_lost=*/false);
  });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data,
                                  unsigned /*flags*/) {
  return ApiCall(__func__, [&] {
    const int device = DeviceOf(stream);
    const auto run = [=] { callback(stream, StickyError(device), data); };
    EnqueueHostFunction(stream, run, /*even_if_lost=*/true);
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return ApiCall(__func__, [&] {
    RequireHealthy(CurrentDevice());
    *event = new CUevent_st{.device = CurrentDevice(), .flags = flags, .work = nullptr};
    queues.events.insert(*event);
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return ApiCall(__func__, [&] {
    Lookup(event);
    queues.events.erase(event);
    delete event;
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return ApiCall(__func__, [&] {
    Require(Lookup(event).device == DeviceOf(stream), cudaErrorInvalidResourceHandle,
            "two devices");
    event->work = EnqueueMark(stream);
  });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned /*flags*/) {
  return cudaEventRecord(event, stream);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return ApiCall(__func__, [&] {
    if ((Lookup(event).flags & cudaEventBlockingSync) == 0) NoteSpinning();
    Finish(Lookup(event).work);
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return ApiCall(__func__, [&] { Poll(Lookup(event).work); });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return ApiCall(__func__, [&] {
    RequireTimed(Lookup(start));
    RequireTimed(Lookup(end));
    static bool warned = false;
    if (!warned) Note("event times are meaningless: every interval is 1e9 ms");
    warned = true;
    *milliseconds = 1e9;
  });
}

}  // extern "C"
}  // namespace ptxsim
