package settle.flink;

import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;

/** The adapter's settings, which are part of Flink's configuration. */
final class Options {
  static final ConfigOption<String> ADDR =
      text("settle.addr", System.getenv().getOrDefault("SETTLE_ADDR", "127.0.0.1:7950"));
  static final ConfigOption<String> TOKEN_FILE =
      text("settle.token-file", System.getenv("SETTLE_TOKEN_FILE"));
  static final ConfigOption<String> CA_FILE =
      text("settle.ca-file", System.getenv("SETTLE_CA_FILE"));
  static final ConfigOption<String> ENGINE = text("settle.engine", "flink");
  static final ConfigOption<String> STATE_DIR =
      text("settle.state-dir", System.getProperty("user.home") + "/.local/state/settle-flink");
  static final ConfigOption<String> QUERY = text("settle.query", null);
  static final ConfigOption<String> SPACE = text("settle.space", null);
  static final ConfigOption<String> PRIORITY = text("settle.priority", null);
  static final ConfigOption<String> MAX_DELAY = text("settle.max-delay", null);
  static final ConfigOption<Duration> PROFILE_WINDOW =
      ConfigOptions.key("settle.profile-window")
          .durationType()
          .defaultValue(Duration.ofSeconds(30));

  private static final List<String> KEYS =
      Stream.of(
              ADDR,
              TOKEN_FILE,
              CA_FILE,
              ENGINE,
              STATE_DIR,
              QUERY,
              SPACE,
              PRIORITY,
              MAX_DELAY,
              PROFILE_WINDOW)
          .map(ConfigOption::key)
          .toList();

  private Options() {}

  private static ConfigOption<String> text(String key, String otherwise) {
    return ConfigOptions.key(key).stringType().defaultValue(otherwise);
  }

  /** Refuses a misspelt setting, which Flink would pass over in silence. */
  static void check(Configuration config) throws Refusal {
    for (String key : config.keySet()) {
      if (key.toLowerCase(Locale.ROOT).startsWith("settle.")
          && !key.startsWith(Hints.PREFIX)
          && !KEYS.contains(key)) {
        throw new Refusal(
            "unknown setting %s; use one of %s, or %sNAME.FIELD", key, KEYS, Hints.PREFIX);
      }
    }
  }
}
