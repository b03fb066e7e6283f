package settle.flink;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.flink.api.common.resources.ExternalResource;
import org.apache.flink.runtime.clusterframework.types.ResourceProfile;
import org.apache.flink.runtime.instance.SlotSharingGroupId;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.JobVertex;
import org.apache.flink.runtime.jobmanager.scheduler.SlotSharingGroup;

/**
 * Makes a job's slots ask for what only the chosen nodes have.
 *
 * <p>Chains and operator ids stay as Flink made them, so savepoints pass between placed and plain
 * runs. A request belongs to a vertex, so a vertex on several nodes cannot ask for any one of them.
 * It asks for a "spread" resource that all have, while a {@link Blocker} holds every unit of it but
 * those where its subtasks should go.
 */
final class Slots {
  private static final String SPREAD_PREFIX = "settle_spread_";

  private final List<TaskManager> managers;

  /** The spread resource that stands for each way of spreading subtasks over nodes. */
  private final Map<Map<String, Integer>, String> spreads = new LinkedHashMap<>();

  /** The vertices of each slot sharing group that the job will have. */
  private final Map<Sharing, List<JobVertex>> groups = new LinkedHashMap<>();

  /** Vertices share slots if the user let them, and they run on the same nodes. */
  private record Sharing(SlotSharingGroupId group, String resource) {}

  /** Changes the graph so that it runs as in the layout. */
  Slots(JobGraph graph, Layout layout, Set<String> needManagedMemory, List<TaskManager> managers)
      throws Refusal {
    this.managers = managers;
    for (JobVertex vertex : graph.getVertices()) {
      Map<String, Integer> where = layout.of(vertex.getID().toString());
      if (where.values().stream().mapToInt(count -> count).sum() != vertex.getParallelism()) {
        throw new Refusal(
            "the query no longer has the %d subtasks of \"%s\"; remove it, and submit the job"
                + " again",
            vertex.getParallelism(), vertex.getName());
      }
      Sharing sharing =
          new Sharing(vertex.getSlotSharingGroup().getSlotSharingGroupId(), resource(where));
      groups.computeIfAbsent(sharing, key -> new ArrayList<>()).add(vertex);
    }
    Map<Sharing, Map<String, Integer>> memorySlots = new HashMap<>(); // by node
    for (Map.Entry<Sharing, List<JobVertex>> group : groups.entrySet()) {
      List<String> ids =
          group.getValue().stream().map(vertex -> vertex.getID().toString()).toList();
      Map<String, Integer> slots = new HashMap<>();
      ids.forEach(
          id -> layout.of(id).forEach((node, count) -> slots.merge(node, count, Math::max)));
      if (!Collections.disjoint(ids, needManagedMemory)) {
        memorySlots.put(group.getKey(), slots);
      }
    }
    groups.forEach(
        (sharing, vertices) -> {
          int memory =
              memorySlots.getOrDefault(sharing, Map.of()).keySet().stream()
                  .mapToInt(node -> managedMemory(node, memorySlots.values()))
                  .min()
                  .orElse(0);
          SlotSharingGroup group = group(Map.of(sharing.resource(), 1.0), memory);
          vertices.forEach(vertex -> vertex.setSlotSharingGroup(group));
        });
  }

  private TaskManager roomiest(String node) {
    return managers.stream()
        .filter(manager -> manager.node().equals(node))
        .max(Comparator.comparingInt(TaskManager::freeMemory))
        .orElseThrow();
  }

  private String resource(Map<String, Integer> where) throws Refusal {
    for (String node : where.keySet()) {
      if (!TaskManager.nodes(managers).contains(node)) {
        throw new Refusal(
            "no TaskManager names node %s; start one there with the settings from 'settle"
                + " flink-config'",
            node);
      }
    }
    if (where.size() == 1) {
      return roomiest(where.keySet().iterator().next()).nodeResource();
    }
    spreads.putIfAbsent(where, SPREAD_PREFIX + (spreads.size() + 1));
    String spread = spreads.get(where);
    for (String node : where.keySet()) {
      if (!roomiest(node).free().containsKey(spread)) {
        throw new Refusal(
            "the job has more vertices on several nodes than the TaskManager on %s allows; add the"
                + " external resource %s to every TaskManager",
            node, spread);
      }
    }
    return spread;
  }

  /** Returns mebibytes for a slot: the default, or less where that would leave none for others. */
  private int managedMemory(String node, Collection<Map<String, Integer>> groups) {
    TaskManager manager = roomiest(node);
    int slots = groups.stream().mapToInt(group -> group.getOrDefault(node, 0)).sum();
    return Math.min(manager.slotMemory(), manager.freeMemory() / (slots + 1));
  }

  /** Returns the slots that a blocker must hold, each as its amounts of external resources. */
  List<Map<String, Double>> blocked() {
    List<Map<String, Double>> slots = new ArrayList<>();
    for (TaskManager manager : managers) {
      Map<String, Double> held = new TreeMap<>();
      spreads.forEach(
          (where, spread) -> {
            long users =
                groups.keySet().stream().filter(group -> group.resource().equals(spread)).count();
            long wanted =
                where.containsKey(manager.node()) && manager == roomiest(manager.node())
                    ? users * where.get(manager.node())
                    : 0;
            if (manager.free().getOrDefault(spread, 0.0) > wanted) {
              held.put(spread, manager.free().get(spread) - wanted);
            }
          });
      if (!held.isEmpty() && !manager.node().isEmpty()) {
        held.put(manager.nodeResource(), 1.0);
        slots.add(held);
      }
    }
    return slots;
  }

  /** Returns a group that asks for next to no processor or heap: settle accounts for those. */
  static SlotSharingGroup group(Map<String, Double> resources, int managedMebibytes) {
    ResourceProfile.Builder profile =
        ResourceProfile.newBuilder()
            .setCpuCores(0.001)
            .setTaskHeapMemoryMB(1)
            .setManagedMemoryMB(managedMebibytes);
    resources.forEach(
        (name, amount) -> profile.setExtendedResource(new ExternalResource(name, amount)));
    SlotSharingGroup group = new SlotSharingGroup();
    group.setResourceProfile(profile.build());
    return group;
  }
}
