package io.lockstep.internal.tensor;

/** The two 16-bit floats, which Java 17 lacks. Narrowing rounds once, to nearest even. */
final class Halves {
    private Halves() {}

    static double fromFloat16(short bits) {
        int exponent = (bits >> 10) & 0x1F;
        int fraction = bits & 0x3FF;
        if (exponent == 0) {
            return Math.copySign(fraction * 0x1p-24f, (float) bits);
        }
        int wideExponent = exponent == 0x1F ? 0xFF : exponent + 127 - 15;
        return Float.intBitsToFloat((bits & 0x8000) << 16 | wideExponent << 23 | fraction << 13);
    }

    static double fromBfloat16(short bits) {
        return Float.intBitsToFloat(bits << 16);
    }

    static short toFloat16(double value) {
        return narrow(value, 10, 15);
    }

    static short toBfloat16(double value) {
        return narrow(value, 7, 127);
    }

    /** Returns a double that rounds to a 16-bit float as the long itself would. */
    static double keepingRounding(long value) {
        // Low bits that a double would round away survive as one sticky bit.
        long low = 0xFFF;
        boolean fits = value > -(1L << 53) && value < (1L << 53);
        return (double) (fits || (value & low) == 0 ? value : (value & ~low) | 0x800);
    }

    private static short narrow(double value, int fractionBits, int bias) {
        int infinity = (2 * bias + 1) << fractionBits;
        if (Double.isNaN(value)) {
            return (short) (infinity | 1 << (fractionBits - 1));
        }
        int sign = (int) (Double.doubleToRawLongBits(value) >>> 48) & 0x8000;
        int exponent = Math.max(Math.getExponent(value), 1 - bias);
        if (exponent > bias) {
            return (short) (sign | infinity);
        }
        // The leading one, and a carry out of the fraction, both add to the exponent field.
        int steps = (int) Math.rint(Math.scalb(Math.abs(value), fractionBits - exponent));
        return (short) (sign | (((exponent + bias - 1) << fractionBits) + steps));
    }
}
