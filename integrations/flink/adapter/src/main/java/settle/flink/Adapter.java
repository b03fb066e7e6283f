package settle.flink;

import java.io.IOException;
import java.nio.channels.FileLock;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.common.time.Deadline;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.FatalExitExceptionHandler;
import settle.flink.JobRecord.Step;

/** The process that looks after the jobs of one Flink cluster: "flink run settle-flink.jar". */
public final class Adapter {
  /** The offer is repeated now and then, in case the agents have lost it. */
  private static final Duration OFFER_INTERVAL = Duration.ofMinutes(10);

  private final Configuration config;
  private final Agent agent;
  private final Cluster cluster;
  private final Store store;
  private final Log log = new Log("settle");
  private final Map<Path, Thread> supervisors = new HashMap<>();
  private Set<String> offered;
  private Deadline nextOffer = Deadline.now();

  private Adapter(Configuration config) throws Exception {
    Options.check(config);
    this.config = config;
    agent = new Agent(config);
    cluster = new Cluster(new Rest(config));
    store = new Store(config);
  }

  /** Runs until it is killed, which is safe at any moment. */
  public static void main(String[] args) {
    try {
      if (args.length > 0) {
        throw new Refusal(
            "unexpected %s; put settings before the jar, as in -Dsettle.addr=127.0.0.1:7950",
            args[0]);
      }
      new Adapter(
              (Configuration)
                  StreamExecutionEnvironment.getExecutionEnvironment().getConfiguration())
          .run();
    } catch (Exception e) {
      new Log("settle").problem(Log.cause(e));
      System.exit(1);
    }
  }

  private void run() throws IOException, Refusal {
    // A client takes the lock for an instant, to see whether an adapter has it.
    FileLock[] lock = {null};
    if (!Cluster.await(Duration.ofSeconds(2), () -> (lock[0] = store.lock()) != null)) {
      throw new Refusal("another adapter is using %s; stop it, or set settle.state-dir", store);
    }
    // A supervisor that died would leave its job unwatched, in silence.
    Thread.setDefaultUncaughtExceptionHandler(FatalExitExceptionHandler.INSTANCE);
    log.info("keeping jobs in %s", store);
    for (boolean checked = false; lock[0].isValid(); Cluster.sleep(500)) {
      try {
        if (!checked) {
          cluster.check();
          checked = true;
        }
        try {
          offer();
        } finally {
          supervise(); // with or without an agent
        }
        log.problem("");
      } catch (IOException e) {
        log.problem(Log.cause(e));
      } catch (Refusal e) {
        if (!checked) {
          throw e;
        }
        log.problem(e.getMessage());
      }
    }
  }

  private void offer() throws IOException, Refusal {
    Set<String> nodes = TaskManager.nodes(cluster.taskManagers());
    if (!nodes.equals(offered) || nextOffer.isOverdue()) {
      agent.offerNodes(config.get(Options.ENGINE), nodes);
      log.info("TaskManagers name the nodes %s", nodes);
      offered = nodes;
      nextOffer = Deadline.fromNow(OFFER_INTERVAL);
    }
  }

  private void supervise() throws IOException {
    supervisors.values().removeIf(thread -> !thread.isAlive());
    IOException unread = null;
    for (Path folder : store.folders()) {
      try {
        JobRecord job = supervisors.containsKey(folder) ? null : Store.read(folder);
        if (job != null && job.step != Step.ENDED) {
          job.engine = config.get(Options.ENGINE);
          Supervisor supervisor =
              new Supervisor(job, agent, cluster, store, config.get(Options.PROFILE_WINDOW));
          supervisors.put(folder, new Thread(supervisor, job.query));
          supervisors.get(folder).start();
        }
      } catch (IOException e) {
        unread = new IOException("the job in %s cannot be read: %s".formatted(folder, e), e);
      }
    }
    if (unread != null) {
      throw unread;
    }
  }
}
