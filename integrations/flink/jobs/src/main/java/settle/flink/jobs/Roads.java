package settle.flink.jobs;

import java.io.IOException;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.function.UnaryOperator;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.serialization.SimpleStringEncoder;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.cep.CEP;
import org.apache.flink.cep.PatternStream;
import org.apache.flink.cep.pattern.Pattern;
import org.apache.flink.cep.pattern.conditions.SimpleCondition;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.filesystem.rollingpolicies.OnCheckpointRollingPolicy;
import org.apache.flink.util.ParameterTool;

/** Finds traffic jams with FlinkCEP. Its input is made up, and the same in every run. */
final class Roads {
  private static final int ROADS = 100;
  private static final int SLOW_SPEED = 30;

  private Roads() {}

  static void build(StreamExecutionEnvironment env, ParameterTool flags) {
    DataStream<Reading> cars =
        Jobs.numbers(env, flags, "cars")
            .map(
                n ->
                    new Reading(
                        n, (int) (n % ROADS), new SplittableRandom(n).nextInt(130), "-".repeat(80)))
            .name("read")
            .setParallelism(1)
            .assignTimestampsAndWatermarks(
                WatermarkStrategy.<Reading>forMonotonousTimestamps()
                    .withTimestampAssigner((car, unused) -> car.millis()))
            .name("time")
            .setParallelism(1);
    FileSink<String> files =
        FileSink.forRowFormat(new Path(flags.getRequired("out")), new SimpleStringEncoder<String>())
            .withRollingPolicy(OnCheckpointRollingPolicy.build())
            .build();
    jams(cars, PatternStream::inEventTime)
        .keyBy(jam -> jam.split(",")[1])
        .map(new Count())
        .name("count")
        .rebalance()
        .sinkTo(files)
        .name("alerts")
        .uid("to-files")
        .setParallelism(1);
  }

  /** Returns a line for each three slow cars in a row on one road: "LAST_MILLIS,ROAD". */
  static DataStream<String> jams(
      DataStream<Reading> cars, UnaryOperator<PatternStream<Reading>> time) {
    Pattern<Reading, ?> jam =
        Pattern.<Reading>begin("slow")
            .where(SimpleCondition.of(car -> car.speed() < SLOW_SPEED))
            .times(3)
            .consecutive();
    return time.apply(CEP.pattern(cars.keyBy(Reading::road), jam))
        .select(
            match -> match.get("slow").get(2).millis() + "," + match.get("slow").get(2).road(),
            Types.STRING)
        .name("jams");
  }

  /** Numbers each road's jams, so that state which is lost or repeated shows in all later lines. */
  private static final class Count extends RichMapFunction<String, String> {
    private transient ValueState<Integer> count;

    @Override
    public void open(OpenContext context) {
      count = getRuntimeContext().getState(new ValueStateDescriptor<>("count", Types.INT));
    }

    @Override
    public String map(String jam) throws IOException {
      count.update(Objects.requireNonNullElse(count.value(), 0) + 1);
      return jam + "," + count.value();
    }
  }
}
