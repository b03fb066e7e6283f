package settle.flink;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.MissingNode;

/**
 * Learns a job's rates and use of processors from differences of Flink's totals. Flink's own
 * figures per second mislead for a minute after each start.
 */
final class Meter {
  private static final int FITTING_ROUNDS = 100;

  private final Duration window;
  private JsonNode before = MissingNode.getInstance();

  Meter(Duration window) {
    this.window = window;
  }

  /**
   * Takes the answer to GET /jobs/ID. At the end of a window it updates the vertices, and says so.
   */
  boolean measure(JsonNode now, List<Vertex> vertices) {
    if (now.findValues("metrics").stream()
        .anyMatch(totals -> !totals.path("write-bytes-complete").asBoolean())) {
      return false;
    }
    JsonNode start = before;
    double seconds = (now.path("now").asLong() - start.path("now").asLong()) / 1e3;
    boolean sameJob = now.path("jid").equals(start.path("jid"));
    if (sameJob && seconds < window.toSeconds()) {
      return false;
    }
    before = now;
    if (!sameJob) {
      return false;
    }
    Map<String, Double> written = new HashMap<>();
    Map<String, Double> read = new HashMap<>();
    Map<String, Double> cores = new HashMap<>();
    for (Vertex vertex : vertices) {
      if (listed(now, vertex).path("status").asText().equals("FINISHED")) {
        Stream.of(written, read, cores).forEach(figures -> figures.put(vertex.id, 0.0));
        continue;
      }
      ToDoubleFunction<String> gained =
          total ->
              listed(now, vertex).at("/metrics/" + total).asDouble()
                  - listed(start, vertex).at("/metrics/" + total).asDouble();
      double busy = gained.applyAsDouble("accumulated-busy-time");
      // The totals are fetched seconds before they are served, so they carry their own clock.
      double clock =
          (busy
                  + gained.applyAsDouble("accumulated-idle-time")
                  + gained.applyAsDouble("accumulated-backpressured-time"))
              / vertex.parallelism
              / 1e3;
      if (clock <= 0
          || gained.applyAsDouble("write-bytes") < 0
          || gained.applyAsDouble("read-bytes") < 0) {
        return false; // not fetched again, or the tasks have restarted
      }
      // A source of the old kind keeps no busy time.
      double elapsed = Double.isNaN(clock) ? seconds : clock;
      written.put(vertex.id, gained.applyAsDouble("write-bytes") / elapsed);
      read.put(vertex.id, gained.applyAsDouble("read-bytes") / elapsed);
      cores.put(vertex.id, Double.isNaN(clock) ? null : (Double) Math.max(0, busy / 1e3 / clock));
    }
    fit(vertices, written, read);
    vertices.forEach(vertex -> vertex.cores = cores.get(vertex.id));
    return true;
  }

  private static JsonNode listed(JsonNode job, Vertex vertex) {
    for (JsonNode listed : job.path("vertices")) {
      if (listed.path("id").asText().equals(vertex.id)) {
        return listed;
      }
    }
    return MissingNode.getInstance();
  }

  /**
   * Finds each stream's rate by iterative proportional fitting, since Flink counts only all that a
   * vertex writes and all that it reads.
   */
  static void fit(List<Vertex> vertices, Map<String, Double> written, Map<String, Double> read) {
    vertices.forEach(vertex -> vertex.inputs.forEach(from -> vertex.readRates.put(from, 1.0)));
    for (int round = 0; round < FITTING_ROUNDS; round++) {
      Map<String, Double> sent = new HashMap<>();
      vertices.forEach(
          vertex -> vertex.readRates.forEach((from, rate) -> sent.merge(from, rate, Double::sum)));
      for (Vertex vertex : vertices) {
        vertex.readRates.replaceAll(
            (from, rate) -> rate == 0 ? 0 : rate * written.get(from) / sent.get(from));
        double sum = vertex.readRates.values().stream().mapToDouble(rate -> rate).sum();
        vertex.readRates.replaceAll(
            (from, rate) -> rate == 0 ? 0 : rate * read.get(vertex.id) / sum);
      }
    }
  }

  /** Takes the size of each vertex's state from the details of a checkpoint. */
  static void weigh(JsonNode checkpoint, List<Vertex> vertices) {
    vertices.forEach(
        vertex ->
            vertex.stateBytes =
                checkpoint
                    .path("tasks")
                    .path(vertex.id)
                    .path("state_size")
                    .asDouble(vertex.stateBytes));
  }
}
