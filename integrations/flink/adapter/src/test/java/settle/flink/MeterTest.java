package settle.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.junit.jupiter.api.Test;

class MeterTest {
  private static Vertex vertex(String id, String... inputs) {
    var vertex = new Vertex();
    vertex.id = id;
    vertex.parallelism = 2;
    vertex.inputs.addAll(List.of(inputs));
    return vertex;
  }

  /** Where streams form no cycle, the totals leave only one answer. */
  @Test
  void findsEachStreamFromTotals() {
    var random = new Random(1);
    for (int trial = 0; trial < 200; trial++) {
      double ax = 1 + random.nextInt(100);
      double ay = 1 + random.nextInt(100);
      double by = 1 + random.nextInt(100);
      var vertices = List.of(vertex("a"), vertex("b"), vertex("x", "a"), vertex("y", "a", "b"));
      Meter.fit(
          vertices,
          Map.of("a", ax + ay, "b", by),
          Map.of("a", 0.0, "b", 0.0, "x", ax, "y", ay + by));
      assertEquals(ax, vertices.get(2).readRates.get("a"), 1e-9);
      assertEquals(ay, vertices.get(3).readRates.get("a"), 0.01 * (ay + by));
    }
  }

  /** Returns a job whose totals have run for some seconds when it is asked at another time. */
  private static ObjectNode job(String id, int askedSeconds, int seconds) {
    var job = Json.object().put("jid", id).put("now", 1000 * askedSeconds);
    for (var vertex : List.of("a", "b")) {
      job.withArrayProperty("vertices")
          .addObject()
          .put("id", vertex)
          .putObject("metrics")
          .put("write-bytes-complete", true)
          .put(vertex.equals("a") ? "write-bytes" : "read-bytes", 500 * seconds)
          .put("accumulated-busy-time", 600 * seconds)
          .put("accumulated-idle-time", 1400 * seconds);
    }
    return job;
  }

  @Test
  void finishedVertexSendsNothing() {
    var vertices = List.of(vertex("a"), vertex("b", "a"), vertex("table"));
    var meter = new Meter(Duration.ofSeconds(30));
    meter.measure(job("1", 10, 10), vertices);
    var later = job("1", 40, 40);
    later.withArrayProperty("vertices").addObject().put("id", "table").put("status", "FINISHED");
    assertTrue(meter.measure(later, vertices));
    assertEquals(0, vertices.get(2).cores);
  }

  @Test
  void usesTheClockOfTheTotalsAndSkipsRestarts() {
    var vertices = List.of(vertex("a"), vertex("b", "a"));
    var meter = new Meter(Duration.ofSeconds(30));
    assertFalse(meter.measure(job("1", 10, 10), vertices));
    assertFalse(meter.measure(job("1", 20, 20), vertices));
    assertTrue(meter.measure(job("1", 40, 31), vertices));
    assertEquals(500, vertices.get(1).readRates.get("a"), 1e-9);
    assertEquals(0.6, vertices.get(1).cores, 1e-9);
    assertFalse(meter.measure(job("1", 70, 5), vertices));
    assertFalse(meter.measure(job("2", 100, 40), vertices));
  }
}
