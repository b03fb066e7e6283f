package settle.flink;

/** Something that will not work as asked. Its message names the cause and the fix. */
final class Refusal extends Exception {
  Refusal(String format, Object... args) {
    super(format.formatted(args), null, false, false);
  }
}
