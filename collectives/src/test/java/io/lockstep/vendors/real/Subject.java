package io.lockstep.vendors.real;

import java.util.List;

/**
 * A function, constant or structure, and all that its binding takes for granted.
 *
 * @param declared C++ that compiles only if the header has the name
 * @param optional whether Lockstep does without it in releases that lack it
 */
record Subject(String name, String declared, boolean optional, List<Claim> claims) {
    /** One line of C++, which fails to compile or prints its own number if the claim is false. */
    record Claim(String code, String finding) {
        static Claim that(String condition, String finding) {
            return new Claim("static_assert(" + condition + ");", finding);
        }

        static Claim atRunTime(String condition, String finding) {
            String print = "std::printf(\"%d\\n\", __LINE__)";
            return new Claim("AT_START((" + condition + ") || " + print + ");", finding);
        }
    }
}
