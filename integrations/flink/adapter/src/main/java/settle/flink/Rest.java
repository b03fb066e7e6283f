package settle.flink;

import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.flink.client.program.rest.RestClusterClient;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.runtime.rest.HttpMethodWrapper;
import org.apache.flink.runtime.rest.messages.EmptyMessageParameters;
import org.apache.flink.runtime.rest.messages.EmptyRequestBody;
import org.apache.flink.runtime.rest.messages.RequestBody;
import org.apache.flink.runtime.rest.messages.ResponseBody;
import org.apache.flink.runtime.rest.messages.RuntimeMessageHeaders;
import org.apache.flink.runtime.rest.util.RestClientException;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.annotation.JsonCreator;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.annotation.JsonValue;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.MissingNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.flink.shaded.netty4.io.netty.handler.codec.http.HttpResponseStatus;
import org.apache.flink.util.ExceptionUtils;

/**
 * Flink's REST API as plain JSON. It goes through Flink's own client, which knows the cluster's
 * address, its certificates and its present leader.
 */
final class Rest implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofMinutes(1);

  final RestClusterClient<String> client;

  Rest(Configuration config) throws Exception {
    // Callers try again themselves, and say why.
    client =
        new RestClusterClient<>(
            new Configuration(config).set(RestOptions.RETRY_MAX_ATTEMPTS, 0), "settle");
  }

  /** Returns the answer, or a missing node for something that Flink does not have. */
  JsonNode get(String path) throws IOException {
    return send(HttpMethodWrapper.GET, path, Json.object());
  }

  JsonNode send(HttpMethodWrapper method, String path, ObjectNode request) throws IOException {
    try {
      RequestBody body = request.isEmpty() ? EmptyRequestBody.getInstance() : new Body(request);
      return await(
              client.sendRequest(
                  new Route(method, path), EmptyMessageParameters.getInstance(), body))
          .json();
    } catch (IOException e) {
      if (ExceptionUtils.findThrowable(e, RestClientException.class)
          .filter(Rest::isMissing)
          .isPresent()) {
        return MissingNode.getInstance();
      }
      throw e;
    }
  }

  /** A proxy's 404 lacks Flink's list of errors, and some routes answer 500 for an unknown job. */
  private static boolean isMissing(RestClientException error) {
    return error.getHttpResponseStatus().code() == 404 && error.getMessage().startsWith("[")
        || error.getMessage().contains("FlinkJobNotFoundException");
  }

  static <T> T await(CompletableFuture<T> answer) throws IOException {
    try {
      return answer.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
    } catch (ExecutionException | InterruptedException | TimeoutException e) {
      throw new IOException(
          "a request to Flink failed: " + rootCause(ExceptionUtils.stringifyException(e)), e);
    }
  }

  /** Returns the line of a stack trace that says the most. */
  static String rootCause(String trace) {
    String[] causes = trace.split("Caused by: |Exception on server side:\\n");
    return causes[causes.length - 1].lines().findFirst().orElse("no cause given");
  }

  @Override
  public void close() {
    client.close();
  }

  private record Body(@JsonValue JsonNode json) implements RequestBody, ResponseBody {
    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    Body {}
  }

  private record Route(HttpMethodWrapper getHttpMethod, String path)
      implements RuntimeMessageHeaders<RequestBody, Body, EmptyMessageParameters> {
    @Override
    public Class<RequestBody> getRequestClass() {
      return RequestBody.class;
    }

    @Override
    public Class<Body> getResponseClass() {
      return Body.class;
    }

    @Override
    public HttpResponseStatus getResponseStatusCode() {
      return HttpResponseStatus.OK;
    }

    @Override
    public EmptyMessageParameters getUnresolvedMessageParameters() {
      return EmptyMessageParameters.getInstance();
    }

    @Override
    public String getDescription() {
      return path;
    }

    @Override
    public String getTargetRestEndpointURL() {
      return path;
    }
  }
}
