package io.lockstep.vendors.real;

import com.sun.jna.Library;
import com.sun.jna.Structure;
import io.lockstep.vendors.real.Subject.Claim;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/** Reads a binding by reflection, and states it in the terms of {@code abi_traits.h}. */
final class Subjects {
    private final Header header;
    private final List<Subject> subjects = new ArrayList<>();

    private Subjects(Header header) {
        this.header = header;
    }

    static List<Subject> of(Header header) throws ReflectiveOperationException {
        Subjects reader = new Subjects(header);
        reader.add(header.binding(), false);
        reader.subjects.sort(Comparator.comparing(Subject::name));
        return reader.subjects;
    }

    static List<Method> functionsOf(Class<?> binding) {
        return Arrays.stream(binding.getDeclaredMethods())
                .filter(method -> Modifier.isAbstract(method.getModifiers()))
                .toList();
    }

    private void add(Class<?> binding, boolean optional) throws ReflectiveOperationException {
        for (Method function : functionsOf(binding)) {
            subjects.add(function(function, optional));
        }
        for (Field constant : binding.getDeclaredFields()) {
            subjects.add(constant(constant, optional));
        }
        for (Class<?> nested : binding.getDeclaredClasses()) {
            if (Library.class.isAssignableFrom(nested)) {
                add(nested, true);
            } else {
                subjects.add(structure(nested.asSubclass(Structure.class), optional));
            }
        }
    }

    private Subject function(Method function, boolean optional) {
        String name = function.getName();
        String signature = "Signature<decltype(" + name + ")>::";
        int arity = function.getParameterCount();
        List<Claim> claims = new ArrayList<>();
        claims.add(Claim.that(
                "std::string_view(EXPANDED(%s)) == \"%s\"".formatted(name, name),
                "a macro redirects the name to another symbol"));
        claims.add(new Claim("extern \"C\" %sPlain %s;".formatted(signature, name), "it has no C linkage"));
        claims.add(Claim.that(signature + "kArity == " + arity, "its number of arguments is not " + arity));
        claims.add(shape(signature + "Result", function.getReturnType(), "the result"));
        for (int i = 0; i < arity; i++) {
            claims.add(
                    shape(signature + "Argument<" + i + ">", function.getParameterTypes()[i], "argument " + (i + 1)));
        }
        return new Subject(name, "static_assert(sizeof(&" + name + "));", optional, claims);
    }

    private static Subject constant(Field constant, boolean optional) throws IllegalAccessException {
        String name = constant.getName();
        long value = constant.getLong(null);
        String condition = "(long long) (%s) == %dLL".formatted(name, value);
        String finding = "its value is not " + value;
        // A long may be a handle, and a cast to a pointer is no constant expression.
        Claim claim =
                constant.getType() == long.class ? Claim.atRunTime(condition, finding) : Claim.that(condition, finding);
        return new Subject(name, "static_assert(sizeof(" + name + "));", optional, List.of(claim));
    }

    private Subject structure(Class<? extends Structure> type, boolean optional) throws ReflectiveOperationException {
        String name = type.getSimpleName();
        Structure instance = type.getConstructor().newInstance();
        List<Claim> claims = new ArrayList<>();
        boolean prefix = header.prefixes().contains(name);
        claims.add(Claim.that(
                "sizeof(%s) %s %d".formatted(name, prefix ? ">=" : "==", instance.size()),
                "its size is %s %d bytes".formatted(prefix ? "below" : "not", instance.size())));
        Method offsetOf = Structure.class.getDeclaredMethod("fieldOffset", String.class);
        offsetOf.setAccessible(true);
        for (String field : type.getAnnotation(Structure.FieldOrder.class).value()) {
            Object offset = offsetOf.invoke(instance, field);
            claims.add(Claim.that(
                    "offsetof(%s, %s) == %s".formatted(name, field, offset),
                    "field %s is not at offset %s".formatted(field, offset)));
            String member = "decltype(" + name + "::" + field + ")";
            claims.add(
                    type.getField(field).get(instance) instanceof byte[] bytes
                            ? Claim.that(
                                    "sizeof(%s) == %d".formatted(member, bytes.length),
                                    "field %s is not %d bytes".formatted(field, bytes.length))
                            : shape(member, type.getField(field).getType(), "field " + field));
        }
        return new Subject(name, "static_assert(sizeof(" + name + "));", optional, claims);
    }

    /** The claim that the C type {@code c} is passed as JNA passes {@code java}. */
    private Claim shape(String c, Class<?> java, String place) {
        String pointee = "Pointee<" + c + ">";
        String isNot = place + " is not ";
        if (java == void.class) {
            return Claim.that("std::is_void_v<" + c + ">", isNot + "void");
        } else if (java == byte.class) {
            return Claim.that("kIsInteger<" + c + ", 1>", isNot + "a byte");
        } else if (java == int.class) {
            return Claim.that("kIsInteger<" + c + ", 4>", isNot + "a 32-bit integer or enum");
        } else if (java == long.class) {
            return Claim.that("kIsWord<" + c + ">", isNot + "a 64-bit integer or pointer");
        } else if (java == String.class) {
            return Claim.that("std::is_same_v<" + pointee + ", char>", isNot + "a C string");
        } else if (java == int[].class) {
            return Claim.that("kIsInteger<" + pointee + ", 4>", isNot + "a pointer to a 32-bit integer or enum");
        } else if (java == long[].class) {
            return Claim.that("kIsWord<" + pointee + ">", isNot + "a pointer to a 64-bit integer or pointer");
        } else if (java == byte[].class) {
            return Claim.that(
                    "kIsInteger<%s, 1> || kIsStruct<%s, %d>".formatted(pointee, pointee, header.bufferBytes()),
                    isNot + "a pointer to bytes or to a structure of " + header.bufferBytes() + " bytes");
        }
        Class<?> structure = java.isArray() ? java.getComponentType() : java;
        if (!Structure.class.isAssignableFrom(structure)) {
            throw new IllegalArgumentException("The header check has no rule for " + java.getTypeName());
        }
        String name = structure.getSimpleName();
        return Structure.ByValue.class.isAssignableFrom(java)
                ? Claim.that("std::is_same_v<%s, %s>".formatted(c, name), isNot + name + " by value")
                : Claim.that("std::is_same_v<%s, %s>".formatted(pointee, name), isNot + "a pointer to " + name);
    }
}
