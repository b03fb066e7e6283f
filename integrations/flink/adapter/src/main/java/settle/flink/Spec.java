package settle.flink;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.JobVertex;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ArrayNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;

/**
 * Turns a job into a query, and its measurements into a profile.
 *
 * <p>Every operator runs whole on one node. A vertex that is too large for that becomes several
 * operators, each with a whole number of its subtasks. So Flink can run any plan exactly.
 */
final class Spec {
  /** The guesses that stand until Flink has measured the job. */
  private static final double SOURCE_BYTES_PER_SECOND = 100e3;

  private static final double SELECTIVITY = 0.5;
  private static final double CORES_PER_SUBTASK = 0.05;

  /**
   * Flink does not count what a vertex exchanges with an endpoint. It is taken to be this many
   * times the vertex's streams, which draws the vertex to the endpoint.
   */
  private static final double ENDPOINT_FACTOR = 1.1;

  /** An endpoint has whatever its readers take. */
  private static final double ENDPOINT_BYTES_PER_SECOND = 1e12;

  /** Bounds the streams between two vertices, which grow as its square. */
  private static final int MAX_PARTS = 32;

  private final JobRecord job;

  /** Bytes per second, by the reader's id and then the sender's. */
  private final Map<String, Map<String, Double>> rates = new HashMap<>();

  /** The largest of each vertex's streams. */
  private final Map<String, Double> outputs = new HashMap<>();

  private record Part(String name, int subtasks, double fraction) {}

  Spec(JobRecord job) {
    this.job = job;
    Map<String, Double> guesses = new HashMap<>();
    for (Vertex vertex : job.vertices) { // senders come first
      Map<String, Double> read = new HashMap<>();
      for (String from : vertex.inputs) {
        double rate =
            job.vertex(from)
                .hints
                .path("rate")
                .asDouble(vertex.readRates.getOrDefault(from, guesses.get(from)));
        read.put(from, rate);
        outputs.merge(from, rate, Math::max);
      }
      rates.put(vertex.id, read);
      double entering = read.values().stream().mapToDouble(rate -> rate).sum();
      guesses.put(vertex.id, read.isEmpty() ? SOURCE_BYTES_PER_SECOND : SELECTIVITY * entering);
    }
  }

  /** Returns the vertices of a graph, senders first, under names that a query allows. */
  static List<Vertex> vertices(JobGraph graph) {
    List<Vertex> vertices = new ArrayList<>();
    Set<String> taken = new HashSet<>();
    for (JobVertex chain : graph.getVerticesSortedTopologicallyFromSources()) {
      Vertex vertex = new Vertex();
      vertex.id = chain.getID().toString();
      vertex.parallelism = chain.getParallelism();
      chain
          .getInputs()
          .forEach(edge -> vertex.inputs.add(edge.getSource().getProducer().getID().toString()));
      String name =
          validName(
              Stream.of(chain.getName().split(" -> "))
                  .map(Hints::plainName)
                  .distinct()
                  .collect(Collectors.joining(" > ")));
      vertex.name = name;
      for (int n = 2; !taken.add(vertex.name); n++) {
        vertex.name = name + " " + n;
      }
      vertices.add(vertex);
    }
    return vertices;
  }

  /** Returns text cut and cleaned so that it can name a query or an operator. */
  static String validName(String text) {
    String clean = text.replaceAll("[/\\\\?#%~+.\\p{C}\\uFFFD]|[\\p{Z}&&[^ ]]", "-").strip();
    final int maxCodePoints = 56; // of up to four bytes each, with room for a suffix
    int end =
        clean.offsetByCodePoints(
            0, Math.min(maxCodePoints, clean.codePointCount(0, clean.length())));
    return clean.isEmpty() ? "unnamed" : clean.substring(0, end).strip();
  }

  private static List<Part> parts(Vertex vertex) {
    List<Part> parts = new ArrayList<>();
    for (int i = 0; i < vertex.parts; i++) {
      int subtasks = (vertex.parallelism + vertex.parts - 1 - i) / vertex.parts;
      String name =
          vertex.parts == 1
              ? vertex.name
              : "%s (%d of %d)".formatted(vertex.name, i + 1, vertex.parts);
      parts.add(new Part(name, subtasks, (double) subtasks / vertex.parallelism));
    }
    return parts;
  }

  /** Returns what the user gave, raised to the cores that were measured. */
  private static Map<String, Double> demand(Vertex vertex) {
    Map<String, Double> demand = new TreeMap<>();
    vertex
        .hints
        .path("demand")
        .properties()
        .forEach(amount -> demand.put(amount.getKey(), amount.getValue().asDouble()));
    if (vertex.cores != null) {
      demand.merge("cpu", vertex.cores, Math::max);
    }
    demand.putIfAbsent("cpu", CORES_PER_SUBTASK * vertex.parallelism);
    return demand;
  }

  /** Returns the bytes per second that a part reads, by the name of each sending part. */
  private Map<String, Double> inputs(Vertex vertex, Part part) {
    Map<String, Double> inputs = new LinkedHashMap<>();
    for (String from : vertex.inputs) {
      for (Part sender : parts(job.vertex(from))) {
        inputs.put(
            sender.name(), rates.get(vertex.id).get(from) * sender.fraction() * part.fraction());
      }
    }
    for (String endpoint : vertex.readsFrom) {
      inputs.put(
          validName("from " + endpoint),
          part.fraction() * ENDPOINT_FACTOR * sent(vertex) / vertex.readsFrom.size());
    }
    return inputs;
  }

