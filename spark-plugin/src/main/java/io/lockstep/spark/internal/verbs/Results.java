package io.lockstep.spark.internal.verbs;

import io.lockstep.spark.internal.compat.ScalaBridge;
import java.nio.ByteBuffer;
import org.apache.spark.SparkEnv;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.serializer.SerializerInstance;
import org.jspecify.annotations.Nullable;

/** A rank's value as bytes, the first of which says who wrote the rest. */
final class Results {
    private static final byte BY_SPARK = 0;
    private static final byte BY_JAVA = 1;

    private Results() {}

    /**
     * Spark's Kryo cannot write a record, and writes a {@code List.of} that it cannot read. On the driver it would be
     * too late to learn that, so the rank tries its bytes, and falls back on Java's serialization.
     */
    static byte[] encode(@Nullable Object value) {
        SparkEnv env = SparkEnv.get();
        if (env.serializer() instanceof JavaSerializer) {
            return write(env, BY_JAVA, value);
        }
        try {
            byte[] bytes = write(env, BY_SPARK, value);
            decode(env, bytes, Thread.currentThread().getContextClassLoader());
            return bytes;
        } catch (Exception unfit) {
            try {
                return write(env, BY_JAVA, value);
            } catch (Exception alsoUnfit) {
                var neither = new IllegalArgumentException(
                        "Cannot send the function's result by spark.serializer, nor by Java's serialization ("
                                + alsoUnfit + "): make its classes Serializable",
                        unfit);
                neither.addSuppressed(alsoUnfit);
                throw neither;
            }
        }
    }

    static @Nullable Object decode(SparkEnv env, byte[] bytes, ClassLoader loader) {
        ByteBuffer body = ByteBuffer.wrap(bytes, 1, bytes.length - 1);
        return serializer(env, bytes[0]).deserialize(body, loader, ScalaBridge.tag(Object.class));
    }

    /**
     * Adds the function's classes to the calling thread's, since a pool's thread does not see the application's jars.
     */
    static ClassLoader loaderFor(Object function) {
        ClassLoader own = function.getClass().getClassLoader();
        return new ClassLoader(Thread.currentThread().getContextClassLoader()) {
            @Override
            protected Class<?> findClass(String name) throws ClassNotFoundException {
                return Class.forName(name, false, own);
            }
        };
    }

    private static byte[] write(SparkEnv env, byte writer, @Nullable Object value) {
        ByteBuffer body = serializer(env, writer).serialize(value, ScalaBridge.tag(Object.class));
        return ByteBuffer.allocate(1 + body.remaining()).put(writer).put(body).array();
    }

    private static SerializerInstance serializer(SparkEnv env, byte writer) {
        return (writer == BY_JAVA ? env.closureSerializer() : env.serializer()).newInstance();
    }
}
