package settle.flink;

import java.io.IOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;

/** Writes to the terminal, since Flink's client sends its own log to a file that few read. */
final class Log {
  private final String subject;
  private String lastProblem = "";

  Log(String subject) {
    this.subject = subject;
  }

  void info(String format, Object... args) {
    write("INFO", format.formatted(args));
  }

  /** Reports a problem once for as long as it lasts. An empty one says that it is over. */
  void problem(String problem) {
    if (!problem.isEmpty() && !problem.equals(lastProblem)) {
      write("ERROR", problem);
    }
    lastProblem = problem;
  }

  /** The adapter's own messages stand alone, while a library's may be a bare path, or null. */
  static String cause(Exception e) {
    return e instanceof Refusal || e.getClass() == IOException.class
        ? e.getMessage()
        : e.toString();
  }

  private void write(String level, String message) {
    System.err.printf(
        "%s %s %s: %s%n",
        Instant.now().truncatedTo(ChronoUnit.MILLIS),
        level,
        subject,
        message.replaceAll("\\p{Cntrl}+", " "));
  }
}
