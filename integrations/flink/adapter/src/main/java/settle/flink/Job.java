package settle.flink;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.core.execution.RecoveryClaimMode;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.runtime.rest.messages.TriggerId;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.MissingNode;
import settle.flink.JobRecord.Step;

/**
 * Starts, stops and watches one job in Flink. Each change is recorded before it is made, so that
 * {@link #refresh} can finish it after a crash. A new attempt starts only once Flink says that the
 * last one is over.
 */
final class Job {
  /** How long an attempt may wait for its slots. */
  private static final Duration SLOT_TIME = Duration.ofSeconds(30);

  /** How long it may take to load its state before that counts as a fault. */
  private static final Duration RESTORE_TIME = Duration.ofMinutes(10);

  /** Jobs start one at a time, since each plans with what the TaskManagers have free. */
  private static final Object STARTS = new Object();

  final JobRecord record;
  private final Cluster cluster;
  private final Store store;
  private final Log log;

  /** Flink's latest account of the attempt, if all its tasks run. */
  private JsonNode running = MissingNode.getInstance();

  Job(JobRecord record, Cluster cluster, Store store, Log log) {
    this.record = record;
    this.cluster = cluster;
    this.store = store;
    this.log = log;
  }

  JsonNode running() {
    return running;
  }

  /** Finishes the step under way, and brings the record up to date with Flink. */
  void refresh() throws IOException, Refusal {
    running = MissingNode.getInstance();
    switch (record.step) {
      // An attempt that has state has run, even if Flink has forgotten it.
      case STARTING ->
          finishStart(
              cluster.status(record.attempt) != null
                  || Checkpoints.newest(record.stateFolder()).isPresent());
      case STOPPING -> finishStop();
      case CANCELLING -> finishCancel();
      default -> {}
    }
    if (record.step == Step.RUNNING) {
      observe();
    }
  }

  private void enter(Step step) throws IOException {
    record.step = step;
    record.verified &= step == Step.RUNNING || step == Step.STOPPING || step == Step.ENDING;
    store.save(record);
  }

  /** Refuses a layout in which the job cannot start. */
  void check(Layout layout) throws IOException, Refusal {
    if (!Cluster.VERSION.equals(record.flinkVersion)) {
      throw new Refusal(
          "the job was submitted with Flink %s; remove it, and submit it again from its savepoint",
          record.flinkVersion);
    }
    pin(store.graph(record.query), layout);
  }

  private Slots pin(JobGraph graph, Layout layout) throws IOException, Refusal {
    Set<String> needMemory =
        record.vertices.stream()
            .filter(vertex -> vertex.needsManagedMemory)
            .map(vertex -> vertex.id)
            .collect(Collectors.toSet());
    return new Slots(graph, layout, needMemory, cluster.taskManagers());
  }

  /** Starts a stopped job, and returns once it has its slots. */
  void start(Layout layout) throws IOException, Refusal {
    String last = record.attempt;
    if (last != null && !cluster.isOver(last)) {
      enter(Step.RUNNING); // Flink has remembered it after all.
      return;
    }
    if (last != null) {
      Cluster.await(Duration.ofSeconds(5), () -> cluster.slots(last) == 0);
    }
    record.attempt = new JobID().toHexString();
    record.layout = layout;
    record.taskManagers.clear();
    record.attemptRan = false;
    record.checkpointed = false;
    record.trouble = "";
    enter(Step.STARTING);
    log.info(
        "starting %s from %s: %s",
        record.attempt,
        Objects.toString(record.restorePath, "its submission"),
        record.describe(layout));
    finishStart(false);
  }

  private void finishStart(boolean launched) throws IOException, Refusal {
    synchronized (STARTS) {
      if (!launched) {
        launch();
      }
      Cluster.await(
          SLOT_TIME,
          () -> cluster.isOver(record.attempt) || cluster.slots(record.attempt) >= record.slots);
      unblock();
    }
    enter(Step.RUNNING);
  }

