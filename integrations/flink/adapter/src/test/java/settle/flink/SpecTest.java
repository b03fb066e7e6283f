package settle.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.List;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.junit.jupiter.api.Test;

class SpecTest {
  private final JobRecord job = Graphs.record(Graphs.chain());
  private final Vertex source = job.vertices.get(0);
  private final Vertex count = job.vertices.get(1);

  @Test
  void givenRatesOutrankMeasuredOnes() {
    count.readRates.put(source.id, 7.0);
    assertEquals(7, new Spec(job).query().at("/operators/1/inputs/0/rate").asDouble());
    source.hints.put("rate", 9);
    assertEquals(9, new Spec(job).query().at("/operators/1/inputs/0/rate").asDouble());
  }

  @Test
  void partsAddUpToTheirVertex() {
    count.cores = 6.0;
    count.readRates.put(source.id, 700.0);
    for (count.parallelism = 1; count.parallelism < 12; count.parallelism++) {
      count.parts = 1;
      do {
        var parts =
            new Spec(job)
                .query().findParents("config").stream()
                    .filter(part -> part.at("/config/vertex").asText().equals(count.id))
                    .toList();
        assertEquals(count.parallelism, sum(parts, "/config/subtasks"));
        assertEquals(6, sum(parts, "/demand/cpu"), 1e-9);
        assertEquals(700, sum(parts, "/inputs/0/rate"), 1e-9);
      } while (Spec.splitLargest(job.vertices));
      assertEquals(count.parallelism, count.parts);
    }
  }

  private static double sum(List<JsonNode> parts, String field) {
    return parts.stream().mapToDouble(part -> part.at(field).asDouble()).sum();
  }

  @Test
  void endpointsFollowTheMeasuredStreams() throws Refusal {
    var graph = Graphs.chain();
    var job = Graphs.record(graph);
    Hints.connect(graph, job, "cars", "broker");
    Hints.connect(graph, job, "out", "db");
    assertThrows(Refusal.class, () -> Hints.connect(graph, job, "count", "db"));
    job.vertices.get(1).readRates.put(job.vertices.get(0).id, 1000.0);
    job.vertices.get(2).readRates.put(job.vertices.get(1).id, 10.0);
    JsonNode operators = new Spec(job).query().path("operators");
    assertEquals("from broker", operators.at("/0/inputs/0/from").asText());
    assertEquals(1100, operators.at("/0/inputs/0/rate").asDouble(), 1e-9);
    assertEquals(11, operators.at("/2/rate").asDouble(), 1e-9);
    assertEquals("broker", operators.at("/3/node").asText());
    assertEquals(
        "{\"name\":\"to db\",\"node\":\"db\",\"inputs\":[\"out\"]}", operators.get(4).toString());
  }

  @Test
  void namesAreReadableAndValid() {
    assertEquals(
        List.of("cars > parse", "count", "out"),
        job.vertices.stream().map(vertex -> vertex.name).toList());
    assertEquals("insert-into-db-t--", Spec.validName(" insert-into.db/t#\n"));
    assertEquals("unnamed", Spec.validName(" "));
  }
}
