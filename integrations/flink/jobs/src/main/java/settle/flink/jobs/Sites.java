package settle.flink.jobs;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.Socket;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.cep.PatternStream;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.co.RichCoFlatMapFunction;
import org.apache.flink.streaming.api.functions.source.legacy.SourceFunction;
import org.apache.flink.util.Collector;
import org.apache.flink.util.ParameterTool;

/**
 * Three shapes of job whose data lies at the sites --west and --east, and whose results go to --to.
 * Each result begins with the time of the last event behind it.
 */
@SuppressWarnings("deprecation") // A source of the old kind is the short way to read a socket.
final class Sites {
  private static final int WINDOW_EVENTS = 50;
  private static final int MARGIN_SPEED = 110;

  private Sites() {}

  /** A chain: one site's readings, and a pattern in them. */
  static void pattern(StreamExecutionEnvironment env, ParameterTool flags) {
    report(Roads.jams(readings(env, flags, "west"), PatternStream::inProcessingTime), flags);
  }

  /** A tree: each site's slowest cars, and the slower of each two of those. */
  static void fanIn(StreamExecutionEnvironment env, ParameterTool flags) {
    DataStream<Reading> both =
        slowest(readings(env, flags, "west"), WINDOW_EVENTS, "west-slowest")
            .union(slowest(readings(env, flags, "east"), WINDOW_EVENTS, "east-slowest"));
    report(
        slowest(both, 2, "slowest").map(car -> car.millis() + "," + car.road()).name("format"),
        flags);
  }

  /** A join of a large stream with a small one: cars far faster than the last on the same road. */
  static void join(StreamExecutionEnvironment env, ParameterTool flags) {
    DataStream<Reading> samples =
        readings(env, flags, "east")
            .filter(car -> car.speed() % 20 == 0)
            .name("sample")
            .setParallelism(1);
    report(
        readings(env, flags, "west")
            .connect(samples)
            .keyBy(Reading::road, Reading::road)
            .flatMap(new Compare())
            .name("compare"),
        flags);
  }

  private static DataStream<Reading> readings(
      StreamExecutionEnvironment env, ParameterTool flags, String site) {
    URI feed = URI.create("tcp://" + flags.getRequired(site));
    return env.addSource(new Feed(feed))
        .name(site)
        .map(Reading::parse)
        .name("parse")
        .setParallelism(1);
  }

  private static DataStream<Reading> slowest(DataStream<Reading> cars, int events, String name) {
    return cars.keyBy(Reading::road)
        .countWindow(events)
        .reduce(
            (a, b) ->
                new Reading(
                    Math.max(a.millis(), b.millis()),
                    a.road(),
                    Math.min(a.speed(), b.speed()),
                    b.details()))
        .name(name);
  }

  private static void report(DataStream<String> results, ParameterTool flags) {
    Jobs.send(results.rebalance(), flags.getRequired("to")).name("out");
  }

  /**
   * Reads lines from a socket. Flink's own such source fails when it is stopped with a savepoint.
   */
  private static final class Feed implements SourceFunction<String> {
    private final URI address;
    private volatile boolean stopped;

    Feed(URI address) {
      this.address = address;
    }

    @Override
    public void run(SourceContext<String> out) throws IOException {
      try (Socket socket = new Socket(address.getHost(), address.getPort())) {
        BufferedReader lines =
            new BufferedReader(
                new InputStreamReader(socket.getInputStream(), StandardCharsets.UTF_8));
        for (String line = lines.readLine(); line != null && !stopped; line = lines.readLine()) {
          out.collect(line);
        }
      }
    }

    @Override
    public void cancel() {
      stopped = true;
    }
  }

  private static final class Compare extends RichCoFlatMapFunction<Reading, Reading, String> {
    private transient ValueState<Integer> sampled;

    @Override
    public void open(OpenContext context) {
      sampled = getRuntimeContext().getState(new ValueStateDescriptor<>("sampled", Types.INT));
    }

    @Override
    public void flatMap1(Reading car, Collector<String> out) throws IOException {
      if (sampled.value() != null && car.speed() - sampled.value() > MARGIN_SPEED) {
        out.collect(car.millis() + "," + car.road());
      }
    }

    @Override
    public void flatMap2(Reading sample, Collector<String> out) throws IOException {
      sampled.update(sample.speed());
    }
  }
}
