#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace lockstep {

using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

constexpr size_t kKiB = 1024;
constexpr size_t kMiB = 1024 * kKiB;
constexpr size_t kCacheLine = 64;

constexpr size_t divide_up(size_t value, size_t unit) { return (value + unit - 1) / unit; }
constexpr size_t round_up(size_t value, size_t unit) { return divide_up(value, unit) * unit; }

// Like subspan, but gives what there is, so that short parts simply run out in a loop over pieces.
template <class T>
std::span<T> clip(std::span<T> whole, size_t offset, size_t size) {
  offset = std::min(offset, whole.size());
  return whole.subspan(offset, std::min(size, whole.size() - offset));
}

// The two are either apart or the same memory.
inline void copy_bytes(Bytes to, ConstBytes from) {
  if (!from.empty() && to.data() != from.data()) {
    std::memcpy(to.data(), from.data(), from.size());
  }
}

inline bool overlap(ConstBytes left, ConstBytes right) {
  const auto left_start = reinterpret_cast<uintptr_t>(left.data());
  const auto right_start = reinterpret_cast<uintptr_t>(right.data());
  return !left.empty() && !right.empty() && left_start < right_start + right.size() &&
         right_start < left_start + left.size();
}

template <class T>
Bytes bytes_of(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

template <class T>
ConstBytes bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

template <class T>
T load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
void store(std::byte* to, const T& value) {
  std::memcpy(to, &value, sizeof(T));
}

}  // namespace lockstep
