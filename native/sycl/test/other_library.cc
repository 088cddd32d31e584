// Stands for a library such as PyTorch or oneCCL: it has a queue of its own, and puts work on queues that it is given.
#include <cstdint>
#include <future>
#include <stdexcept>
#include <sycl/sycl.hpp>

namespace {

std::promise<void> gate;

sycl::queue& queue_at(void* queue) { return *static_cast<sycl::queue*>(queue); }

}  // namespace

extern "C" {

// SYCL puts a queue that names only its device in the platform's default context.
void* other_queue_create() {
  return new sycl::queue(sycl::platform::get_platforms().at(0).get_devices().at(0), sycl::property::queue::in_order{});
}

int32_t other_is_in_order(void* queue) { return queue_at(queue).is_in_order() ? 1 : 0; }

int32_t other_is_device_memory(void* queue, void* address) {
  return sycl::get_pointer_type(address, queue_at(queue).get_context()) == sycl::usm::alloc::device ? 1 : 0;
}

// Nothing later on the queue runs until other_release.
void other_hold(void* queue) {
  gate = {};
  queue_at(queue).submit([opened = gate.get_future().share()](sycl::handler& commands) {
    commands.host_task([opened] { opened.wait(); });
  });
}

void other_release() { gate.set_value(); }

void other_fill(void* queue, void* address, int32_t value, uint64_t bytes) {
  queue_at(queue).memset(address, value, bytes);
}

void other_fail_later(void* queue) {
  queue_at(queue).submit(
      [](sycl::handler& commands) { commands.host_task([] { throw std::runtime_error("The link went down"); }); });
}

void other_collect_errors(void* queue) { queue_at(queue).wait_and_throw(); }
}