  /** Returns the bytes per second of all a vertex's streams or, where it has none, a guess. */
  private double sent(Vertex vertex) {
    return outputs.containsKey(vertex.id)
        ? rates.values().stream().mapToDouble(read -> read.getOrDefault(vertex.id, 0.0)).sum()
        : vertex.hints.path("rate").asDouble(SOURCE_BYTES_PER_SECOND);
  }

  /** Returns the bytes per second of a vertex's largest stream, to a reader or to an endpoint. */
  private double output(Vertex vertex) {
    double output = outputs.getOrDefault(vertex.id, 0.0);
    if (vertex.writesTo.isEmpty()) {
      return output;
    }
    double read = rates.get(vertex.id).values().stream().mapToDouble(rate -> rate).sum();
    double written = vertex.inputs.isEmpty() ? sent(vertex) : ENDPOINT_FACTOR * read;
    return Math.max(output, vertex.hints.path("rate").asDouble(written));
  }

  /**
   * Returns an operator for each endpoint that the job reads from, and for each that it writes to.
   */
  private Collection<ObjectNode> endpoints() {
    Map<String, ObjectNode> operators = new TreeMap<>();
    BiFunction<String, String, ObjectNode> pinned =
        (direction, endpoint) ->
            operators.computeIfAbsent(
                validName(direction + endpoint),
                name -> Json.object().put("name", name).put("node", endpoint));
    for (Vertex vertex : job.vertices) {
      for (String endpoint : vertex.readsFrom) {
        pinned.apply("from ", endpoint).put("rate", ENDPOINT_BYTES_PER_SECOND);
      }
      for (String endpoint : vertex.writesTo) {
        ArrayNode inputs = pinned.apply("to ", endpoint).withArrayProperty("inputs");
        parts(vertex).forEach(part -> inputs.add(part.name()));
      }
    }
    return operators.values();
  }

  private ObjectNode sizes(Vertex vertex, Part part) {
    return Json.object()
        .put("rate", part.fraction() * output(vertex))
        .put("state", part.fraction() * vertex.hints.path("state").asDouble(vertex.stateBytes));
  }

  ObjectNode query() {
    ObjectNode query =
        Json.object()
            .put("name", job.query)
            .put("space", job.space)
            .put("engine", job.engine)
            .put("on_move", "restart");
    job.rules.forEach(query::put);
    ArrayNode operators = query.putArray("operators");
    for (Vertex vertex : job.vertices) {
      for (Part part : parts(vertex)) {
        ObjectNode operator = vertex.hints.deepCopy().put("name", part.name());
        operator.setAll(sizes(vertex, part));
        operator.put("adapt", !vertex.hints.path("demand").has("cpu"));
        demand(vertex)
            .forEach(
                (resource, amount) ->
                    operator.withObjectProperty("demand").put(resource, amount * part.fraction()));
        inputs(vertex, part)
            .forEach(
                (from, rate) ->
                    operator
                        .withArrayProperty("inputs")
                        .addObject()
                        .put("from", from)
                        .put("rate", rate));
        operator.putObject("config").put("vertex", vertex.id).put("subtasks", part.subtasks());
        operators.add(operator);
      }
    }
    operators.addAll(endpoints());
    return query;
  }

  /** Returns the measurements of each share. A vertex's subtasks count as equal. */
  ObjectNode profile(List<Assignments.Share> shares) {
    ObjectNode nodes = Json.object();
    for (Assignments.Share share : shares) {
      Vertex vertex = job.vertex(share.vertex());
      Part part =
          new Part(share.id(), share.subtasks(), (double) share.subtasks() / vertex.parallelism);
      ObjectNode measurement = sizes(vertex, part).put("id", share.id());
      measurement.set("inputs", Json.MAPPER.valueToTree(inputs(vertex, part)));
      if (vertex.cores != null) {
        measurement.putObject("use").put("cpu", vertex.cores * part.fraction());
      }
      nodes.withArrayProperty(share.node()).add(measurement);
    }
    return Json.object().set("nodes", nodes);
  }

  /**
   * Halves the parts that are about the largest in some resource, and reports whether any could be.
   */
  static boolean splitLargest(List<Vertex> vertices) {
    List<Vertex> divisible =
        vertices.stream()
            .filter(v -> !v.hints.has("node") && v.parts < Math.min(v.parallelism, MAX_PARTS))
            .toList();
    Map<String, Double> largest = new HashMap<>();
    divisible.forEach(
        v ->
            demand(v)
                .forEach(
                    (resource, amount) -> largest.merge(resource, amount / v.parts, Math::max)));
    for (Vertex vertex : divisible) {
      if (demand(vertex).entrySet().stream()
          .anyMatch(
              amount -> 2 * amount.getValue() / vertex.parts >= largest.get(amount.getKey()))) {
        vertex.parts = Math.min(2 * vertex.parts, Math.min(vertex.parallelism, MAX_PARTS));
      }
    }
    return !divisible.isEmpty();
  }
}
