package settle.flink;

import java.util.Map;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/** Makes the jobs and TaskManagers that the tests share. */
final class Graphs {
  private Graphs() {}

  /** A source chained with "parse", then "count" with four subtasks, then a sink. */
  static JobGraph chain() {
    var env = StreamExecutionEnvironment.getExecutionEnvironment().setParallelism(1);
    env.fromSequence(0, 9)
        .name("cars")
        .map(n -> n)
        .name("parse")
        .uid("p-1")
        .keyBy(n -> n)
        .map(n -> n)
        .name("count")
        .setParallelism(4)
        .sinkTo(new DiscardingSink<>())
        .name("out");
    return env.getStreamGraph().getJobGraph();
  }

  static JobRecord record(JobGraph graph) {
    var job = new JobRecord();
    job.query = "q";
    job.vertices = Spec.vertices(graph);
    return job;
  }

  static TaskManager manager(String node, double freeSpread) {
    return new TaskManager(
        node + "-1",
        node,
        0,
        100,
        250,
        Map.of("settle_node_" + node, 1000.0, "settle_spread_1", freeSpread));
  }
}
