#include "kernels/fold.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>

#include "base/bytes.h"
#include "base/error.h"

namespace lockstep {
namespace {

constexpr std::array kArithmeticOps = {LOCKSTEP_SUM, LOCKSTEP_PRODUCT, LOCKSTEP_MIN, LOCKSTEP_MAX, LOCKSTEP_AVG};
constexpr std::array kBitwiseOps = {LOCKSTEP_BAND, LOCKSTEP_BOR, LOCKSTEP_BXOR};

// Long enough for two whole tiles of the widest vectors, and a tail.
constexpr size_t kFoldCount = 2 * 256 + 37;

template <class T>
using Columns = std::vector<std::vector<T>>;

class FoldTest : public testing::TestWithParam<Isa> {
 protected:
  void SetUp() override {
    if (!cpu_supports(GetParam())) {
      GTEST_SKIP() << "this processor lacks the instruction set";
    }
  }

  // Every buffer starts at an odd address.
  template <class Out, class In>
  static std::vector<Out> run(lockstep_dtype dtype, lockstep_reduce_op op, const Columns<In>& columns,
                              Stage stage = Stage::kWhole, int ranks = 0) {
    const size_t count = columns[0].size();
    Columns<std::byte> shifted;
    std::vector<const std::byte*> inputs;
    for (const std::vector<In>& column : columns) {
      inputs.push_back(&shifted.emplace_back(count * sizeof(In) + 1)[1]);
      std::memcpy(&shifted.back()[1], column.data(), count * sizeof(In));
    }
    std::vector<std::byte> out(count * sizeof(Out) + 1);
    std::byte* const output = &out[1];
    const Kernel kernel =
        select_kernel(dtype, op, stage, ranks > 0 ? ranks : static_cast<int>(columns.size()), GetParam());
    kernel.fold({inputs, {&output, 1}, count, kernel.divisor});
    std::vector<Out> result(count);
    std::memcpy(result.data(), output, count * sizeof(Out));
    return result;
  }

  template <class T>
  Columns<T> random_bits(size_t ranks) {
    Columns<T> columns(ranks, std::vector<T>(kFoldCount));
    for (std::vector<T>& column : columns) {
      std::generate(column.begin(), column.end(), [&] { return static_cast<T>(random_()); });
    }
    return columns;
  }

  template <class T>
  void check_integers(lockstep_dtype dtype) {
    for (const size_t ranks : {1U, 2U, 3U, 200U}) {
      const Columns<T> columns = random_bits<T>(ranks);
      for (int each = LOCKSTEP_SUM; each <= LOCKSTEP_BXOR; ++each) {
        const auto op = static_cast<lockstep_reduce_op>(each);
        std::vector<T> expected = columns[0];
        for (size_t i = 0; i < kFoldCount; ++i) {
          for (size_t rank = 1; rank < ranks; ++rank) {
            expected[i] = combine_integers(op, expected[i], columns[rank][i]);
          }
          expected[i] = static_cast<T>(expected[i] / static_cast<int64_t>(op == LOCKSTEP_AVG ? ranks : 1));
        }
        EXPECT_EQ(run<T>(dtype, op, columns), expected) << "type " << dtype << ", op " << op << ", ranks " << ranks;
      }
    }
  }

  template <class T>
  static T combine_integers(lockstep_reduce_op op, T left, T right) {
    const auto a = uint64_t{static_cast<std::make_unsigned_t<T>>(left)};
    const auto b = uint64_t{static_cast<std::make_unsigned_t<T>>(right)};
    const std::array<uint64_t, 8> by_op = {a + b, a * b, left < right ? a : b, left > right ? a : b, a + b, a & b,
                                           a | b, a ^ b};
    return static_cast<T>(by_op[op]);
  }

