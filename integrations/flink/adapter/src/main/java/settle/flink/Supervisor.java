package settle.flink;

import java.io.IOException;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.api.common.time.Deadline;
import settle.flink.JobRecord.Step;

/**
 * Keeps one job where settle wants it. Each turn compares what runs with what is wanted, and
 * remembers nothing of how a move began, so a turn after a crash is like any other.
 */
final class Supervisor implements Runnable {
  /** How long a layout that failed is left alone. */
  private static final Duration RETRY_TIME = Duration.ofSeconds(15);

  private static final Duration PROFILE_INTERVAL = Duration.ofSeconds(5);

  private final JobRecord record;
  private final Job job;
  private final Agent agent;
  private final Cluster cluster;
  private final Store store;
  private final Meter meter;
  private final Log log;

  private long index;
  private Confirmation confirmed;
  private Failure failure;
  private boolean measured;
  private Deadline nextProfile = Deadline.now();
  private Deadline nextSplit = Deadline.now();

  private record Confirmation(long epoch, String phase, String error) {}

  private record Failure(Layout layout, String cause, Deadline retry) {}

  Supervisor(JobRecord record, Agent agent, Cluster cluster, Store store, Duration window) {
    this.record = record;
    this.agent = agent;
    this.cluster = cluster;
    this.store = store;
    meter = new Meter(window);
    log = new Log(record.query);
    job = new Job(record, cluster, store, log);
  }

  @Override
  public void run() {
    while (record.step != Step.ENDED) {
      try {
        turn();
        store.save(record);
      } catch (IOException | Refusal e) {
        log.problem(e.getMessage());
        Cluster.sleep(1000);
      }
    }
  }

  private void turn() throws IOException, Refusal {
    try {
      job.refresh();
    } catch (Refusal e) {
      failure = new Failure(record.layout, e.getMessage(), Deadline.fromNow(RETRY_TIME));
    }
    if (record.step == Step.ENDING) {
      if (record.submitted || record.attempt != null) { // or else the name may be another's
        agent.remove(record.query);
      }
      record.step = Step.ENDED;
      log.info("ended as %s %s", record.outcome, record.trouble);
      return;
    }
    Optional<Assignments> wanted;
    try {
      wanted = record.submitted ? agent.assignments(record.query, index) : Optional.empty();
      if (wanted.isEmpty()) {
        submit();
        return;
      }
    } catch (IOException e) {
      if (record.everRan && record.step == Step.STOPPED) {
        place(record.layout, false); // A job does not wait for an agent to come back.
      }
      throw e;
    }
    follow(wanted.get());
  }

  private void submit() throws IOException, Refusal {
    try {
      split();
      agent.submit(record.query, new Spec(record).query());
      record.submitted = true;
    } catch (Refusal e) {
      if (record.attempt != null) {
        throw e;
      }
      record.trouble = e.getMessage();
      job.end(JobStatus.FAILED);
    }
  }

  private void follow(Assignments wanted) throws IOException, Refusal {
    index = wanted.index();
    if (wanted.state().equals("removed")) {
      remove();
      return;
    }
    record.unplaced = wanted.shares().isEmpty() ? String.join("; ", wanted.reasons()) : "";
    String error = "";
    // Flink can do nothing ahead of a move, and nothing is left to do after one.
    if (!wanted.shares().isEmpty() && !wanted.phase().equals("prepare")) {
      error = place(wanted.layout(), wanted.hostDead());
      if (error.isEmpty() && !record.verified) {
        index = 0; // Ask again without waiting.
        Cluster.sleep(100);
        return;
      }
    }
    log.problem(error + record.unplaced);
    Confirmation confirmation = new Confirmation(wanted.epoch(), wanted.phase(), error);
    if (!wanted.shares().isEmpty() && !confirmation.equals(confirmed)) {
      agent.confirm(record.query, wanted, error);
      confirmed = confirmation;
    }
    if (wanted.phase().equals("run")) {
      measure(wanted);
      if (!wanted.reasons().isEmpty() && error.isEmpty() && nextSplit.isOverdue() && split()) {
        record.submitted = false;
      }
    }
  }

  /** Brings the job to a layout, and returns what is wrong with it, if anything. */
  private String place(Layout layout, boolean hostDead) throws IOException {
    if (record.step == Step.RUNNING && layout.equals(record.layout)) {
      return record.trouble;
    }
    if (failure != null && failure.layout().equals(layout) && failure.retry().hasTimeLeft()) {
      return failure.cause();
    }
    try {
      job.check(layout);
      if (record.step == Step.RUNNING) {
        halt(hostDead);
      }
      if (record.step == Step.STOPPED) {
        job.start(layout);
      }
      return "";
    } catch (Refusal e) {
      failure = new Failure(layout, e.getMessage(), Deadline.fromNow(RETRY_TIME));
      return failure.cause();
    }
  }

  /** A savepoint needs every task, and would wait long for one that is cut off. */
  private void halt(boolean hostDead) throws IOException, Refusal {
    if (hostDead || !record.attemptRan) {
      job.cancel();
    } else {
      job.stop();
    }
  }

  private void remove() throws IOException, Refusal {
    try {
      if (record.step == Step.RUNNING) {
        halt(false);
      }
    } catch (Refusal e) {
      log.problem(e.getMessage());
      job.cancel();
    }
    log.info(
        "removed from settle; its last state is %s", Objects.toString(record.restorePath, "none"));
    job.end(JobStatus.CANCELED);
  }

  private void measure(Assignments wanted) throws IOException, Refusal {
    if (job.running().isMissingNode() || !wanted.layout().equals(record.layout)) {
      return;
    }
    if (meter.measure(job.running(), record.vertices)) {
      String checkpoints = "/jobs/" + record.attempt + "/checkpoints";
      Meter.weigh(
          cluster.rest.get(
              checkpoints
                  + "/details/"
                  + cluster.rest.get(checkpoints).at("/latest/completed/id").asLong()),
          record.vertices);
      measured = true;
    }
    if (measured && nextProfile.isOverdue()) {
      nextProfile = Deadline.fromNow(PROFILE_INTERVAL);
      agent.reportProfile(record.query, new Spec(record).profile(wanted.shares()));
    }
  }

  /**
   * Splits vertices until the job fits, and reports whether it did. If none helps, none is split.
   */
  private boolean split() throws IOException, Refusal {
    nextSplit = Deadline.fromNow(RETRY_TIME);
    JobRecord trial = Json.MAPPER.treeToValue(Json.MAPPER.valueToTree(record), JobRecord.class);
    boolean split = false;
    for (; !agent.fits(new Spec(trial).query()); split = true) {
      if (!Spec.splitLargest(trial.vertices)) {
        return false;
      }
    }
    record.vertices = trial.vertices;
    return split;
  }
}
