package settle.flink;

import java.io.IOException;
import java.nio.channels.FileLock;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.api.dag.Pipeline;
import org.apache.flink.client.deployment.executors.PipelineExecutorUtils;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.memory.ManagedMemoryUseCase;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.JobType;
import org.apache.flink.runtime.jobgraph.JobVertex;
import org.apache.flink.runtime.jobmanager.scheduler.CoLocationGroup;
import org.apache.flink.streaming.api.graph.StreamConfig;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.operators.collect.CollectSinkOperatorFactory;
import settle.flink.JobRecord.Step;

/** Runs in Flink's client: turns a user's job into a record, and hands it to the adapter. */
final class Submission {
  /** How long the client waits to see the job run. */
  private static final Duration START_TIME = Duration.ofMinutes(2);

  private Submission() {}

  static JobClient submit(Pipeline pipeline, Configuration config, ClassLoader loader)
      throws Exception {
    Options.check(config);
    Store store = new Store(config);
    try (FileLock lock = store.lock()) {
      if (lock != null) {
        throw new Refusal(
            "no adapter is using %s; start one on this machine with 'flink run settle-flink.jar',"
                + " or set settle.state-dir",
            store);
      }
    }
    try (Rest rest = new Rest(config)) {
      new Cluster(rest).check();
    }
    StreamGraph stream = PipelineExecutorUtils.getStreamGraph(pipeline, config);
    JobRecord job = new JobRecord();
    job.submission = UUID.randomUUID().toString();
    job.flinkVersion = Cluster.VERSION;
    job.query =
        Objects.requireNonNullElse(config.get(Options.QUERY), Spec.validName(stream.getJobName()));
    job.space = config.get(Options.SPACE);
    config.getOptional(Options.PRIORITY).ifPresent(text -> job.rules.put("priority", text));
    config.getOptional(Options.MAX_DELAY).ifPresent(text -> job.rules.put("max_delay", text));
    job.engine = config.get(Options.ENGINE);
    job.checkpointDir = checkpointDir(stream);
    JobGraph graph = graph(stream, loader);
    job.vertices = Spec.vertices(graph);
    for (JobVertex vertex : graph.getVertices()) {
      job.vertex(vertex.getID().toString()).needsManagedMemory =
          needsManagedMemory(vertex, graph, config, loader);
    }
    Agent agent = new Agent(config);
    Hints.apply(config, graph, job, agent);
    checkCoLocation(graph, job);
    agent.validate(new Spec(job).query());
    store.add(job, graph);
    return new SettleJobClient(awaitStart(store, job.query), store, agent, config, loader);
  }

  /** Returns where the job keeps its state, and refuses one that could not be restarted. */
  private static String checkpointDir(StreamGraph stream) throws Refusal {
    if (stream.getJobType() != JobType.STREAMING) {
      throw new Refusal(
          "a batch job has no savepoints, so settle cannot move it; run it without -t settle");
    }
    if (stream.getStreamNodes().stream()
        .anyMatch(node -> node.getOperatorFactory() instanceof CollectSinkOperatorFactory)) {
      throw new Refusal(
          "a job that returns its rows to the client cannot be moved; write them to a sink, or run"
              + " it without the target settle");
    }
    String folder = stream.getJobConfiguration().get(CheckpointingOptions.CHECKPOINTS_DIRECTORY);
    if (!stream.getCheckpointConfig().isCheckpointingEnabled() || folder == null) {
      throw new Refusal(
          "a job needs checkpoints to outlive a node; set execution.checkpointing.interval, and"
              + " execution.checkpointing.dir to a folder that all nodes share");
    }
    return folder;
  }

  /** Builds the graph here, as the JobManager would, since only its vertices can be pinned. */
  private static JobGraph graph(StreamGraph stream, ClassLoader loader) {
    // A job that has lost a node is cancelled, and starts again from these.
    stream
        .getCheckpointConfig()
        .setExternalizedCheckpointRetention(ExternalizedCheckpointRetention.RETAIN_ON_CANCELLATION);
    stream
        .getJobConfiguration()
        .set(
            CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION,
            ExternalizedCheckpointRetention.RETAIN_ON_CANCELLATION);
    stream.getJobConfiguration().set(CheckpointingOptions.CREATE_CHECKPOINT_SUB_DIR, true);
    JobGraph graph = stream.getJobGraph(loader);
    stream.getUserJars().forEach(graph::addJar);
    graph.setClasspaths(stream.getClasspaths());
    graph.setSavepointRestoreSettings(stream.getSavepointRestoreSettings());
    graph.setInitialClientHeartbeatTimeout(Long.MIN_VALUE); // The job outlives this client.
    return graph;
  }

  /** Vertices that Flink ties together, as it does a Kafka sink's two, must be given one node. */
  private static void checkCoLocation(JobGraph graph, JobRecord job) throws Refusal {
    for (CoLocationGroup group : graph.getCoLocationGroups()) {
      List<Vertex> tied =
          group.getVertexIds().stream().map(id -> job.vertex(id.toString())).toList();
      Set<String> nodes =
          tied.stream()
              .map(vertex -> vertex.hints.path("node").asText())
              .collect(Collectors.toSet());
      if (tied.size() > 1 && (nodes.size() > 1 || nodes.contains(""))) {
        throw new Refusal(
            "Flink must run %s together; give them the same node with %sNAME.node",
            tied.stream().map(vertex -> vertex.name).toList(), Hints.PREFIX);
      }
    }
  }

  private static boolean needsManagedMemory(
      JobVertex vertex, JobGraph graph, Configuration config, ClassLoader loader) {
    for (StreamConfig operator :
        new StreamConfig(vertex.getConfiguration())
            .getTransitiveChainedTaskConfigsWithSelf(loader)
            .values()) {
      for (ManagedMemoryUseCase use : ManagedMemoryUseCase.values()) {
        if (operator.getManagedMemoryFractionOperatorUseCaseOfSlot(
                use, graph.getJobConfiguration(), config, loader)
            > 0) {
          return true;
        }
      }
    }
    return false;
  }

  private static JobRecord awaitStart(Store store, String query) throws IOException, Refusal {
    Cluster.await(
        START_TIME,
        () -> {
          JobRecord job = store.read(query);
          return job.verified
              || job.step == Step.ENDED
              || !job.unplaced.isEmpty()
              || !job.trouble.isEmpty();
        });
    JobRecord job = store.read(query);
    if (job.verified || job.outcome == JobStatus.FINISHED) {
      new Log(query).info("runs as %s: %s", job.attempt, job.describe(job.layout));
      return job;
    }
    String cause =
        Stream.of(job.trouble, job.unplaced, "the adapter's output says why")
            .filter(text -> !text.isEmpty())
            .findFirst()
            .orElseThrow();
    if (job.outcome != null) {
      throw new Refusal("job \"%s\" did not start: %s", query, cause);
    }
    throw new Refusal(
        "job \"%s\" does not run as it should yet: %s. settle keeps it until 'settle remove'",
        query, cause);
  }
}
