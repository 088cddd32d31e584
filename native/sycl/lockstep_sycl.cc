#include "lockstep_sycl.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>
#include <memory>
#include <mutex>
#include <new>
#include <stdexcept>
#include <string>
#include <sycl/sycl.hpp>
#include <utility>
#include <vector>

#include "kernels.h"

namespace {

constexpr size_t kErrorBytes = 1024;

// Plain data, so that nothing of SYCL's is destroyed when a thread ends, which may be after SYCL has shut down.
thread_local std::array<char, kErrorBytes> last_error;
thread_local int32_t current_index = -1;

class OutOfMemory : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

int32_t fail(int32_t status, const char* reason) noexcept {
  static_cast<void>(std::snprintf(last_error.data(), last_error.size(), "%s", reason));
  return status;
}

template <typename Body>
int32_t guarded(Body body) noexcept {
  try {
    body();
    return LOCKSTEP_SYCL_OK;
  } catch (const OutOfMemory& error) {
    return fail(LOCKSTEP_SYCL_OUT_OF_MEMORY, error.what());
  } catch (const std::bad_alloc& error) {
    return fail(LOCKSTEP_SYCL_OUT_OF_MEMORY, error.what());
  } catch (const sycl::exception& error) {
    const bool memory = error.code() == sycl::errc::memory_allocation;
    return fail(memory ? LOCKSTEP_SYCL_OUT_OF_MEMORY : LOCKSTEP_SYCL_FAILED, error.what());
  } catch (const std::exception& error) {
    return fail(LOCKSTEP_SYCL_FAILED, error.what());
  } catch (...) {
    return fail(LOCKSTEP_SYCL_FAILED, "SYCL threw something that is not a std::exception");
  }
}

template <typename T>
T& required(void* address, const char* what) {
  if (address == nullptr) {
    throw std::invalid_argument(std::string("The ") + what + " is null");
  }
  return *static_cast<T*>(address);
}

// oneCCL numbers the devices of the first Level Zero platform and uses its default context, so we must too.
std::vector<sycl::device> find_devices() {
  for (const sycl::platform& platform : sycl::platform::get_platforms()) {
#ifndef LOCKSTEP_SYCL_ANY_PLATFORM
    if (platform.get_backend() != sycl::backend::ext_oneapi_level_zero) {
      continue;
    }
#endif
    return platform.get_devices();
  }
  return {};
}

// Never destroyed: a JVM's threads may still call in while the process exits.
const std::vector<sycl::device>& devices() {
  static const auto* const found = new std::vector<sycl::device>(find_devices());
  return *found;
}

const sycl::device& device_at(int32_t index) {
  if (index < 0 || static_cast<size_t>(index) >= devices().size()) {
    throw std::out_of_range("There is no device " + std::to_string(index) + ": SYCL has " +
                            std::to_string(devices().size()));
  }
  return devices()[static_cast<size_t>(index)];
}

const sycl::device& current_device() {
  if (current_index < 0) {
    throw std::logic_error("This thread has no device: call lockstep_sycl_set_device first");
  }
  return device_at(current_index);
}

sycl::context current_context() {
#ifdef SYCL_KHR_DEFAULT_CONTEXT
  return current_device().get_platform().khr_get_default_context();
#else
  return current_device().get_platform().ext_oneapi_get_default_context();
#endif
}

void* allocated(void* address, uint64_t bytes, const char* kind) {
  if (address == nullptr && bytes > 0) {
    throw OutOfMemory("Cannot allocate " + std::to_string(bytes) + " bytes of " + kind + " memory");
  }
  return address;
}

template <typename T>
class Shared {
 public:
  T get() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return value_;
  }

  T exchange(T value) {
    const std::lock_guard<std::mutex> lock(mutex_);
    return std::exchange(value_, std::move(value));
  }

  void set_if_empty(T value) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!value_) {
      value_ = std::move(value);
    }
  }

 private:
  std::mutex mutex_;
  T value_;
};

// A default sycl::event is complete, as an event that was never recorded should be.
using Event = Shared<sycl::event>;
using Failure = Shared<std::exception_ptr>;

// SYCL hands a queue's errors to whoever asks first, which may be oneCCL, so the first is kept for queue_synchronize.
struct Queue : sycl::queue {
  explicit Queue(const std::shared_ptr<Failure>& first)
      : sycl::queue(
            current_context(), current_device(),
            [first](const sycl::exception_list& errors) {
              for (const std::exception_ptr& error : errors) {
                first->set_if_empty(error);
              }
            },
            sycl::property::queue::in_order{}),
        failure(first) {}

  std::shared_ptr<Failure> failure;
};

// Only for queues that queue_create made.
Queue& own_queue(void* queue) { return static_cast<Queue&>(required<sycl::queue>(queue, "queue")); }

}  // namespace

int32_t lockstep_sycl_abi() { return LOCKSTEP_SYCL_ABI; }

const char* lockstep_sycl_last_error() { return last_error.data(); }

