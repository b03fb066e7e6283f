package settle.flink.jobs;

/**
 * A car passing a sensor.
 *
 * @param millis the time of the event
 * @param speed in kilometres an hour
 * @param details what else the sensor sends, which no job reads
 */
public record Reading(long millis, int road, int speed, String details) {
  static Reading parse(String line) {
    String[] fields = line.split(",", 4);
    return new Reading(
        Long.parseLong(fields[0]),
        Integer.parseInt(fields[1]),
        Integer.parseInt(fields[2]),
        fields[3]);
  }
}
