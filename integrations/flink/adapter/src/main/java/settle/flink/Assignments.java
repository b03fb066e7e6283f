package settle.flink;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;

/**
 * What settle wants of one job.
 *
 * @param shares those that remain once any move is over; in "prepare", the old ones too
 * @param hostDead whether the move under way leaves a node that settle holds to be dead
 */
record Assignments(
    long index,
    String state,
    List<String> reasons,
    long epoch,
    String phase,
    List<Share> shares,
    boolean hostDead) {
  /** Some subtasks of a vertex, which are one operator to settle. */
  record Share(String id, String node, String vertex, int subtasks) {}

  static Assignments read(JsonNode list) {
    List<String> reasons = new ArrayList<>();
    list.path("reasons").forEach(reason -> reasons.add(reason.asText()));
    List<Share> shares = new ArrayList<>();
    boolean hostDead = false;
    for (Map.Entry<String, JsonNode> node : list.path("nodes").properties()) {
      for (JsonNode assignment : node.getValue()) {
        JsonNode config = assignment.path("config");
        if (assignment.path("share").asDouble() > 0 && config.has("vertex")) {
          shares.add(
              new Share(
                  assignment.path("id").asText(),
                  node.getKey(),
                  config.path("vertex").asText(),
                  config.path("subtasks").asInt()));
        }
        hostDead |= !assignment.path("fetch").findValues("lost").isEmpty();
      }
    }
    return new Assignments(
        list.path("index").asLong(),
        list.path("state").asText(),
        reasons,
        list.path("epoch").asLong(),
        list.path("phase").asText(),
        shares,
        hostDead);
  }

  /** Reports whether the job has to stop for one of a higher priority. */
  boolean displaced() {
    return shares.isEmpty() && reasons.stream().anyMatch(text -> text.startsWith("displaced by "));
  }

  Layout layout() {
    Layout layout = new Layout();
    shares.forEach(share -> layout.add(share.vertex(), share.node(), share.subtasks()));
    return layout;
  }
}
