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

  /** When it will be time to tell settle that Flink fails to answer, or null if it answers. */
  private Deadline outage;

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
        log.problem(Log.cause(e));
        Cluster.sleep(1000);
      }
    }
  }

  private void turn() throws IOException, Refusal {
    String fault = refresh();
    if (record.step == Step.ENDING) {
      if (record.submitted) { // or else the name may be another's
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
    } catch (IOException | Refusal e) {
      if (record.everRan && record.step == Step.STOPPED && record.unplaced.isEmpty()) {
        place(record.layout, false); // A job does not wait for an agent to come back.
      }
      throw e;
    }
    follow(wanted.get(), fault);
  }

  /** Catches up with Flink, and returns what has long kept the adapter from that, if anything. */
  private String refresh() throws IOException {
    try {
      job.refresh();
    } catch (Refusal e) {
      if (record.step == Step.CANCELLING) {
        return e.getMessage();
      }
      failure = new Failure(record.layout, e.getMessage(), Deadline.fromNow(RETRY_TIME));
    } catch (IOException e) {
      outage = Objects.requireNonNullElse(outage, Deadline.fromNow(RETRY_TIME));
      if (outage.hasTimeLeft()) {
        throw e;
      }
      return Log.cause(e);
    }
    outage = null;
    return "";
  }

  private void submit() throws IOException, Refusal {
    try {
      submit(split().orElse(record));
    } catch (Refusal e) {
      if (record.submitted) {
        throw e;
      }
      record.trouble = e.getMessage();
      job.end(JobStatus.FAILED);
    }
  }

  private void submit(JobRecord shape) throws IOException, Refusal {
    agent.submit(record.query, new Spec(shape).query());
    record.vertices = shape.vertices;
    record.submitted = true;
  }

  private void follow(Assignments wanted, String fault) throws IOException, Refusal {
    index = wanted.index();
    if (wanted.state().equals("removed")) {
      remove();
      return;
    }
    record.unplaced = wanted.shares().isEmpty() ? String.join("; ", wanted.reasons()) : "";
    if (wanted.displaced() && record.step == Step.RUNNING) {
      haltAnyway();
    }
    String error = fault;
    // Flink can do nothing ahead of a move.
    if (fault.isEmpty() && !wanted.shares().isEmpty() && !wanted.phase().equals("prepare")) {
      error = place(wanted.layout(), wanted.hostDead());
      if (error.isEmpty() && !record.verified) {
        index = 0; // Ask again without waiting.
        Cluster.sleep(250);
        return;
      }
    }
    if (!record.everRan && !error.isEmpty()) {
      record.trouble = error; // for the client, which is waiting
    }
    log.problem(error + record.unplaced);
    Confirmation confirmation = new Confirmation(wanted.epoch(), wanted.phase(), error);
    if (!wanted.shares().isEmpty() && !confirmation.equals(confirmed)) {
      agent.confirm(record.query, wanted, error);
      confirmed = confirmation;
    }
    if (wanted.phase().equals("run")) {
      measure(wanted);
      Optional<JobRecord> split =
          !wanted.reasons().isEmpty() && nextSplit.isOverdue() ? split() : Optional.empty();
      if (split.isPresent()) {
        submit(split.get());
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

  /** Stops the job with a savepoint or, if that fails, at its last checkpoint. */
  private void haltAnyway() throws IOException, Refusal {
    try {
      halt(false);
    } catch (Refusal e) {
      log.problem(e.getMessage());
      job.cancel();
    }
  }

  private void remove() throws IOException, Refusal {
    if (record.step == Step.RUNNING) {
      haltAnyway();
    } else if (record.step == Step.STARTING || record.step == Step.STOPPING) {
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

  /** Returns a copy of the job with its vertices split, if it needs that and then fits. */
  private Optional<JobRecord> split() throws IOException, Refusal {
    nextSplit = Deadline.fromNow(RETRY_TIME);
    JobRecord trial = Json.MAPPER.treeToValue(Json.MAPPER.valueToTree(record), JobRecord.class);
    Optional<JobRecord> split = Optional.empty();
    for (; !agent.fits(new Spec(trial).query()); split = Optional.of(trial)) {
      if (!Spec.splitLargest(trial.vertices)) {
        return Optional.empty();
      }
    }
    return split;
  }
}
