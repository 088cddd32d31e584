// The arithmetic that oneCCL lacks. Only a SYCL compiler can build it, and with another every function throws.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <sycl/sycl.hpp>

#include "lockstep_sycl.h"

namespace kernels {

inline void require_compiled() {
#ifndef SYCL_LANGUAGE_VERSION
  throw std::runtime_error("The shim has no kernels: build it with icpx");
#endif
}

// Queues to[i] = function(from[i]).
template <typename To, typename From, typename Function>
void map([[maybe_unused]] sycl::queue& queue, [[maybe_unused]] void* to, [[maybe_unused]] const void* from,
         [[maybe_unused]] uint64_t count, [[maybe_unused]] Function function) {
  require_compiled();
#ifdef SYCL_LANGUAGE_VERSION
  // A range must fit an int.
  constexpr uint64_t kMost = uint64_t{1} << 30;
  for (uint64_t done = 0; done < count; done += kMost) {
    To* const out = static_cast<To*>(to) + done;
    const From* const in = static_cast<const From*>(from) + done;
    queue.parallel_for(sycl::range<1>(std::min(kMost, count - done)),
                       [=](sycl::id<1> i) { out[i] = static_cast<To>(function(in[i])); });
  }
#endif
}

[[noreturn]] inline void refuse(int32_t type) {
  throw std::invalid_argument("The kernel does not take type " + std::to_string(type));
}

inline int32_t load(const sycl::context& context, const sycl::device& device) {
  require_compiled();
  sycl::get_kernel_bundle<sycl::bundle_state::executable>(context, {device});
  const uint32_t all = (2U << LOCKSTEP_SYCL_FLOAT64) - 1;
  const uint32_t lacking = (device.has(sycl::aspect::fp16) ? 0 : 1U << LOCKSTEP_SYCL_FLOAT16) |
                           (device.has(sycl::aspect::fp64) ? 0 : 1U << LOCKSTEP_SYCL_FLOAT64);
  return static_cast<int32_t>(all & ~lacking);
}

inline void widen(sycl::queue& queue, void* to, const void* from, int32_t type, uint64_t count) {
  const auto same = [](int32_t value) { return value; };
  switch (type) {
    case LOCKSTEP_SYCL_BOOL:
      return map<int32_t, uint8_t>(queue, to, from, count, [](uint8_t value) { return value != 0; });
    case LOCKSTEP_SYCL_INT8:
      return map<int32_t, int8_t>(queue, to, from, count, same);
    case LOCKSTEP_SYCL_UINT8:
      return map<int32_t, uint8_t>(queue, to, from, count, same);
    case LOCKSTEP_SYCL_INT16:
      return map<int32_t, int16_t>(queue, to, from, count, same);
    default:
      refuse(type);
  }
}

inline void narrow(sycl::queue& queue, void* to, const void* from, int32_t type, uint64_t count) {
  const auto same = [](uint32_t value) { return value; };
  switch (type) {
    case LOCKSTEP_SYCL_BOOL:
      return map<uint8_t, uint32_t>(queue, to, from, count, [](uint32_t value) { return value & 1U; });
    case LOCKSTEP_SYCL_INT8:
    case LOCKSTEP_SYCL_UINT8:
      return map<uint8_t, uint32_t>(queue, to, from, count, same);
    case LOCKSTEP_SYCL_INT16:
      return map<uint16_t, uint32_t>(queue, to, from, count, same);
    default:
      refuse(type);
  }
}

template <typename Stored, typename Computed>
void divide_as(sycl::queue& queue, void* address, uint64_t count, int32_t divisor) {
  map<Stored, Stored>(queue, address, address, count, [divisor](Stored value) {
    return static_cast<Computed>(value) / static_cast<Computed>(divisor);
  });
}

// A BFLOAT16 is the high half of a float, rounded to nearest even.
inline uint32_t divide_bfloat16(uint32_t high_half, int32_t divisor) {
  const auto bits = sycl::bit_cast<uint32_t>(sycl::bit_cast<float>(high_half << 16U) / static_cast<float>(divisor));
  const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
  return is_nan ? 0x7fc0U : (bits + 0x7fffU + (bits >> 16U & 1U)) >> 16U;
}

inline void divide(sycl::queue& queue, void* address, int32_t type, uint64_t count, int32_t divisor) {
  if (divisor <= 0) {
    throw std::invalid_argument("The divisor must be positive: " + std::to_string(divisor));
  }
  switch (type) {
    case LOCKSTEP_SYCL_INT8:
      return divide_as<int8_t, int32_t>(queue, address, count, divisor);
    case LOCKSTEP_SYCL_UINT8:
      return divide_as<uint8_t, int32_t>(queue, address, count, divisor);
    case LOCKSTEP_SYCL_INT16:
      return divide_as<int16_t, int32_t>(queue, address, count, divisor);
    case LOCKSTEP_SYCL_INT32:
      return divide_as<int32_t, int32_t>(queue, address, count, divisor);
    case LOCKSTEP_SYCL_INT64:
      return divide_as<int64_t, int64_t>(queue, address, count, divisor);
    case LOCKSTEP_SYCL_FLOAT16:
      return divide_as<sycl::half, float>(queue, address, count, divisor);
    case LOCKSTEP_SYCL_BFLOAT16:
      return map<uint16_t, uint16_t>(queue, address, address, count,
                                     [divisor](uint16_t bits) { return divide_bfloat16(bits, divisor); });
    case LOCKSTEP_SYCL_FLOAT32:
      return divide_as<float, float>(queue, address, count, divisor);
    case LOCKSTEP_SYCL_FLOAT64:
      return divide_as<double, double>(queue, address, count, divisor);
    default:
      refuse(type);
  }
}

}  // namespace kernels
