package io.lockstep.spark.internal.python;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lockstep.Permutation;
import io.lockstep.ReduceOp;
import io.lockstep.spark.Lockstep;
import io.lockstep.spark.RankedDataset;
import io.lockstep.spark.Reduction;
import java.time.Duration;
import java.util.Locale;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** Carries out a request of the Python package: a JSON object with a verb, its arguments and its options. */
public final class PythonVerbs {
    private static final ObjectMapper JSON = new ObjectMapper();

    /** Not static, since Py4J cannot call a static method of a class that it did not load itself. */
    public Dataset<Row> apply(Dataset<Row> frame, String json) throws JsonProcessingException {
        JsonNode request = JSON.readTree(json);
        RankedDataset ranked = withOptions(Lockstep.on(frame), request);
        String verb = request.required("verb").asText();
        return switch (verb) {
            case "allReduce" -> ranked.allReduce(reductions(request));
            case "withAllReduce" -> ranked.withAllReduce(reductions(request));
            case "reduceScatter" -> {
                JsonNode only = request.required("reductions").required(0);
                yield ranked.reduceScatter(op(only), column(only));
            }
            case "permute" -> ranked.permute(permutation(request));
            case "allGather" -> ranked.allGather();
            case "broadcast" -> ranked.broadcast(request.required("root").asInt());
            case "allToAll" -> ranked.allToAll(column(request));
            default ->
                throw new IllegalArgumentException("The session's lockstep.jar has no verb " + verb
                        + ": use a jar and a Python package of the same release");
        };
    }

    private static RankedDataset withOptions(RankedDataset plain, JsonNode request) {
        RankedDataset ranked = plain;
        if (request.hasNonNull("ranks")) {
            int count = request.get("ranks").asInt();
            ranked = request.hasNonNull("by")
                    ? ranked.ranks(count, request.get("by").asText())
                    : ranked.ranks(count);
        }
        if (request.hasNonNull("rankColumn")) {
            ranked = ranked.rankColumn(request.get("rankColumn").asText());
        }
        if (request.hasNonNull("backend")) {
            ranked = ranked.backend(request.get("backend").asText());
        }
        if (request.hasNonNull("timeoutMillis")) {
            ranked = ranked.timeout(
                    Duration.ofMillis(request.get("timeoutMillis").asLong()));
        }
        return ranked;
    }

    private static Reduction[] reductions(JsonNode request) {
        return elements(request.required("reductions"))
                .map(PythonVerbs::reduction)
                .toArray(Reduction[]::new);
    }

    private static Reduction reduction(JsonNode node) {
        Reduction reduction = Reduction.of(op(node), column(node));
        return node.hasNonNull("name") ? reduction.as(node.get("name").asText()) : reduction;
    }

    private static Permutation permutation(JsonNode request) {
        if (request.has("shift")) {
            return Permutation.shift(request.get("shift").asInt());
        }
        return Permutation.of(elements(request.required("pairs"))
                .map(pair -> elements(pair).mapToInt(JsonNode::asInt).toArray())
                .toArray(int[][]::new));
    }

    private static ReduceOp op(JsonNode node) {
        return ReduceOp.valueOf(node.required("op").asText().toUpperCase(Locale.ROOT));
    }

    private static String column(JsonNode node) {
        return node.required("column").asText();
    }

    private static Stream<JsonNode> elements(JsonNode array) {
        return StreamSupport.stream(array.spliterator(), false);
    }
}
