package io.lockstep.internal.objects;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoException;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import java.lang.reflect.Modifier;
import java.util.Arrays;

/** A Scala {@code object}, such as {@code None}, is compared by identity, so it arrives as the reader's own. */
final class ScalaSingletonSerializer extends Serializer<Object> {
    private static final String INSTANCE = "MODULE$";

    static boolean serves(Class<?> type) {
        return type.getName().endsWith("$")
                && Arrays.stream(type.getDeclaredFields())
                        .anyMatch(field -> field.getName().equals(INSTANCE) && Modifier.isStatic(field.getModifiers()));
    }

    @Override
    public void write(Kryo kryo, Output output, Object singleton) {
        // Its class says it all.
    }

    @Override
    public Object read(Kryo kryo, Input input, Class<?> type) {
        try {
            return type.getField(INSTANCE).get(null);
        } catch (ReflectiveOperationException e) {
            throw new KryoException("Cannot get the instance of " + type, e);
        }
    }
}
