package io.lockstep.internal.objects;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import com.esotericsoftware.kryo.serializers.MapSerializer;
import java.util.LinkedHashMap;
import java.util.Map;

/** Keeps a map's order by access, which it has no getter for and which Kryo would drop. */
@SuppressWarnings("NonApiType") // It is about this one class.
final class LinkedHashMapSerializer extends MapSerializer<LinkedHashMap<Object, Object>> {
    @Override
    @SuppressWarnings("unchecked")
    protected void writeHeader(Kryo kryo, Output output, LinkedHashMap<Object, Object> map) {
        Map<Object, Object> probe = (Map<Object, Object>) map.clone();
        probe.clear();
        probe.put(false, 0);
        probe.put(true, 0);
        probe.put(false, 1);
        output.writeBoolean((Boolean) probe.keySet().iterator().next());
    }

    @Override
    protected LinkedHashMap<Object, Object> create(
            Kryo kryo, Input input, Class<? extends LinkedHashMap<Object, Object>> type, int size) {
        return new LinkedHashMap<>(size, 0.75f, input.readBoolean());
    }
}
