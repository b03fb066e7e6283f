package settle.flink;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.apache.flink.api.common.JobStatus;

/**
 * All that the adapter needs to carry on with a job. It is saved before each step that changes
 * Flink, and each such step is safe to repeat.
 */
final class JobRecord {
  /** Where the job's latest attempt stands. Each attempt is a Flink job with an id of its own. */
  enum Step {
    /** No attempt runs. Only from here does a new one get an id. */
    STOPPED,
    /** The attempt may or may not have reached Flink, which refuses an id that it has had. */
    STARTING,
    RUNNING,
    /** It may have been told to stop with a savepoint, under the id in trigger. */
    STOPPING,
    /** It may have been told to cancel. */
    CANCELLING,
    /** It will not run again, and its query has yet to be removed. */
    ENDING,
    ENDED
  }

  /** Tells this submission from a later one of the same name. */
  String submission;

  String query;
  String space;
  String engine;
  String checkpointDir;

  /** The query's priority and max_delay, as far as they are given. */
  Map<String, String> rules = new TreeMap<>();

  /** The minor version of Flink that made the graph. */
  String flinkVersion;

  List<Vertex> vertices;

  /** Whether settle has accepted the query. */
  boolean submitted;

  Step step = Step.STOPPED;
  String attempt;
  String trigger;

  /** The id that the attempt's {@link Blocker} has, if it needs one. */
  String blocker;

  /** The number of slots that the attempt needs. */
  int slots;

  /** Where the attempt is meant to run, and the TaskManagers that it was last seen on. */
  Layout layout = new Layout();

  Set<String> taskManagers = new TreeSet<>();

  /** Whether this attempt, and whether any, has had all its tasks running. */
  boolean attemptRan;

  boolean everRan;

  /** Whether this attempt has been seen where it should be. */
  boolean verified;

  /** Whether this attempt has been seen to have a checkpoint. */
  boolean checkpointed;

  /** Whether the job has been started again to mend a misplacement, which may not help. */
  boolean mending;

  /** What the next attempt starts from, or null for what the user submitted. */
  String restorePath;

  /** What is wrong with the job, and why it has no placement. Both are empty if all is well. */
  String trouble = "";

  String unplaced = "";

  /** How it ended. */
  JobStatus outcome;

  /** Returns the folder of the attempt's checkpoints, which takes its savepoint too. */
  String stateFolder() {
    return checkpointDir.replaceAll("/+$", "") + "/" + attempt;
  }

  Vertex vertex(String id) {
    return vertices.stream().filter(vertex -> vertex.id.equals(id)).findAny().orElseThrow();
  }

  /** Describes a layout by the vertices' names. */
  String describe(Layout where) {
    return vertices.stream()
        .map(vertex -> vertex.name + " " + where.of(vertex.id))
        .collect(Collectors.joining(", "));
  }
}
