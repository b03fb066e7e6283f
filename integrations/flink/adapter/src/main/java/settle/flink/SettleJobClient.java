package settle.flink;

import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.client.deployment.ClusterClientJobClientAdapter;
import org.apache.flink.client.program.rest.RestClusterClient;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.util.concurrent.FutureUtils;
import org.apache.flink.util.function.FunctionUtils;
import settle.flink.JobRecord.Step;

/** What a user's program holds of its job. It follows the job from one attempt to the next. */
final class SettleJobClient implements JobClient {
  private final JobRecord submitted;
  private final Store store;
  private final Agent agent;
  private final Configuration config;
  private final ClassLoader loader;

  SettleJobClient(
      JobRecord submitted, Store store, Agent agent, Configuration config, ClassLoader loader) {
    this.submitted = submitted;
    this.store = store;
    this.agent = agent;
    this.config = config;
    this.loader = loader;
  }

  private JobRecord latest() {
    JobRecord job = FunctionUtils.uncheckedSupplier(() -> store.read(submitted.query)).get();
    if (!job.submission.equals(submitted.submission)) {
      throw new IllegalStateException(
          "job " + job.query + " has ended, and another has taken its name");
    }
    return job;
  }

  private JobClient attempt() {
    return new ClusterClientJobClientAdapter<String>(
        () ->
            FunctionUtils.uncheckedSupplier(() -> new RestClusterClient<>(config, "settle")).get(),
        getJobID(),
        loader);
  }

  @Override
  public JobID getJobID() {
    return JobID.fromHexString(latest().attempt);
  }

  @Override
  public CompletableFuture<JobStatus> getJobStatus() {
    JobRecord job = latest();
    JobStatus live =
        job.step == Step.RUNNING && job.trouble.isEmpty()
            ? JobStatus.RUNNING
            : JobStatus.RESTARTING;
    return CompletableFuture.completedFuture(Objects.requireNonNullElse(job.outcome, live));
  }

  @Override
  public CompletableFuture<Void> cancel() {
    // There may be no attempt to cancel just now, so settle is told instead.
    return FutureUtils.supplyAsync(
        () -> {
          agent.remove(latest().query);
          return null;
        },
        Runnable::run);
  }

  @Override
  public CompletableFuture<String> stopWithSavepoint(
      boolean drain, String folder, SavepointFormatType format) {
    return attempt().stopWithSavepoint(drain, folder, format);
  }

  @Override
  public CompletableFuture<String> triggerSavepoint(String folder, SavepointFormatType format) {
    return attempt().triggerSavepoint(folder, format);
  }

  @Override
  public CompletableFuture<Map<String, Object>> getAccumulators() {
    return attempt().getAccumulators();
  }

  @Override
  public CompletableFuture<JobExecutionResult> getJobExecutionResult() {
    Supplier<JobClient> last =
        () -> {
          while (latest().outcome == null) {
            Cluster.sleep(500);
          }
          return attempt();
        };
    return CompletableFuture.supplyAsync(last).thenCompose(JobClient::getJobExecutionResult);
  }
}
