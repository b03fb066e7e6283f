package settle.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.junit.jupiter.api.Test;

class HintsTest {
  private final JobGraph graph = Graphs.chain();

  @Test
  void findsOperatorsByNameOrUid() throws Refusal {
    var vertices = graph.getVerticesSortedTopologicallyFromSources();
    for (var name : List.of("cars", "Source: cars", "parse", "p-1")) {
      assertEquals(List.of(vertices.get(0)), Hints.find(graph, name));
    }
    assertEquals(List.of(vertices.get(2)), Hints.find(graph, "out"));
    assertTrue(
        assertThrows(Refusal.class, () -> Hints.find(graph, "car"))
            .getMessage()
            .endsWith("[cars, count, out, parse]"));
  }

  @Test
  void readsNamesAndLabelsThatHoldDots() throws Exception {
    var config =
        Configuration.fromMap(
            Map.of(
                "settle.operator.db.cars.Node",
                "a",
                "settle.operator.db.cars.requires.topology.io/zone",
                "z"));
    assertEquals(
        Map.of(
            "db.cars",
            Json.MAPPER.readTree("{\"node\": \"a\", \"requires\": {\"topology.io/zone\": \"z\"}}")),
        Hints.read(config));
  }

  @Test
  void refusesMisspeltSettings() {
    assertThrows(
        Refusal.class,
        () -> Hints.read(Configuration.fromMap(Map.of("settle.operator.cars.nodes", "a"))));
    assertThrows(
        Refusal.class,
        () -> Options.check(Configuration.fromMap(Map.of("settle.operators.cars.node", "a"))));
  }

  @Test
  void chainAddsDemandsAndMustAgreeOnItsNode() throws Exception {
    var vertex = Spec.vertices(graph).get(0);
    Hints.merge(vertex, Json.MAPPER.readTree("{\"node\": \"a\", \"demand\": {\"cpu\": 1}}"));
    Hints.merge(vertex, Json.MAPPER.readTree("{\"node\": \"a\", \"demand\": {\"cpu\": 0.5}}"));
    assertEquals(1.5, vertex.hints.at("/demand/cpu").asDouble());
    assertThrows(Refusal.class, () -> Hints.merge(vertex, Json.object().put("node", "b")));
  }
}