int32_t lockstep_sycl_device_count(int32_t* count) {
  return guarded([&] { required<int32_t>(count, "count") = static_cast<int32_t>(devices().size()); });
}

int32_t lockstep_sycl_device_name(int32_t index, char* name, int32_t capacity) {
  return guarded([&] {
    if (capacity <= 0) {
      throw std::invalid_argument("The name's capacity must be positive: " + std::to_string(capacity));
    }
    const std::string text = device_at(index).get_info<sycl::info::device::name>();
    name[text.copy(&required<char>(name, "name"), static_cast<size_t>(capacity) - 1)] = '\0';
  });
}

int32_t lockstep_sycl_device_uuid(int32_t index, uint8_t* uuid) {
  return guarded([&] {
    std::array<unsigned char, LOCKSTEP_SYCL_UUID_BYTES> bytes{};
    if (device_at(index).has(sycl::aspect::ext_intel_device_info_uuid)) {
      bytes = device_at(index).get_info<sycl::ext::intel::info::device::uuid>();
    }
    std::copy(bytes.begin(), bytes.end(), &required<uint8_t>(uuid, "UUID"));
  });
}

int32_t lockstep_sycl_set_device(int32_t index) {
  return guarded([&] {
    device_at(index);
    current_index = index;
  });
}

int32_t lockstep_sycl_malloc_device(void** address, uint64_t bytes) {
  return guarded([&] {
    auto& result = required<void*>(address, "address");
    result = allocated(sycl::malloc_device(bytes, current_device(), current_context()), bytes, "device");
  });
}

int32_t lockstep_sycl_malloc_host(void** address, uint64_t bytes) {
  return guarded([&] {
    auto& result = required<void*>(address, "address");
    result = allocated(sycl::malloc_host(bytes, current_context()), bytes, "pinned");
  });
}

int32_t lockstep_sycl_free(void* address) {
  return guarded([&] { sycl::free(address, current_context()); });
}

int32_t lockstep_sycl_queue_create(void** queue) {
  return guarded([&] {
    auto& result = required<void*>(queue, "queue");
    result = static_cast<sycl::queue*>(new Queue(std::make_shared<Failure>()));
  });
}

int32_t lockstep_sycl_queue_destroy(void* queue) {
  return guarded([&] { delete &own_queue(queue); });
}

int32_t lockstep_sycl_queue_synchronize(void* queue) {
  return guarded([&] {
    own_queue(queue).wait_and_throw();
    if (const std::exception_ptr failure = own_queue(queue).failure->exchange(nullptr)) {
      std::rethrow_exception(failure);
    }
  });
}

int32_t lockstep_sycl_queue_wait_event(void* queue, void* event) {
  return guarded([&] {
    const sycl::event awaited = required<Event>(event, "event").get();
    required<sycl::queue>(queue, "queue").submit([&](sycl::handler& commands) {
      commands.depends_on(awaited);
      commands.ext_oneapi_barrier();
    });
  });
}

int32_t lockstep_sycl_copy(void* to, const void* from, uint64_t bytes, void* queue) {
  return guarded([&] { required<sycl::queue>(queue, "queue").memcpy(to, from, bytes); });
}

int32_t lockstep_sycl_zero(void* address, uint64_t bytes, void* queue) {
  return guarded([&] { required<sycl::queue>(queue, "queue").memset(address, 0, bytes); });
}

int32_t lockstep_sycl_load_kernels(int32_t* types) {
  return guarded([&] { required<int32_t>(types, "result") = kernels::load(current_context(), current_device()); });
}

int32_t lockstep_sycl_widen(void* to, const void* from, int32_t type, uint64_t count, void* queue) {
  return guarded([&] { kernels::widen(required<sycl::queue>(queue, "queue"), to, from, type, count); });
}

int32_t lockstep_sycl_narrow(void* to, const void* from, int32_t type, uint64_t count, void* queue) {
  return guarded([&] { kernels::narrow(required<sycl::queue>(queue, "queue"), to, from, type, count); });
}

int32_t lockstep_sycl_divide(void* address, int32_t type, uint64_t count, int32_t divisor, void* queue) {
  return guarded([&] { kernels::divide(required<sycl::queue>(queue, "queue"), address, type, count, divisor); });
}

int32_t lockstep_sycl_event_create(void** event) {
  return guarded([&] {
    auto& result = required<void*>(event, "event");
    result = new Event();
  });
}

int32_t lockstep_sycl_event_destroy(void* event) {
  return guarded([&] { delete &required<Event>(event, "event"); });
}

int32_t lockstep_sycl_event_record(void* event, void* queue) {
  return guarded([&] {
    required<Event>(event, "event").exchange(required<sycl::queue>(queue, "queue").ext_oneapi_submit_barrier());
  });
}

int32_t lockstep_sycl_event_query(void* event, int32_t* done) {
  return guarded([&] {
    const auto status = required<Event>(event, "event").get().get_info<sycl::info::event::command_execution_status>();
    required<int32_t>(done, "result") = status == sycl::info::event_command_status::complete ? 1 : 0;
  });
}
