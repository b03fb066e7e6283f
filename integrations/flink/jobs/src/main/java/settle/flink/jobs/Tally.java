package settle.flink.jobs;

import java.io.IOException;
import java.util.SplittableRandom;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ParameterTool;

/** Holds --keys times --bytes of state, and sends on each event, so that a pause shows. */
final class Tally extends RichMapFunction<Long, String> {
  private final int bytes;
  private transient ValueState<byte[]> value;

  private Tally(int bytes) {
    this.bytes = bytes;
  }

  static void build(StreamExecutionEnvironment env, ParameterTool flags) {
    int keys = flags.getInt("keys", 100);
    DataStream<String> seen =
        Jobs.numbers(env, flags, "numbers")
            .keyBy(n -> n % keys, Types.LONG)
            .map(new Tally(flags.getInt("bytes", 8)))
            .name("tally");
    Jobs.send(seen.rebalance(), flags.getRequired("to")).name("out");
  }

  @Override
  public void open(OpenContext context) {
    value = getRuntimeContext().getState(new ValueStateDescriptor<>("value", byte[].class));
  }

  /** Returns the number, and whether its key had state. */
  @Override
  public String map(Long n) throws IOException {
    boolean known = value.value() != null;
    if (!known) {
      byte[] noise = new byte[bytes]; // which RocksDB cannot compress
      new SplittableRandom(n).nextBytes(noise);
      value.update(noise);
    }
    return n + "," + known;
  }
}
