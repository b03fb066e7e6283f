package settle.flink;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.OperatorIDPair;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.JobVertex;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;

/** Reads what a user says of operators, in settings such as settle.operator.cars.node. */
final class Hints {
  static final String PREFIX = "settle.operator.";

  private static final Pattern KEY =
      Pattern.compile(
          "(.+?)\\.(?:(node|endpoint|rate|state)|(demand|requires)\\.(.+))",
          Pattern.CASE_INSENSITIVE);

  /** What Flink adds to the name that a user gave an operator or a table. */
  private static final Pattern DECORATION =
      Pattern.compile("^(Source|Sink): |(\\[\\d+])?(: (Writer|Committer))?$");

  private Hints() {}

  static String plainName(String operator) {
    return DECORATION.matcher(operator).replaceAll("");
  }

  /**
   * Gives each vertex the hints of its operators. The agent reads their units and checks their
   * nodes.
   */
  static void apply(Configuration config, JobGraph graph, JobRecord job, Agent agent)
      throws IOException, Refusal {
    for (Map.Entry<String, ObjectNode> hint : read(config).entrySet()) {
      JsonNode endpoint = hint.getValue().remove("endpoint");
      if (endpoint != null) {
        connect(graph, job, hint.getKey(), endpoint.asText().strip());
      }
      ObjectNode query = Json.object().put("name", job.query).put("engine", job.engine);
      query.putArray("operators").add(hint.getValue().put("name", Spec.validName(hint.getKey())));
      JsonNode inBaseUnits = agent.validate(query).at("/operators/0");
      for (JobVertex vertex : find(graph, hint.getKey())) {
        merge(job.vertex(vertex.getID().toString()), inBaseUnits);
      }
    }
  }

  /** Returns the hints as written, by the operator's name or uid. */
  static Map<String, ObjectNode> read(Configuration config) throws Refusal {
    Map<String, ObjectNode> hints = new TreeMap<>();
    for (Map.Entry<String, String> setting : config.toMap().entrySet()) {
      if (!setting.getKey().startsWith(PREFIX)) {
        continue;
      }
      Matcher key = KEY.matcher(setting.getKey().substring(PREFIX.length()));
      if (!key.matches()) {
        throw new Refusal(
            "%s must end in .node, .endpoint, .rate, .state, .demand.RESOURCE or .requires.LABEL",
            setting.getKey());
      }
      ObjectNode hint = hints.computeIfAbsent(key.group(1), name -> Json.object());
      if (key.group(2) != null) {
        hint.put(key.group(2).toLowerCase(Locale.ROOT), setting.getValue());
      } else {
        hint.withObjectProperty(key.group(3).toLowerCase(Locale.ROOT))
            .put(key.group(4), setting.getValue());
      }
    }
    return hints;
  }

  /** Has a source read from an endpoint, or a sink write to one. */
  static void connect(JobGraph graph, JobRecord job, String name, String endpoint) throws Refusal {
    for (Match match : matches(graph, name)) {
      Vertex vertex = job.vertex(match.vertex().getID().toString());
      if (match.name().startsWith("Source: ")) {
        vertex.readsFrom.add(endpoint);
      } else if (match.name().startsWith("Sink: ") || match.name().endsWith(": Writer")) {
        vertex.writesTo.add(endpoint);
      } else if (!match.name().endsWith(": Committer")) {
        throw new Refusal(
            "%s%s.endpoint is for a source or a sink, and \"%s\" is neither",
            PREFIX, name, match.name());
      }
    }
  }

  /** An operator, by the name that Flink gives it, and its vertex. */
  private record Match(JobVertex vertex, String name) {}

  /** Returns the vertices that hold an operator of that uid or, failing that, of that name. */
  static List<JobVertex> find(JobGraph graph, String name) throws Refusal {
    return matches(graph, name).stream().map(Match::vertex).distinct().toList();
  }

  private static List<Match> matches(JobGraph graph, String name) throws Refusal {
    List<Match> byUid = new ArrayList<>();
    List<Match> byName = new ArrayList<>();
    Set<String> known = new TreeSet<>();
    for (JobVertex vertex : graph.getVertices()) {
      for (OperatorIDPair operator : vertex.getOperatorIDs()) {
        String full = Objects.toString(operator.getUserDefinedOperatorName(), vertex.getName());
        known.add(plainName(full));
        if (name.equals(operator.getUserDefinedOperatorUid())) {
          byUid.add(new Match(vertex, full));
        } else if (name.equals(full) || name.equals(plainName(full))) {
          byName.add(new Match(vertex, full));
        }
      }
    }
    if (byUid.isEmpty() && byName.isEmpty()) {
      throw new Refusal(
          "%s%s names no operator or uid of the job; its operators are %s", PREFIX, name, known);
    }
    return byUid.isEmpty() ? byName : byUid;
  }

  /** Adds an operator's hints, in base units, to those of the others in its chain. */
  static void merge(Vertex vertex, JsonNode hint) throws Refusal {
    ObjectNode all = vertex.hints;
    for (String field : List.of("node", "rate")) {
      agree(vertex, all, field, hint.get(field));
    }
    for (Map.Entry<String, JsonNode> label : hint.path("requires").properties()) {
      agree(vertex, all.withObjectProperty("requires"), label.getKey(), label.getValue());
    }
    for (Map.Entry<String, JsonNode> amount : hint.path("demand").properties()) {
      add(all.withObjectProperty("demand"), amount.getKey(), amount.getValue());
    }
    if (hint.has("state")) {
      add(all, "state", hint.get("state"));
    }
  }

  private static void add(ObjectNode sums, String field, JsonNode amount) {
    sums.put(field, sums.path(field).asDouble() + amount.asDouble());
  }

  private static void agree(Vertex vertex, ObjectNode fields, String field, JsonNode value)
      throws Refusal {
    if (value == null) {
      return;
    }
    JsonNode earlier = fields.replace(field, value);
    if (earlier != null && !earlier.equals(value)) {
      throw new Refusal(
          "Flink chains \"%s\" into one task, which is given both %s and %s as its %s; give one, or"
              + " part the chain with -Dpipeline.operator-chaining.enabled=false",
          vertex.name, earlier, value, field);
    }
  }
}
