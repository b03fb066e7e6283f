package settle.flink;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.api.common.time.Deadline;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.WebOptions;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.rest.HttpMethodWrapper;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.MissingNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;

/** What the adapter asks of a Flink session cluster. */
final class Cluster {
  /** The classes used here are internal to Flink, so only tested versions are accepted. */
  private static final List<String> VERSIONS = List.of("2.2", "2.3");

  private static final long POLL_MILLIS = 20;

  /** The minor version of Flink's libraries in this process. */
  static final String VERSION = minor(EnvironmentInformation.getVersion());

  final Rest rest;

  /** A question that Flink may fail to answer. */
  interface Condition {
    boolean holds() throws IOException;
  }

  Cluster(Rest rest) {
    this.rest = rest;
  }

  private static String minor(String version) {
    return version.replaceAll("^(\\d+\\.\\d+).*", "$1");
  }

  /** Refuses a cluster that would ignore a placement, or could not restart a job. */
  void check() throws IOException, Refusal {
    String version = minor(rest.get("/config").path("flink-version").asText());
    if (!VERSIONS.contains(version) || !version.equals(VERSION)) {
      throw new Refusal(
          "the cluster runs Flink %s and this client %s; use the same on both, one of %s",
          version, VERSION, VERSIONS);
    }
    checkMode(settings());
  }

  static void checkMode(Configuration settings) throws Refusal {
    String target = settings.getOptional(DeploymentOptions.TARGET).orElse("");
    if (target.matches("embedded|.*-application")) {
      throw new Refusal(
          "this cluster is in application mode, and ends with its job, so the job cannot be moved;"
              + " use a standalone session cluster");
    }
    if (target.matches("(kubernetes|yarn)-.*")) {
      throw new Refusal(
          "this cluster (%s) starts TaskManagers that are all alike, so none can name its node; use"
              + " a standalone session cluster",
          target);
    }
    if (settings.contains(JobManagerOptions.SCHEDULER_MODE)
        || settings.get(JobManagerOptions.SCHEDULER) != JobManagerOptions.SchedulerType.Default) {
      throw new Refusal(
          "Flink's adaptive scheduler ignores where a task asks to run; remove jobmanager.scheduler"
              + " and scheduler-mode from the settings");
    }
  }

  private Configuration settings() throws IOException {
    Configuration settings = new Configuration();
    rest.get("/jobmanager/config")
        .forEach(
            setting ->
                settings.setString(setting.path("key").asText(), setting.path("value").asText()));
    return settings;
  }

  List<TaskManager> taskManagers() throws IOException {
    List<TaskManager> all = new ArrayList<>();
    rest.get("/taskmanagers")
        .path("taskmanagers")
        .forEach(listed -> all.add(TaskManager.read(listed)));
    return all;
  }

  /**
   * Returns a job's status, which Flink does not cache, or null for a job that it does not know.
   */
  JobStatus status(String job) throws IOException {
    JsonNode answer = rest.get("/jobs/" + job + "/status");
    return answer.isMissingNode()
        ? null
        : Json.MAPPER.readValue(answer.path("status").toString(), JobStatus.class);
  }

  boolean isOver(String job) throws IOException {
    JobStatus status = status(job);
    return status == null || status.isGloballyTerminalState();
  }

  /** Returns the number of slots that a job holds. */
  int slots(String job) throws IOException {
    int slots = 0;
    for (TaskManager manager : taskManagers()) {
      for (JsonNode slot :
          rest.get("/taskmanagers/" + Agent.escape(manager.id())).path("allocatedSlots")) {
        slots += slot.path("jobId").asText().equals(job) ? 1 : 0;
      }
    }
    return slots;
  }

  void submit(JobGraph graph) throws IOException {
    Rest.await(rest.client.submitJob(graph));
  }

  /** Cancels a job, and returns once none of it runs. */
  void cancel(String job) throws IOException {
    if (!isOver(job)) {
      rest.send(HttpMethodWrapper.PATCH, "/jobs/" + job, Json.object());
    }
    if (!await(Duration.ofMinutes(1), () -> isOver(job))) {
      throw new IOException("Flink has yet to cancel job " + job);
    }
  }

  /**
   * Stops a job with a savepoint, and returns the operation's "location" or "failure-cause". With
   * the same trigger it joins the operation that is under way.
   */
  JsonNode stop(String job, String trigger, String folder) throws IOException {
    // A native savepoint is RocksDB's own files, which are far quicker to write and to read.
    ObjectNode request =
        Json.object()
            .put("triggerId", trigger)
            .put("targetDirectory", folder)
            .put("formatType", "NATIVE");
    rest.send(HttpMethodWrapper.POST, "/jobs/" + job + "/stop", request);
    String operation = "/jobs/" + job + "/savepoints/" + trigger;
    // Flink's own checkpoint time-out ends the wait.
    await(
        Duration.ofDays(1),
        () -> !rest.get(operation).at("/status/id").asText().equals("IN_PROGRESS"));
    return rest.get(operation).path("operation");
  }

  /** Returns the newest state of a job that is over: its last checkpoint, or what stopped it. */
  Optional<String> lastState(String job, JobStatus status) throws IOException {
    // An answer cached while the job ran may name a checkpoint that has been deleted since.
    Configuration settings = settings();
    sleep(
        Math.max(
            settings.get(WebOptions.REFRESH_INTERVAL).toMillis(),
            settings.get(RestOptions.CACHE_CHECKPOINT_STATISTICS_TIMEOUT).toMillis()));
    JsonNode latest = rest.get("/jobs/" + job + "/checkpoints").path("latest");
    JsonNode checkpoint =
        status == JobStatus.FINISHED ? MissingNode.getInstance() : latest.path("completed");
    return Stream.of(checkpoint, latest.path("savepoint"))
        // A savepoint in another folder is the user's own, which Flink must never claim.
        .filter(state -> state.path("external_path").asText().contains("/" + job + "/"))
        .max(Comparator.comparingLong(state -> state.path("id").asLong()))
        .map(state -> state.path("external_path").asText());
  }

  /** Returns the cause of a job's latest failure, or "". */
  String failure(String job) throws IOException {
    JsonNode trace =
        rest.get("/jobs/" + job + "/exceptions").at("/exceptionHistory/entries/0/stacktrace");
    return trace.isMissingNode() ? "" : Rest.rootCause(trace.asText());
  }

  /** Reports whether a condition came to hold in time. */
  static boolean await(Duration limit, Condition condition) throws IOException {
    Deadline deadline = Deadline.fromNow(limit);
    for (long pause = POLL_MILLIS; !condition.holds(); pause = Math.min(pause + 2, 500)) {
      if (deadline.isOverdue()) {
        return false;
      }
      sleep(pause);
    }
    return true;
  }

  static void sleep(long millis) {
    try {
      Thread.sleep(millis);
    } catch (InterruptedException e) {
      throw new IllegalStateException("interrupted", e);
    }
  }
}
