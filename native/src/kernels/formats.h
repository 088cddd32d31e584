// How each element type is loaded into vector lanes and stored again. For fold_simd.cc alone.
//
// Everything is a template on the number of lanes, so a vector body and its one-lane tail are the same code and give
// the same bits. It all lives in the instruction set's namespace, or the linker might pick an AVX copy for everyone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __F16C__
#include <immintrin.h>
#endif

namespace lockstep::LOCKSTEP_ISA {

template <class T, size_t N>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias.
  typedef T Type __attribute__((vector_size(N * sizeof(T))));
};

template <class T, size_t N>
using Vector = typename VectorOf<T, N>::Type;

template <class To, class From>
To bits_as(From from) {
  return __builtin_bit_cast(To, from);
}

template <class T>
struct Plain {
  using Lane = T;
  static constexpr size_t kSize = sizeof(T);

  template <size_t N>
  static Vector<T, N> load(const std::byte* from) {
    Vector<T, N> value;
    std::memcpy(&value, from, sizeof(value));
    return value;
  }

  template <size_t N>
  static void store(std::byte* to, Vector<T, N> value) {
    std::memcpy(to, &value, sizeof(value));
  }
};

struct Bool : Plain<uint8_t> {
  template <size_t N>
  static Vector<uint8_t, N> load(const std::byte* from) {
    return bits_as<Vector<uint8_t, N>>(Plain::load<N>(from) != 0) & 1;
  }
};

template <size_t N>
Vector<uint32_t, N> load_16_bits(const std::byte* from) {
  const auto narrow = Plain<uint16_t>::load<N>(from);
#ifdef __AVX2__
  // GCC widens in two halves otherwise.
  if constexpr (N == 8) {
    return bits_as<Vector<uint32_t, N>>(_mm256_cvtepu16_epi32(bits_as<__m128i>(narrow)));
  }
#endif
  return __builtin_convertvector(narrow, Vector<uint32_t, N>);
}

template <size_t N>
void store_16_bits(std::byte* to, Vector<uint32_t, N> value) {
  Plain<uint16_t>::store<N>(to, __builtin_convertvector(value, Vector<uint16_t, N>));
}

// The stores of the 16-bit floats round to nearest even. The only NaN that they meet is the canonical one.
struct BFloat16 {
  using Lane = float;
  static constexpr size_t kSize = 2;

  template <size_t N>
  static Vector<float, N> load(const std::byte* from) {
    return bits_as<Vector<float, N>>(load_16_bits<N>(from) << 16);
  }

  template <size_t N>
  static void store(std::byte* to, Vector<float, N> value) {
    const auto bits = bits_as<Vector<uint32_t, N>>(value);
    store_16_bits<N>(to, (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
  }
};

struct Float16 {
  using Lane = float;
  static constexpr size_t kSize = 2;
  static constexpr uint32_t kBiasGap = (127 - 15) << 23;

  template <size_t N>
  static Vector<float, N> load(const std::byte* from) {
    using Floats = Vector<float, N>;
    using Bits = Vector<uint32_t, N>;
#ifdef __F16C__
    if constexpr (N == 8) {
      return _mm256_cvtph_ps(bits_as<__m128i>(Plain<uint16_t>::load<N>(from)));
    }
#endif
#ifdef __AVX512F__
    if constexpr (N == 16) {
      return _mm512_maskz_cvtph_ps(0xFFFF, bits_as<__m256i>(Plain<uint16_t>::load<N>(from)));
    }
#endif
    const Bits half = load_16_bits<N>(from);
    const Bits magnitude = half & 0x7FFF;
    const Floats subnormal = __builtin_convertvector(bits_as<Vector<int32_t, N>>(magnitude), Floats) * 0x1p-24F;
    Bits bits = (magnitude << 13) + kBiasGap;
    bits = magnitude >= 0x7C00 ? bits | 0x7F800000 : bits;
    bits = magnitude < 0x0400 ? bits_as<Bits>(subnormal) : bits;
    return bits_as<Floats>(bits | (half & 0x8000) << 16);
  }

  template <size_t N>
  static void store(std::byte* to, Vector<float, N> value) {
    using Bits = Vector<uint32_t, N>;
#ifdef __F16C__
    if constexpr (N == 8) {
      return Plain<uint16_t>::store<N>(to, bits_as<Vector<uint16_t, N>>(_mm256_cvtps_ph(value, 0)));
    }
#endif
#ifdef __AVX512F__
    if constexpr (N == 16) {
      return Plain<uint16_t>::store<N>(to, bits_as<Vector<uint16_t, N>>(_mm512_maskz_cvtps_ph(0xFFFF, value, 0)));
    }
#endif
    const auto bits = bits_as<Bits>(value);
    const Bits magnitude = bits & 0x7FFFFFFF;
    // Floats next to 0.5 are 2^-24 apart, as subnormal halves are, so this addition does their rounding.
    const Bits subnormal = bits_as<Bits>(bits_as<Vector<float, N>>(magnitude) + 0.5F) - bits_as<uint32_t>(0.5F);
    Bits half = (magnitude - kBiasGap + 0x0FFF + ((magnitude >> 13) & 1)) >> 13;
    half = magnitude < bits_as<uint32_t>(0x1p-14F) ? subnormal : half;
    half = magnitude >= bits_as<uint32_t>(0x1p16F) ? Bits{} + 0x7C00 : half;
    half = magnitude > 0x7F800000 ? Bits{} + 0x7E00 : half;
    store_16_bits<N>(to, half | (bits >> 16 & 0x8000));
  }
};

}  // namespace lockstep::LOCKSTEP_ISA
