package settle.flink;

import java.util.concurrent.CompletableFuture;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.core.execution.PipelineExecutor;
import org.apache.flink.core.execution.PipelineExecutorFactory;

/** Gives Flink's clients the target "settle", as in "flink run -t settle job.jar". */
public final class SettleExecutorFactory implements PipelineExecutorFactory {
  @Override
  public String getName() {
    return "settle";
  }

  @Override
  public boolean isCompatibleWith(Configuration config) {
    return getName().equalsIgnoreCase(config.get(DeploymentOptions.TARGET));
  }

  @Override
  public PipelineExecutor getExecutor(Configuration unused) {
    return (pipeline, config, loader) ->
        CompletableFuture.completedFuture(Submission.submit(pipeline, config, loader));
  }
}
