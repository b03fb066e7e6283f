package settle.flink;

import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** How many subtasks of each vertex run on each node. */
final class Layout {
  private final Map<String, Map<String, Integer>> subtasks = new TreeMap<>();

  void add(String vertex, String node, int count) {
    subtasks.computeIfAbsent(vertex, id -> new TreeMap<>()).merge(node, count, Integer::sum);
  }

  /** Returns a vertex's subtasks by node. */
  Map<String, Integer> of(String vertex) {
    return subtasks.getOrDefault(vertex, Map.of());
  }

  Set<String> nodes() {
    Set<String> nodes = new TreeSet<>();
    subtasks.values().forEach(counts -> nodes.addAll(counts.keySet()));
    return nodes;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Layout layout && subtasks.equals(layout.subtasks);
  }

  @Override
  public int hashCode() {
    return subtasks.hashCode();
  }
}