  template <class T>
  static T fold_floats(lockstep_reduce_op op, const std::vector<T>& values) {
    T result = values[0];
    for (const T next : std::span(values).subspan(1)) {
      const bool is_less = next < result || (next == result && std::signbit(next));
      const std::array<T, 5> by_op = {result + next, result * next, is_less ? next : result, is_less ? result : next,
                                      result + next};
      result = std::isnan(result) || std::isnan(next) ? std::numeric_limits<T>::quiet_NaN() : by_op[op];
    }
    return op == LOCKSTEP_AVG ? result / static_cast<T>(values.size()) : result;
  }

  template <class T, class Bits>
  void check_floats(lockstep_dtype dtype) {
    constexpr T kInfinity = std::numeric_limits<T>::infinity();
    const std::array<T, 8> awkward = {0,
                                      -T{0},
                                      kInfinity,
                                      -kInfinity,
                                      -std::numeric_limits<T>::quiet_NaN(),
                                      1e8,
                                      -1e8,
                                      std::numeric_limits<T>::denorm_min()};
    Columns<T> columns(3, std::vector<T>(kFoldCount));
    for (std::vector<T>& column : columns) {
      for (T& value : column) {
        value = random_() % 2 == 0 ? awkward[random_() % awkward.size()] : std::normal_distribution<T>()(random_);
      }
    }
    for (const lockstep_reduce_op op : kArithmeticOps) {
      const std::vector<Bits> actual = run<Bits>(dtype, op, columns);
      for (size_t i = 0; i < kFoldCount; ++i) {
        const T expected = fold_floats<T>(op, {columns[0][i], columns[1][i], columns[2][i]});
        ASSERT_EQ(actual[i], std::bit_cast<Bits>(std::isnan(expected) ? std::numeric_limits<T>::quiet_NaN() : expected))
            << "op " << op << " of " << columns[0][i] << ", " << columns[1][i] << ", " << columns[2][i];
      }
    }
  }

  // Widens every finite value, and narrows the floats at, just below and just above each midpoint between two.
  static void check_half(lockstep_dtype dtype, int fraction_bits, int bias) {
    const auto infinity = static_cast<uint16_t>((2 * bias + 1) << fraction_bits);
    const auto value_of = [&](int bits) {
      const int exponent = bits >> fraction_bits;
      const int fraction = (bits & ((1 << fraction_bits) - 1)) + (exponent > 0 ? 1 << fraction_bits : 0);
      return std::ldexp(fraction, std::max(exponent, 1) - bias - fraction_bits);
    };
    std::vector<uint16_t> halves;
    std::vector<float> values;
    std::vector<float> near_midpoints;
    std::vector<uint16_t> rounded;
    for (int bits = 0; bits < infinity; ++bits) {
      for (const int sign : {0, 0x8000}) {
        const double unit = sign == 0 ? 1 : -1;
        halves.push_back(static_cast<uint16_t>(sign | bits));
        values.push_back(static_cast<float>(unit * value_of(bits)));
        const auto middle = static_cast<float>(unit * (value_of(bits) + value_of(bits + 1)) / 2);
        near_midpoints.insert(near_midpoints.end(),
                              {std::nextafter(middle, 0.0F), middle, std::nextafter(middle, middle * 2)});
        for (const int step : {0, bits & 1, 1}) {
          rounded.push_back(static_cast<uint16_t>(sign | (bits + step)));
        }
      }
    }
    EXPECT_EQ((run<float, uint16_t>(dtype, LOCKSTEP_SUM, {halves}, Stage::kToPartial)), values);
    EXPECT_EQ((run<uint16_t, float>(dtype, LOCKSTEP_SUM, {near_midpoints}, Stage::kFromPartial)), rounded);

    const auto repeated = [](int bits) { return std::vector(kFoldCount, static_cast<uint16_t>(bits)); };
    EXPECT_EQ((run<uint16_t, uint16_t>(dtype, LOCKSTEP_SUM, {repeated(infinity - 1), repeated(infinity - 1)})),
              repeated(infinity));
    EXPECT_EQ((run<uint16_t, uint16_t>(dtype, LOCKSTEP_MAX, {repeated(infinity), repeated(0xFFFF)})),
              repeated(infinity | 1 << (fraction_bits - 1)));
  }

