package io.lockstep.spark.internal.ui;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lockstep.spark.internal.cluster.Attempt;
import java.net.URLEncoder;

/** Links within Spark's UI, whose root is not empty behind a proxy such as YARN's. */
record Links(String root) {
    Html toGroup(Attempt attempt, String text) {
        return Html.link(root + "/" + CollectivesTab.PATH + "/group/" + query(attempt), text);
    }

    Html toStage(Attempt attempt, String text) {
        return Html.link(root + "/stages/stage/" + query(attempt), text);
    }

    Html toThreadDump(String executor) {
        return Html.link(root + "/executors/threadDump/?executorId=" + URLEncoder.encode(executor, UTF_8), "threads");
    }

    private static String query(Attempt attempt) {
        return "?id=" + attempt.stageId() + "&attempt=" + attempt.number();
    }
}
