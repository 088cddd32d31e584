package io.lockstep.spark.internal.task;

import io.lockstep.ProcessGroup;
import io.lockstep.spark.internal.settings.Settings;
import org.apache.spark.TaskContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Chooses a task's device and back end. The group refuses to open on a back end that is not available. */
final class TaskDevice {
    private static final Logger LOG = LoggerFactory.getLogger(TaskDevice.class);

    private TaskDevice() {}

    static void configure(ProcessGroup.Builder builder, TaskContext task, Settings settings) {
        String backend = settings.get(Settings.BACKEND);
        if (!backend.equals(Settings.AUTO)) {
            builder.backend(backend);
        } else if (task.partitionId() == 0 && !task.resourcesJMap().isEmpty()) {
            LOG.warn(
                    "The tasks hold {}, but their collectives run on the cpu. Set {}=cpu to say that this is meant",
                    task.resourcesJMap().keySet(),
                    Settings.BACKEND.key());
        }
    }
}
