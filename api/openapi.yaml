openapi: 3.1.0
info: {title: settle, version: "1"}
paths:
  /healthz:
    get:
      operationId: health
      responses:
        "200": {description: The agent is up.}
