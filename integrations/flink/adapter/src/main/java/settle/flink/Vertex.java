package settle.flink;

import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;

/** A vertex of a job, which is a chain of its operators, with what is known of it. */
final class Vertex {
  String id;

  /** The name in the query. */
  String name;

  int parallelism;

  boolean needsManagedMemory;

  /** The ids of the vertices that it reads. */
  Set<String> inputs = new TreeSet<>();

  /** The endpoints of its sources and its sinks. */
  Set<String> readsFrom = new TreeSet<>();

  Set<String> writesTo = new TreeSet<>();

  /** What the user has said of it, as an operator's fields in base units. */
  ObjectNode hints = Json.object();

  /** The number of operators that it is to settle, each with some of its subtasks. */
  int parts = 1;

  /** The bytes per second that it was last seen to read, by the sender's id. */
  Map<String, Double> readRates = new TreeMap<>();

  /** The cores that it was last seen to use, or null. */
  Double cores;

  /** The bytes in its last checkpoint. */
  double stateBytes;
}