  private void launch() throws IOException, Refusal {
    unblock();
    JobGraph graph = store.graph(record.query);
    List<Map<String, Double>> blocked;
    try {
      blocked = pin(graph, record.layout).blocked();
    } catch (Refusal e) {
      enter(Step.STOPPED);
      throw e;
    }
    record.slots =
        graph.getSlotSharingGroups().stream()
            .mapToInt(
                group ->
                    group.getJobVertexIds().stream()
                        .mapToInt(id -> graph.findVertexByID(id).getParallelism())
                        .max()
                        .orElse(0))
            .sum();
    record.blocker = blocked.isEmpty() ? null : new JobID().toHexString();
    store.save(record);
    if (!blocked.isEmpty()) {
      cluster.submit(Blocker.job(record.blocker, record.query, blocked));
      Cluster.await(SLOT_TIME, () -> cluster.slots(record.blocker) == blocked.size());
    }
    graph.setJobID(JobID.fromHexString(record.attempt));
    if (record.restorePath != null) {
      // Claimed state is deleted by Flink once newer checkpoints no longer need it.
      graph.setSavepointRestoreSettings(
          SavepointRestoreSettings.forPath(record.restorePath, false, RecoveryClaimMode.CLAIM));
    }
    cluster.submit(graph);
  }

  private void unblock() throws IOException {
    if (record.blocker != null) {
      cluster.cancel(record.blocker);
      record.blocker = null;
    }
  }

  /** Stops the job with a savepoint. If that fails, the job runs on. */
  void stop() throws IOException, Refusal {
    record.trigger = new TriggerId().toHexString();
    enter(Step.STOPPING);
    log.info("stopping %s with a savepoint", record.attempt);
    finishStop();
  }

  private void finishStop() throws IOException, Refusal {
    JsonNode operation =
        cluster.isOver(record.attempt)
            ? MissingNode.getInstance()
            : cluster.stop(record.attempt, record.trigger, record.stateFolder());
    JobStatus status = cluster.status(record.attempt);
    if (operation.has("location")) {
      record.restorePath = operation.path("location").asText();
      if (!Cluster.await(Duration.ofMinutes(1), () -> cluster.isOver(record.attempt))) {
        throw new IOException("Flink has yet to end job " + record.attempt);
      }
      enter(Step.STOPPED);
    } else if (status == JobStatus.CANCELED) {
      end(status);
    } else if (status == null || status.isGloballyTerminalState() || status == JobStatus.FAILING) {
      cancel(); // Flink fails a job that has written its savepoint and then does not stop cleanly.
    } else {
      enter(Step.RUNNING);
      observe();
      if (record.step == Step.RUNNING) {
        throw new Refusal(
            "the savepoint failed, so the job stays where it is: %s",
            Rest.rootCause(operation.at("/failure-cause/stack-trace").asText()));
      }
    }
  }

  /** Stops the job at once. It will start again from its last checkpoint. */
  void cancel() throws IOException, Refusal {
    enter(Step.CANCELLING);
    finishCancel();
  }

  private void finishCancel() throws IOException, Refusal {
    cluster.cancel(record.attempt);
    JobStatus status = cluster.status(record.attempt);
    if (status == null && record.attemptRan && !Checkpoints.exists(record.stateFolder())) {
      throw new Refusal(
          "Flink has forgotten the job, and its checkpoints in %s cannot be read from here; mount"
              + " that folder on the adapter's machine",
          record.stateFolder());
    }
    Optional<String> state =
        status == null
            ? Checkpoints.newest(record.stateFolder())
            : cluster.lastState(record.attempt, status);
    // Flink deletes the checkpoints of a job that finishes, or that its user stops.
    if (state.isEmpty()
        && (status == JobStatus.FINISHED || status == null && record.checkpointed)) {
      log.info("%s has left no state, so it has finished or been stopped", record.attempt);
      end(JobStatus.FINISHED);
      return;
    }
    record.restorePath = state.orElse(record.restorePath);
    enter(Step.STOPPED);
  }

  /** Marks the job as one that will not run again. */
  void end(JobStatus outcome) throws IOException {
    record.outcome = outcome;
    enter(Step.ENDING);
  }

