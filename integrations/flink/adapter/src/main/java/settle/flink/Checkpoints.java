package settle.flink;

import java.io.DataInputStream;
import java.io.IOException;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;

/** Finds the state of a job that Flink no longer knows, as after a restart of the JobManager. */
final class Checkpoints {
  /** Flink's magic number, the format's version and the checkpoint's id. */
  private static final int HEADER_BYTES = 16;

  private Checkpoints() {}

  static boolean exists(String folder) throws IOException {
    Path path = new Path(folder);
    return path.getFileSystem().exists(path);
  }

  /** Returns the newest whole checkpoint or savepoint in an attempt's folder. */
  static Optional<String> newest(String folder) throws IOException {
    if (!exists(folder)) {
      return Optional.empty();
    }
    Path root = new Path(folder);
    FileSystem files = root.getFileSystem();
    NavigableMap<Long, String> byId = new TreeMap<>();
    for (FileStatus state : files.listStatus(root)) {
      Path metadata = new Path(state.getPath(), "_metadata");
      if (files.exists(metadata) && files.getFileStatus(metadata).getLen() > HEADER_BYTES) {
        try (DataInputStream in = new DataInputStream(files.open(metadata))) {
          in.skipNBytes(HEADER_BYTES - Long.BYTES);
          byId.put(in.readLong(), state.getPath().toString());
        }
      }
    }
    return Optional.ofNullable(byId.lastEntry()).map(Map.Entry::getValue);
  }
}
