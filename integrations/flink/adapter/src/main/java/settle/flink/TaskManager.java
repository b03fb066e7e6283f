package settle.flink;

import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;

/**
 * A TaskManager as the JobManager lists it.
 *
 * @param node the settle node that it names, or "" for none
 * @param heardAt the time of its last heartbeat, in milliseconds by the JobManager's clock
 * @param slotMemory the mebibytes of managed memory in one of its default slots
 * @param freeMemory the mebibytes of managed memory that no slot holds
 * @param free what is left of each external resource
 */
record TaskManager(
    String id,
    String node,
    long heardAt,
    int slotMemory,
    int freeMemory,
    Map<String, Double> free) {
  private static final String NODE_PREFIX = "settle_node_";

  static TaskManager read(JsonNode listed) {
    Map<String, Double> free = new TreeMap<>();
    String node = "";
    for (Map.Entry<String, JsonNode> resource :
        listed.at("/totalResource/extendedResources").properties()) {
      String name = resource.getKey();
      free.put(name, listed.at("/freeResource/extendedResources").path(name).asDouble());
      if (name.startsWith(NODE_PREFIX)) {
        node =
            URLDecoder.decode(
                name.substring(NODE_PREFIX.length()).replace('_', '%'), StandardCharsets.UTF_8);
      }
    }
    int slotMemory =
        listed.at("/totalResource/managedMemory").asInt()
            / Math.max(1, listed.path("slotsNumber").asInt());
    return new TaskManager(
        listed.path("id").asText(),
        node,
        listed.path("timeSinceLastHeartbeat").asLong(),
        slotMemory,
        listed.at("/freeResource/managedMemory").asInt(),
        free);
  }

  /** Returns the external resource that only its node has. */
  String nodeResource() {
    return free.keySet().stream()
        .filter(name -> name.startsWith(NODE_PREFIX))
        .findAny()
        .orElseThrow();
  }

  static Set<String> nodes(List<TaskManager> all) {
    return all.stream()
        .map(TaskManager::node)
        .filter(node -> !node.isEmpty())
        .collect(Collectors.toCollection(TreeSet::new));
  }
}
