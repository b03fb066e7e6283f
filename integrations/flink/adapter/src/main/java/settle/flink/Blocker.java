package settle.flink;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.JobType;
import org.apache.flink.runtime.jobgraph.JobVertex;
import org.apache.flink.runtime.jobgraph.tasks.AbstractInvokable;

/** The task of a job that does nothing but hold slots for a moment. See {@link Slots}. */
public final class Blocker extends AbstractInvokable {
  /** Frees the slots even if the adapter dies and stays dead. */
  private static final Duration LIFETIME = Duration.ofMinutes(2);

  /** Is called by Flink. */
  public Blocker(Environment environment) {
    super(environment);
  }

  @Override
  public void invoke() throws InterruptedException {
    Thread.sleep(LIFETIME.toMillis());
  }

  static JobGraph job(String id, String query, List<Map<String, Double>> slots) throws IOException {
    JobGraph graph = new JobGraph("settle is placing " + query);
    graph.setJobID(JobID.fromHexString(id));
    graph.setJobType(JobType.STREAMING);
    graph.addJars(List.of(Blocker.class.getProtectionDomain().getCodeSource().getLocation()));
    for (Map<String, Double> resources : slots) {
      JobVertex vertex = new JobVertex("hold");
      vertex.setInvokableClass(Blocker.class);
      vertex.setParallelism(1);
      vertex.setSlotSharingGroup(Slots.group(resources, 0));
      graph.addVertex(vertex);
    }
    return graph;
  }
}