 private:
  std::mt19937_64 random_{2026};  // NOLINT(cert-msc51-cpp,cert-msc32-c): a failure must repeat.
};

TEST_P(FoldTest, IntegersWrapAndAveragesTruncate) {
  check_integers<int8_t>(LOCKSTEP_INT8);
  check_integers<uint8_t>(LOCKSTEP_UINT8);
  check_integers<int16_t>(LOCKSTEP_INT16);
  check_integers<int32_t>(LOCKSTEP_INT32);
  check_integers<int64_t>(LOCKSTEP_INT64);
}

TEST_P(FoldTest, FloatsFoldInOrderAndGiveOneNaN) {
  check_floats<float, uint32_t>(LOCKSTEP_FLOAT32);
  check_floats<double, uint64_t>(LOCKSTEP_FLOAT64);
}

TEST_P(FoldTest, HalvesConvertExactlyAndRoundToEven) {
  check_half(LOCKSTEP_FLOAT16, 10, 15);
  check_half(LOCKSTEP_BFLOAT16, 7, 127);
}

TEST_P(FoldTest, HalvesAccumulateInFloat32) {
  Columns<uint16_t> columns(5, std::vector<uint16_t>(kFoldCount, 0x3F80));  // 1
  columns[0].assign(kFoldCount, 0x4380);                                    // 256
  EXPECT_EQ(run<uint16_t>(LOCKSTEP_BFLOAT16, LOCKSTEP_SUM, columns), std::vector<uint16_t>(kFoldCount, 0x4382));
}

TEST_P(FoldTest, AnAverageIsDividedInItsLastStageAlone) {
  const Columns<float> columns(2, std::vector<float>(kFoldCount, 6));
  EXPECT_EQ(run<float>(LOCKSTEP_FLOAT32, LOCKSTEP_AVG, columns, Stage::kToPartial, 4)[0], 12);
  EXPECT_EQ(run<float>(LOCKSTEP_FLOAT32, LOCKSTEP_AVG, columns, Stage::kFromPartial, 4)[0], 3);
}

TEST_P(FoldTest, BooleansAreLogicalAndComeOutAsZeroOrOne) {
  Columns<uint8_t> columns(2);
  for (size_t i = 0; i < kFoldCount; ++i) {
    columns[0].push_back((i & 1) != 0 ? 2 : 0);
    columns[1].push_back((i & 2) != 0 ? 129 : 0);
  }
  const std::vector<std::pair<lockstep_reduce_op, std::string>> truth_tables = {
      {LOCKSTEP_SUM, "0111"}, {LOCKSTEP_MAX, "0111"},  {LOCKSTEP_BOR, "0111"}, {LOCKSTEP_PRODUCT, "0001"},
      {LOCKSTEP_MIN, "0001"}, {LOCKSTEP_BAND, "0001"}, {LOCKSTEP_BXOR, "0110"}};
  for (const auto& [op, table] : truth_tables) {
    const std::vector<uint8_t> actual = run<uint8_t>(LOCKSTEP_BOOL, op, columns);
    for (size_t i = 0; i < kFoldCount; ++i) {
      ASSERT_EQ(actual[i], table[i % 4] - '0') << "op " << op;
    }
  }
}

TEST_P(FoldTest, RefusesOpsThatATypeLacks) {
  for (const lockstep_reduce_op op : kBitwiseOps) {
    EXPECT_THROW(select_kernel(LOCKSTEP_FLOAT16, op, Stage::kWhole, 2, GetParam()), Error);
  }
  EXPECT_THROW(select_kernel(LOCKSTEP_BOOL, LOCKSTEP_AVG, Stage::kWhole, 2, GetParam()), Error);
}

INSTANTIATE_TEST_SUITE_P(EachInstructionSet, FoldTest, testing::Values(Isa::kBaseline, Isa::kAvx2, Isa::kAvx512));

}  // namespace
}  // namespace lockstep
