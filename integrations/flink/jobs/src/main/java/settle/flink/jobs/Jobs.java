package settle.flink.jobs;

import java.net.URI;
import java.nio.charset.StandardCharsets;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ParameterTool;

/** Ordinary Flink jobs for the demo, the tests and the benchmarks. None knows of settle. */
public final class Jobs {
  private Jobs() {}

  /** Runs the job that --job names. */
  public static void main(String[] args) throws Exception {
    ParameterTool flags = ParameterTool.fromArgs(args);
    StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
    String job = flags.getRequired("job");
    switch (job) {
      case "roads" -> Roads.build(env, flags);
      case "tally" -> Tally.build(env, flags);
      case "pattern" -> Sites.pattern(env, flags);
      case "fan-in" -> Sites.fanIn(env, flags);
      case "join" -> Sites.join(env, flags);
      default ->
          throw new IllegalArgumentException("--job must be roads, tally, pattern, fan-in or join");
    }
    env.execute(flags.get("name", job));
  }

  /** Returns the numbers from 0, at --rate a second, up to --events. */
  static DataStream<Long> numbers(
      StreamExecutionEnvironment env, ParameterTool flags, String name) {
    DataGeneratorSource<Long> source =
        new DataGeneratorSource<>(
            n -> n,
            flags.getLong("events", Long.MAX_VALUE),
            RateLimiterStrategy.perSecond(flags.getInt("rate", 1000)),
            Types.LONG);
    return env.fromSource(source, WatermarkStrategy.noWatermarks(), name).setParallelism(1);
  }

  /** Sends lines to a HOST:PORT. */
  static DataStreamSink<String> send(DataStream<String> lines, String address) {
    URI to = URI.create("tcp://" + address);
    return lines.writeToSocket(
        to.getHost(), to.getPort(), line -> (line + "\n").getBytes(StandardCharsets.UTF_8));
  }
}