  private void observe() throws IOException, Refusal {
    JobStatus status = cluster.status(record.attempt);
    JsonNode details = cluster.rest.get("/jobs/" + record.attempt);
    Map<String, TaskManager> managers =
        cluster.taskManagers().stream()
            .collect(Collectors.toMap(TaskManager::id, manager -> manager));
    if (status == JobStatus.FINISHED || status == JobStatus.CANCELED) {
      end(status);
    } else if (status == null) {
      log.info("Flink has forgotten %s", record.attempt);
      cancel();
    } else if (!managers.keySet().containsAll(record.taskManagers)
        || !TaskManager.nodes(List.copyOf(managers.values())).containsAll(record.layout.nodes())) {
      log.info("%s has lost a TaskManager", record.attempt);
      cancel();
    } else if (status == JobStatus.FAILED) {
      failed(details.path("end-time").asLong(), managers);
    } else if (status == JobStatus.RUNNING && allRun(details)) {
      running = details;
      verify(managers);
      record.checkpointed =
          record.checkpointed
              || cluster
                      .rest
                      .get("/jobs/" + record.attempt + "/checkpoints")
                      .at("/counts/completed")
                      .asInt()
                  > 0;
    } else if (!record.attemptRan && details.path("duration").asLong() > RESTORE_TIME.toMillis()) {
      record.trouble = "the job has not started in %d minutes".formatted(RESTORE_TIME.toMinutes());
    } else {
      String failure = cluster.failure(record.attempt);
      record.trouble = failure.isEmpty() ? "" : "the job is restarting after " + failure;
    }
  }

  private static boolean allRun(JsonNode details) {
    List<JsonNode> counts = details.findValues("tasks");
    return counts.stream().anyMatch(tasks -> tasks.path("RUNNING").asInt() > 0)
        && counts.stream()
            .flatMap(tasks -> tasks.properties().stream())
            .allMatch(
                count ->
                    count.getValue().asInt() == 0 || count.getKey().matches("RUNNING|FINISHED"));
  }

  /** A job that fails by itself ends, as its restart strategy says, but none that a move broke. */
  private void failed(long endMillis, Map<String, TaskManager> managers)
      throws IOException, Refusal {
    record.trouble = "the job failed: " + cluster.failure(record.attempt);
    if (record.everRan && !record.attemptRan) {
      cancel();
      throw new Refusal("%s", record.trouble);
    }
    // Flink is slow to drop a dead TaskManager, so each has to show first that it lives.
    if (endMillis > 0
        && record.taskManagers.stream().allMatch(id -> managers.get(id).heardAt() > endMillis)) {
      end(JobStatus.FAILED);
    }
  }

  /** Checks where each subtask runs, after each start and each of Flink's own restarts. */
  private void verify(Map<String, TaskManager> managers) throws IOException {
    Layout actual = new Layout();
    record.taskManagers.clear();
    for (Vertex vertex : record.vertices) {
      for (JsonNode subtask :
          cluster.rest.get("/jobs/" + record.attempt + "/vertices/" + vertex.id).path("subtasks")) {
        TaskManager manager = managers.get(subtask.path("taskmanager-id").asText());
        if (manager == null) {
          return; // It has just failed.
        }
        actual.add(vertex.id, manager.node(), 1);
        record.taskManagers.add(manager.id());
      }
    }
    record.attemptRan = true;
    record.everRan = true;
    if (actual.equals(record.layout)) {
      if (!record.verified) {
        log.info("%s runs where it should", record.attempt);
      }
      record.verified = true;
      record.mending = false;
      record.trouble = "";
      return;
    }
    String misplaced =
        "MISPLACED: Flink runs %s, where settle chose %s"
            .formatted(record.describe(actual), record.describe(record.layout));
    record.verified = false;
    if (record.mending) {
      record.trouble = misplaced;
    } else {
      // A restart by Flink, or another job that frees slots, can shuffle a spread vertex.
      log.problem(misplaced + "; starting it again");
      record.mending = true;
      record.layout = actual;
    }
  }
}
