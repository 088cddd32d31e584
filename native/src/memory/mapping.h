#pragma once

#include <utility>

#include "base/bytes.h"
#include "base/fd.h"
#include "base/old_glibc.h"

namespace lockstep {

// Owns a range of address space. Its pages take memory once they are touched.
class Mapping {
 public:
  Mapping() = default;
  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping();

  static Mapping anonymous(size_t size);

  // Refuses a file that is too short or that could shrink, since touching a missing page would end the process.
  static Mapping shared(const Fd& file, size_t offset, size_t size);

  [[nodiscard]] Bytes bytes() const { return bytes_; }
  [[nodiscard]] std::byte* data() const { return bytes_.data(); }
  explicit operator bool() const { return !bytes_.empty(); }

 private:
  Mapping(size_t size, int flags, int fd, size_t offset);

  Bytes bytes_;
};

// A file in memory with no name, which can grow but never shrink.
Fd create_memory_file(const char* label, size_t size);
void grow_memory_file(const Fd& file, size_t size);

size_t page_size();

}  // namespace lockstep
