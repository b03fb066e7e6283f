openapi: 3.0.3
info:
  title: settle
  version: "1"
  license: {name: Apache-2.0}
  description: >-
    The HTTP interface of a settle agent. Any agent answers for the whole cluster,
    except on the status, assignment, load and profile routes, which concern its own
    node. Later versions add fields and states, and clients must tolerate them.
    An agent that has yet to catch up with its cluster answers 503, and never an
    empty list or a 404, on the routes that depend on the cluster's queries.
servers:
  - url: http://127.0.0.1:7950
security:
  - token: []
  - {}
tags:
  - {name: queries, description: What should run and where it does.}
  - {name: engine, description: For the engine beside this agent.}
  - {name: coordinator, description: For an engine that follows whole queries through one agent.}
  - {name: cluster, description: The nodes.}
  - {name: agent, description: This agent.}

paths:
  /v1/queries:
    get:
      operationId: queries
      tags: [queries]
      summary: List the queries
      parameters:
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: Every query that has not been removed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Queries"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/queries/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    get:
      operationId: query
      tags: [queries]
      summary: Read a query and its placement
      responses:
        "200": {$ref: "#/components/responses/Query"}
        "404": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: submit
      tags: [queries]
      summary: Store a query, in place of any of that name
      parameters:
        - {name: team, in: query, allowEmptyValue: true, schema: {type: string}, description: "Replaces the query's team, which otherwise stays. Empty means none."}
        - $ref: "#/components/parameters/ifMatch"
        - {name: If-None-Match, in: header, schema: {type: string}, description: "With `*`, write only if there is no such query."}
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Spec"}}
          application/yaml: {schema: {$ref: "#/components/schemas/Spec"}}
      responses:
        "200": {$ref: "#/components/responses/Query"}
        "202":
          description: Stored but pending, with reasons. It is placed when it can be.
          content: {application/json: {schema: {$ref: "#/components/schemas/Query"}}}
        "400": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "412": {$ref: "#/components/responses/Changed"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: remove
      tags: [queries]
      summary: Remove a query and stop its operators
      parameters:
        - $ref: "#/components/parameters/ifMatch"
      responses:
        "200": {$ref: "#/components/responses/Query"}
        "404": {$ref: "#/components/responses/Error"}
        "412": {$ref: "#/components/responses/Changed"}
        default: {$ref: "#/components/responses/Error"}

  /v1/queries/{name}/rollback:
    parameters:
      - $ref: "#/components/parameters/name"
    post:
      operationId: rollback
      tags: [queries]
      summary: Submit the spec that the query had before its present one
      parameters:
        - $ref: "#/components/parameters/ifMatch"
      responses:
        "200": {$ref: "#/components/responses/Query"}
        "202": {$ref: "#/components/responses/Query"}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "409":
          description: No earlier spec is kept.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "412": {$ref: "#/components/responses/Changed"}
        default: {$ref: "#/components/responses/Error"}

  /v1/queries/{name}/explain:
    parameters:
      - $ref: "#/components/parameters/name"
    get:
      operationId: explain
      tags: [queries]
      summary: Say why a query is placed as it is
      parameters:
        - {name: operator, in: query, schema: {type: string}, description: Explain this operator alone.}
        - {name: node, in: query, schema: {type: string}, description: Say why not on this node.}
      responses:
        "200":
          description: The explanation.
          content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}
        "404": {$ref: "#/components/responses/Error"}
        "409":
          description: The query has no placement; the message says why.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/queries/{name}/pause:
    parameters:
      - $ref: "#/components/parameters/name"
    post:
      operationId: pauseQuery
      tags: [queries]
      summary: Pause one query's optional moves
      responses:
        "200": {$ref: "#/components/responses/Written"}
        "404": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: resumeQuery
      tags: [queries]
      summary: Resume one query's optional moves
      responses:
        "200": {$ref: "#/components/responses/Written"}
        "404": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}

  /v1/pause:
    post:
      operationId: pause
      tags: [cluster]
      summary: Pause all optional moves; overload, failure and drains still move work
      responses:
        "200": {$ref: "#/components/responses/Written"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: resume
      tags: [cluster]
      summary: Resume optional moves
      responses:
        "200": {$ref: "#/components/responses/Written"}
        default: {$ref: "#/components/responses/Error"}

  /v1/begin:
    post:
      operationId: begin
      tags: [cluster]
      summary: Say that a cluster whose stores are all empty is new, as its first submit does
      description: It then stops waiting for seeds that are down. Any other cluster stays as it is.
      responses:
        "204": {description: The agent answers for the cluster.}
        default: {$ref: "#/components/responses/Error"}

  /v1/plan:
    post:
      operationId: plan
      tags: [queries]
      summary: Plan on the live cluster and change nothing
      parameters:
        - {name: time_limit, in: query, schema: {$ref: "#/components/schemas/Duration"}, description: The longest that planning may take.}
        - {name: region, in: query, schema: {type: string, pattern: "^([0-9]+|all)$"}, description: "Candidates for each operator, or `all`."}
        - {name: solver, in: query, schema: {type: string, enum: [auto, highs, builtin]}, description: The solver to use.}
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/QueryFile"}}
          application/yaml: {schema: {$ref: "#/components/schemas/QueryFile"}}
      responses:
        "200":
          description: The plan, and how it differs from what runs.
          content: {application/json: {schema: {$ref: "#/components/schemas/DryRun"}}}
        "400": {$ref: "#/components/responses/Error"}
        "409":
          description: No placement exists, or none was found in time; the message says which.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/rebalance:
    post:
      operationId: rebalance
      tags: [cluster]
      summary: Plan the running queries together, and start the moves
      parameters:
        - {name: dry_run, in: query, schema: {type: boolean}, description: Change nothing.}
        - {name: time_limit, in: query, schema: {$ref: "#/components/schemas/Duration"}, description: The longest that planning may take.}
      responses:
        "200":
          description: The moves, which have only begun, and what they save.
          content: {application/json: {schema: {$ref: "#/components/schemas/Rebalance"}}}
        "400": {$ref: "#/components/responses/Error"}
        "409":
          description: Optional moves are paused, other moves are in the way, or an agent is too old.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/validate:
    post:
      operationId: validate
      tags: [queries]
      summary: Check a query file against the cluster, and plan nothing
      parameters:
        - {name: team, in: query, schema: {type: string}, description: Also check that the queries can have this team.}
        - name: endpoint
          in: query
          schema: {type: array, items: {type: string}}
          description: Also check that these endpoints can be added, and take them as present. The body may then be empty.
      requestBody:
        content:
          application/json: {schema: {$ref: "#/components/schemas/QueryFile"}}
          application/yaml: {schema: {$ref: "#/components/schemas/QueryFile"}}
      responses:
        "200":
          description: Its queries, with every quantity in base units.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Spec"}}}}
        "400": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}

  /v1/history:
    get:
      operationId: history
      tags: [queries]
      summary: List recent decisions and the cluster's cost over time
      parameters:
        - {name: query, in: query, schema: {type: string}, description: Only this query's decisions.}
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: The history.
          content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/assignments:
    get:
      operationId: assignments
      tags: [engine]
      summary: List all that the local engine should run
      parameters:
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
        - name: confirm
          in: query
          schema: {type: boolean}
          description: Make moves wait for this engine's confirmations. It counts as silent 30 s after the last such read.
      responses:
        "200":
          description: The whole list. An empty one means "run nothing".
          content: {application/json: {schema: {$ref: "#/components/schemas/Assignments"}}}
        "503":
          description: The agent cannot say yet. Keep running, and ask again.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/assignments/{id}/confirm:
    post:
      operationId: confirm
      tags: [engine]
      summary: Say that a phase of a move is finished
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}, description: The assignment.}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Confirmation"}}}
      responses:
        "204": {description: Noted. It is safe to repeat.}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "409":
          description: The assignment is at another epoch or phase. Read the list again.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/profile:
    put:
      operationId: reportProfile
      tags: [engine]
      summary: Report measured rates and resource use
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Profile"}}}
      responses:
        "204": {description: Noted.}
        "400": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}

  /v1/engines/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    put:
      operationId: offerNodes
      tags: [coordinator]
      summary: Say on which nodes an engine can run work
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Engine"}}}
      responses:
        "200": {$ref: "#/components/responses/Written"}
        "400": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}

  /v1/queries/{name}/assignments:
    parameters:
      - $ref: "#/components/parameters/name"
    get:
      operationId: queryAssignments
      tags: [coordinator]
      summary: List what every node should run of one query
      parameters:
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: The whole query. One that was deleted has the state `removed`.
          content: {application/json: {schema: {$ref: "#/components/schemas/QueryAssignments"}}}
        "404": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}

  /v1/queries/{name}/confirm:
    parameters:
      - $ref: "#/components/parameters/name"
    post:
      operationId: confirmQuery
      tags: [coordinator]
      summary: Say that a phase is finished on every node, or cannot be
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/QueryConfirmation"}}}
      responses:
        "204": {description: Stored. It is safe to repeat.}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}

  /v1/queries/{name}/profile:
    parameters:
      - $ref: "#/components/parameters/name"
    put:
      operationId: reportQueryProfile
      tags: [coordinator]
      summary: Report what was measured on each of a query's nodes
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/QueryProfile"}}}
      responses:
        "204": {description: Passed on to those of its hosts that are alive.}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}

  /v1/load:
    put:
      operationId: reportLoad
      tags: [engine]
      summary: Report this node's load from other work
      parameters:
        - {name: ttl, in: query, schema: {$ref: "#/components/schemas/Duration"}, description: How long the report holds; 5 minutes by default.}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Fractions"}}}
      responses:
        "200":
          description: The load now in force.
          content: {application/json: {schema: {$ref: "#/components/schemas/Load"}}}
        "400": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}

  /v1/nodes:
    get:
      operationId: nodes
      tags: [cluster]
      summary: List the members
      parameters:
        - $ref: "#/components/parameters/index"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: Every known node, as last heard.
          content: {application/json: {schema: {$ref: "#/components/schemas/Nodes"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/nodes/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    delete:
      operationId: forget
      tags: [cluster]
      summary: Drop a dead node for good
      responses:
        "200": {$ref: "#/components/responses/Written"}
        "404": {$ref: "#/components/responses/Error"}
        "409":
          description: The node is not dead.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/nodes/{name}/drain:
    parameters:
      - $ref: "#/components/parameters/name"
    post:
      operationId: drain
      tags: [cluster]
      summary: Empty a node of all but its pins
      responses:
        "200": {$ref: "#/components/responses/Drain"}
        "404": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: undrain
      tags: [cluster]
      summary: Put a drained node back in use
      responses:
        "200": {$ref: "#/components/responses/Drain"}
        "404": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}

  /v1/nodes/{name}/engine:
    parameters:
      - $ref: "#/components/parameters/name"
    delete:
      operationId: forgetEngine
      tags: [cluster]
      summary: Stop waiting for a node's silent engine
      responses:
        "204": {description: The node has no engine now.}
        "404": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}

  /v1/endpoints:
    get:
      operationId: listEndpoints
      tags: [cluster]
      summary: List the places that run no agent
      responses:
        "200":
          description: The endpoints, by name.
          content: {application/json: {schema: {$ref: "#/components/schemas/Endpoints"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/endpoints/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    get:
      operationId: getEndpoint
      tags: [cluster]
      summary: Describe an endpoint
      responses:
        "200":
          description: The endpoint.
          content: {application/json: {schema: {$ref: "#/components/schemas/Endpoint"}}}
        "404": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putEndpoint
      tags: [cluster]
      summary: Add an endpoint, or change it
      description: Agents that need its RTT time a TCP connect to the address, and send no byte.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Endpoint"}}}
      responses:
        "200":
          description: The endpoint, after one connect by the agent that answers.
          content: {application/json: {schema: {$ref: "#/components/schemas/Endpoint"}}}
        "400": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: removeEndpoint
      tags: [cluster]
      summary: Remove an endpoint that no query names
      responses:
        "200": {$ref: "#/components/responses/Written"}
        "404": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}

  /v1/snapshot:
    get:
      operationId: snapshot
      tags: [cluster]
      summary: Write the live cluster as a cluster file
      responses:
        "200":
          description: A cluster file with its latency table inline and the room that its queries take, for `settle plan --cluster`.
          content: {application/json: {schema: {$ref: "#/components/schemas/ClusterFile"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/status:
    get:
      operationId: status
      tags: [agent]
      summary: Describe this agent
      responses:
        "200":
          description: The status.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/openapi.yaml:
    get:
      operationId: openapi
      tags: [agent]
      summary: Get this description
      responses:
        "200":
          description: An OpenAPI document.
          content: {application/yaml: {}}
        default: {$ref: "#/components/responses/Error"}

  /healthz:
    get:
      operationId: health
      tags: [agent]
      summary: Check that the agent is up
      security: []
      responses:
        "200":
          description: It is up.
          content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
        default: {$ref: "#/components/responses/Error"}

  /readyz:
    get:
      operationId: ready
      tags: [agent]
      summary: Check that the agent has joined its cluster and caught up
      security: []
      responses:
        "200":
          description: It answers for the cluster.
          content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
        "503": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}

  /metrics:
    get:
      operationId: metrics
      tags: [agent]
      summary: Get metrics for Prometheus
      responses:
        "200":
          description: Prometheus's text format.
          content: {text/plain: {}}
        default: {$ref: "#/components/responses/Error"}

  /:
    get:
      operationId: dashboard
      tags: [agent]
      summary: Get the dashboard, whose files lie under /ui/
      security: []
      responses:
        "200":
          description: A web page.
          content: {text/html: {}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: >-
        Required if the agent has a token, as it must beyond loopback. The role `read` allows
        reads and dry runs. `engine` adds the routes of engines and coordinators, and writes to
        queries that name an engine. `admin` allows all. Too low a role is answered with 403.

  parameters:
    name: {name: name, in: path, required: true, schema: {type: string}, description: "The name of the query, node or engine."}
    ifMatch: {name: If-Match, in: header, schema: {type: string}, description: "Write only if the query is still at this `version`, in quotes."}
    index:
      name: index
      in: query
      schema: {$ref: "#/components/schemas/Index"}
      description: Block while the agent's index equals this one, which is from its last answer.
    wait:
      name: wait
      in: query
      schema: {$ref: "#/components/schemas/Duration"}
      description: The longest to block, 30 s by default and 10 minutes at most; the unchanged list is then the answer.

  responses:
    Error:
      description: A refusal or a failure.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Changed:
      description: The query is not at the version that the request names, so nothing was written.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Query:
      description: The query as it now stands.
      headers:
        ETag: {schema: {type: string}, description: "Its `version`, in quotes."}
      content: {application/json: {schema: {$ref: "#/components/schemas/Query"}}}
    Drain:
      description: What stays on the node, and what has yet to leave.
      content: {application/json: {schema: {$ref: "#/components/schemas/Drain"}}}
    Written:
      description: The write is on disk.
      content: {application/json: {schema: {$ref: "#/components/schemas/Written"}}}

  schemas:
    # Small values.
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string, description: "The cause and, where known, the fix."}
    Index:
      type: integer
      format: int64
      minimum: 0
      description: Changes when the list may have. It belongs to one agent; compare it only for equality.
    Epoch:
      type: integer
      format: int64
      minimum: 0
      description: Rises with each new placement of a query, and never restarts.
    Copies: {type: integer, description: The number of nodes that have the write on disk.}
    Duration: {type: string, example: 30s, description: "A number and a unit: ms, s, m or h."}
    Labels: {type: object, additionalProperties: {type: string}}
    Resources:
      type: object
      additionalProperties: {type: number}
      description: An amount by resource name; `cpu` is in cores and `memory` in bytes.
    Fractions:
      type: object
      additionalProperties: {type: number, minimum: 0}
      description: A part of capacity by resource name, where 1 is all of it.
    Shares:
      type: object
      additionalProperties: {type: number}
      description: Each node's fraction of an operator; they add up to 1.
    SlotRange:
      type: array
      items: {type: integer, minimum: 0, maximum: 16383}
      minItems: 2
      maxItems: 2
      description: The first and last slot of a range. A key's slot is XXH64 of its bytes, seed 0, mod 16384.
    Slots: {type: array, items: {$ref: "#/components/schemas/SlotRange"}}
    Config: {nullable: true, description: Opaque; handed to the engine untouched.}
    Phase: {type: string, x-extensible-enum: [prepare, switch, run, stop], description: "A step of a move, or `run` at rest."}
    Written:
      type: object
      required: [copies]
      properties:
        copies: {$ref: "#/components/schemas/Copies"}

    # What an engine reads and reports.
    Assignments:
      type: object
      required: [index, node, assignments]
      properties:
        index: {$ref: "#/components/schemas/Index"}
        node: {type: string, description: This node.}
        assignments: {type: array, items: {$ref: "#/components/schemas/Assignment"}}
    Assignment:
      type: object
      description: This node's share of one operator.
      required: [id, query, operator, share, epoch, phase, config, outputs]
      properties:
        id: {type: string, description: "The same on every node that runs the operator, and through moves."}
        query: {type: string}
        operator: {type: string}
        step_of: {type: string, description: The join or aggregate that this is an early step of.}
        copy_of: {type: string, description: The per-input operator that this is a copy of.}
        covers: {type: array, items: {type: string}, description: The inputs of that operator which a step or copy handles.}
        share: {type: number, description: What the node holds once the move under way is over.}
        key: {type: string, description: The key of a keyed operator.}
        slots: {$ref: "#/components/schemas/Slots"}
        slot_epochs: {type: array, items: {$ref: "#/components/schemas/SlotEpoch"}}
        epoch: {$ref: "#/components/schemas/Epoch"}
        phase: {$ref: "#/components/schemas/Phase"}
        config: {$ref: "#/components/schemas/Config"}
        inputs: {type: array, items: {$ref: "#/components/schemas/Input"}}
        outputs: {type: array, items: {$ref: "#/components/schemas/Output"}}
        fetch: {type: array, items: {$ref: "#/components/schemas/Handover"}, description: State that comes here in this move.}
        release: {type: array, items: {$ref: "#/components/schemas/Handover"}, description: State that leaves in this move.}
        changeovers: {type: array, items: {$ref: "#/components/schemas/Changeover"}}
        replaced_by: {type: string, description: "The shared operator that takes this one's place in this move, so this one must not flush."}
    Changeover:
      type: object
      description: The marks of a query that starts or stops reading a shared operator, on their way through the operators that it shares.
      required: [query, epoch]
      properties:
        query: {type: string}
        epoch: {$ref: "#/components/schemas/Epoch"}
        inputs: {type: array, items: {$ref: "#/components/schemas/Input"}, description: Each node owes a mark for this query and epoch.}
        readers: {type: array, items: {$ref: "#/components/schemas/Reader"}, description: "Each is owed such a mark, once all are in."}
    Reader:
      type: object
      required: [id, node, engine_addr]
      properties:
        id: {type: string, description: The reader's assignment.}
        node: {type: string}
        engine_addr: {type: string}
        endpoint: {type: boolean}
    SlotEpoch:
      type: object
      description: Slots and the epoch at which they last changed hands. State from an earlier epoch is stale.
      required: [slots, epoch]
      properties:
        slots: {$ref: "#/components/schemas/SlotRange"}
        epoch: {$ref: "#/components/schemas/Epoch"}
    Input:
      type: object
      required: [id, from, nodes]
      properties:
        id: {type: string, description: The sender's assignment.}
        from: {type: string, description: The sending operator.}
        nodes:
          type: array
          items: {type: string}
          description: The senders with a route here. In `switch`, the live ones that had one before; each owes a mark.
        engine_addr: {type: string, description: "Set where the sender is pinned to an endpoint. The reader fetches the stream from this address, and no mark is owed."}
    Output:
      type: object
      required: [id, query, to, epoch, routes]
      properties:
        id: {type: string, description: The reader's assignment.}
        query: {type: string, description: The reader's query.}
        to: {type: string, description: The reading operator.}
        key: {type: string, description: The reader's key.}
        epoch: {$ref: "#/components/schemas/Epoch"}
        routes: {type: array, items: {$ref: "#/components/schemas/Route"}, description: Empty for a stream that this move ends.}
        ended: {type: array, items: {$ref: "#/components/schemas/Peer"}, description: The routes from before the move; each is owed one mark.}
    Peer:
      type: object
      required: [node, engine_addr]
      properties:
        node: {type: string}
        engine_addr: {type: string, description: What that node's agent was given as `--engine-addr`.}
        endpoint: {type: boolean, description: "`node` is an endpoint and `engine_addr` its address. It takes no marks."}
    Route:
      type: object
      required: [node, engine_addr, share]
      properties:
        node: {type: string}
        engine_addr: {type: string}
        endpoint: {type: boolean, description: "`node` is an endpoint and `engine_addr` its address. It takes no marks."}
        share: {type: number, description: The part of this node's output that goes there; 0 where the plan expects no events.}
        slots: {$ref: "#/components/schemas/Slots"}
    Handover:
      type: object
      description: State that moves between this node and a peer; without slots, all of it.
      required: [node, engine_addr]
      properties:
        node: {type: string}
        engine_addr: {type: string}
        endpoint: {type: boolean}
        slots: {$ref: "#/components/schemas/Slots"}
        lost: {type: boolean, description: "The peer is dead, so there is nothing to wait for."}
    Confirmation:
      type: object
      required: [epoch, phase]
      properties:
        epoch: {$ref: "#/components/schemas/Epoch"}
        phase: {$ref: "#/components/schemas/Phase"}
    Profile:
      type: object
      required: [assignments]
      properties:
        assignments: {type: array, items: {$ref: "#/components/schemas/Measurement"}}
    Measurement:
      type: object
      description: What the engine saw of this node's share of one operator.
      required: [id]
      properties:
        id: {type: string, description: The assignment.}
        rate: {type: number, minimum: 0, description: "Output in bytes per second, counted once however many read it."}
        use: {$ref: "#/components/schemas/Resources"}
        inputs: {type: object, additionalProperties: {type: number, minimum: 0}, description: "Bytes per second read of each substream, by sender."}
        state: {type: number, minimum: 0, description: The bytes that a move of this share would carry.}
    Engine:
      type: object
      required: [nodes]
      properties:
        nodes: {type: array, items: {type: string}, description: All that the coordinator can run work on. Work leaves any other.}
    QueryAssignments:
      type: object
      required: [index, state, epoch, phase, nodes]
      properties:
        index: {$ref: "#/components/schemas/Index"}
        state: {type: string, x-extensible-enum: [placed, pending, degraded, removed]}
        reasons: {type: array, items: {type: string}}
        epoch: {$ref: "#/components/schemas/Epoch"}
        phase: {$ref: "#/components/schemas/Phase"}
        nodes:
          type: object
          additionalProperties: {type: array, items: {$ref: "#/components/schemas/Assignment"}}
          description: By node; empty until the query is placed.
    QueryConfirmation:
      type: object
      required: [epoch, phase]
      properties:
        epoch: {$ref: "#/components/schemas/Epoch"}
        phase: {$ref: "#/components/schemas/Phase"}
        error:
          type: string
          description: Why it cannot be done, in at most 2,000 bytes. That rolls back `prepare` and `switch`, and in `run` shows the query as degraded.
    QueryProfile:
      type: object
      required: [nodes]
      properties:
        nodes: {type: object, additionalProperties: {type: array, items: {$ref: "#/components/schemas/Measurement"}}}
    Load:
      type: object
      required: [load, expires]
      properties:
        load: {$ref: "#/components/schemas/Fractions"}
        expires: {type: string, format: date-time}

    # Nodes.
    Status:
      type: object
      required: [node, cluster, version, members, coordinate, load, solver, spaces, queries, hosts, decisions]
      properties:
        node: {type: string}
        cluster: {type: string}
        version: {type: string}
        members: {type: object, additionalProperties: {type: integer}, description: Known nodes by state.}
        coordinate: {$ref: "#/components/schemas/Coordinate"}
        load: {$ref: "#/components/schemas/Fractions"}
        solver: {type: string}
        catching_up: {type: boolean, description: "The agent is not ready, so its counts may fall short."}
        paused: {type: boolean, description: Optional moves are paused for the whole cluster.}
        period: {type: string, description: The period that the cluster's calendar has now.}
        period_until: {type: string, format: date-time, description: When the next period begins.}
        spaces: {type: object, additionalProperties: {$ref: "#/components/schemas/Objective"}}
        queries: {type: object, additionalProperties: {type: integer}, description: The cluster's queries by state.}
        cost: {type: number, description: The sum of the costs of all queries.}
        egress: {type: number, description: "The part of `cost` that is paid for traffic between sites, in an hour."}
        links: {type: array, items: {$ref: "#/components/schemas/LinkUse"}, description: "The limits on bandwidth that carry a flow of any query, fullest first."}
        hosts: {type: array, items: {$ref: "#/components/schemas/Hosted"}, description: What runs on this node.}
        decisions: {type: array, items: {$ref: "#/components/schemas/Decision"}, description: "The latest few, newest first."}
        warnings: {type: array, items: {type: string}, description: What needs a person.}
    Health:
      type: object
      required: [status]
      properties:
        status: {type: string, example: ok}
    Hosted:
      type: object
      required: [query, operator, share, phase]
      properties:
        query: {type: string}
        operator: {type: string}
        share: {type: number}
        phase: {$ref: "#/components/schemas/Phase"}
    Coordinate:
      type: object
      required: [vec_ms, height_ms, error]
      properties:
        vec_ms: {type: array, items: {type: number}}
        height_ms: {type: number, description: The delay that every path to the node pays.}
        error: {type: number, description: The node's estimate of its relative error.}
    Objective:
      type: object
      description: A cost space.
      required: [traffic, load]
      properties:
        version: {type: integer, format: int64, description: The highest wins across the cluster.}
        traffic: {type: number, description: The cost of 1 MB/s carried over 1 ms of RTT.}
        jitter: {type: number, description: "The ms added for each ms of jitter."}
        load: {type: object, additionalProperties: {type: number}, description: "The ms added to each stream into a fully loaded node, by resource."}
        weighting: {type: object, additionalProperties: {type: string, x-extensible-enum: [squared, linear, exponential]}}
    Nodes:
      type: object
      required: [index, nodes]
      properties:
        index: {$ref: "#/components/schemas/Index"}
        nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
    Node:
      type: object
      required: [name, state, addr, capacity, load, committed, headroom, price, coordinate]
      properties:
        name: {type: string}
        site: {type: string, description: "Its agent's `--site`, or else its name."}
        state: {type: string, x-extensible-enum: [alive, restarting, dead]}
        addr: {type: string, description: The gossip address.}
        engine_addr: {type: string}
        capacity: {$ref: "#/components/schemas/Resources"}
        load: {$ref: "#/components/schemas/Fractions"}
        committed: {$ref: "#/components/schemas/Resources"}
        headroom: {type: number, description: The part of capacity kept spare.}
        price: {type: number, description: The cost of having the node in use.}
        labels: {$ref: "#/components/schemas/Labels"}
        coordinate: {$ref: "#/components/schemas/Coordinate"}
        rtt_ms: {type: number, description: As measured by the agent that answers.}
        draining: {type: boolean}
        overloaded: {type: boolean}
        load_stale: {type: boolean, description: "Its reported load has expired, so it takes no new work."}
        engine:
          type: string
          x-extensible-enum: [none, attached, silent, missing]
          description: The confirming engine beside its agent. While that is `silent`, or required and `missing`, it takes no new work.
        coordinators: {type: array, items: {type: string}, description: The engines whose coordinator can run work there.}
    Drain:
      type: object
      required: [node, draining, pins, moving, copies]
      properties:
        node: {type: string}
        draining: {type: boolean}
        pins: {type: array, items: {type: string}, description: "What stays, as `query/operator`."}
        moving: {type: array, items: {type: string}, description: "What has yet to leave, as `query/operator`."}
        copies: {$ref: "#/components/schemas/Copies"}
    Endpoints:
      type: object
      required: [endpoints]
      properties:
        endpoints: {type: array, items: {$ref: "#/components/schemas/Endpoint"}}
    Endpoint:
      type: object
      required: [address]
      properties:
        name: {type: string}
        address: {type: string, example: "broker.example:9092"}
        site: {type: string, description: The default is its name.}
        queries: {type: array, items: {type: string}, description: Those that pin an operator to it.}
        unreachable_from: {type: array, items: {type: string}, description: "The nodes whose latest connect, within five minutes, failed."}
        copies: {type: integer, description: "After a write, the number of nodes that have it on disk."}
    ClusterFile:
      type: object
      description: A cluster file, whose own JSON Schema describes it in full.
      required: [nodes]
      additionalProperties: true
      properties:
        nodes: {type: array, items: {type: object}}

    # Queries as they are written.
    QueryFile:
      oneOf:
        - $ref: "#/components/schemas/Spec"
        - {type: array, items: {$ref: "#/components/schemas/Spec"}}
    Amount:
      description: One quantity, or a list with one for each of the query's periods.
      oneOf:
        - {type: number, minimum: 0}
        - {type: string}
        - {type: array, items: {$ref: "#/components/schemas/Quantity"}}
    Quantity:
      description: A number in base units, or text with a unit such as `5MB/s`, `4GiB` or `500m`. Answers use numbers.
      oneOf: [{type: number, minimum: 0}, {type: string}]
    Spec:
      type: object
      required: [name, operators]
      properties:
        name: {type: string}
        space: {type: string, default: default, description: The cost space to place in.}
        periods: {type: array, items: {type: string}, description: Names the entries of each demand that is a list.}
        on_partition: {type: string, enum: [hold, replace], default: hold, description: Whether the smaller side of a partition replaces what it cannot reach.}
        engine: {type: string, description: The engine whose coordinator follows the whole query.}
        on_move: {type: string, enum: [hand_over, restart], default: hand_over, description: "Whether a move restarts the whole query, which needs an `engine`."}
        max_delay: {type: number, description: "A hard limit on `delay_ms`."}
        priority: {type: integer, default: 0, description: A query that does not fit displaces those of a lower priority.}
        operators: {type: array, items: {$ref: "#/components/schemas/Operator"}}
    Operator:
      type: object
      required: [name]
      properties:
        name: {type: string}
        node: {type: string, description: Pins the operator.}
        inputs:
          type: array
          items: {oneOf: [{type: string}, {$ref: "#/components/schemas/Substream"}]}
        rate: {$ref: "#/components/schemas/Amount"}
        selectivity: {type: number, minimum: 0, description: "The output as a multiple of all input, in place of `rate`."}
        distribution: {type: string, enum: [single, free, keyed, per_input], default: single}
        key: {type: string}
        demand:
          type: object
          description: By resource.
          additionalProperties: {$ref: "#/components/schemas/Amount"}
        elastic: {type: boolean, description: Lets the shares differ by period.}
        adapt: {type: boolean, description: Lets the engine's profile lower the demand.}
        state: {$ref: "#/components/schemas/Quantity"}
        requires: {$ref: "#/components/schemas/Labels"}
        apart: {type: array, items: {type: string}, description: Operators that may share no node with this one.}
        apart_by: {type: string, description: A label whose value they may not share either.}
        max_nodes: {type: integer, minimum: 1, description: The most nodes that it may be split over.}
        kind: {type: string, enum: [aggregate, join, filter], description: Lets the optimiser rewrite it.}
        predicates: {type: array, items: {$ref: "#/components/schemas/Predicate"}}
        signature: {type: string, description: Lets queries share the operator.}
        config: {$ref: "#/components/schemas/Config"}
    Substream:
      type: object
      description: An operator's whole output or, with a rate, a part of it.
      required: [from]
      properties:
        from: {type: string}
        rate: {$ref: "#/components/schemas/Amount"}
    Predicate:
      type: object
      required: [between, selectivity]
      properties:
        between: {type: array, items: {type: string}, minItems: 2, maxItems: 2}
        selectivity: {type: number, minimum: 0}

    # Queries as they run.
    Queries:
      type: object
      required: [index, queries]
      properties:
        index: {$ref: "#/components/schemas/Index"}
        queries: {type: array, items: {$ref: "#/components/schemas/Query"}}
    Query:
      type: object
      required: [name, state, epoch]
      properties:
        name: {type: string}
        state:
          type: string
          x-extensible-enum: [placed, pending, degraded, removed]
          description: While the latest spec is `pending`, an earlier one may run. `degraded` runs only in part.
        epoch: {$ref: "#/components/schemas/Epoch"}
        plan: {$ref: "#/components/schemas/Plan"}
        reasons: {type: array, items: {type: string}, description: "Why it is pending or degraded, or why an overload stays."}
        phase: {$ref: "#/components/schemas/Phase"}
        owner: {type: string, description: The node that re-optimises it.}
        paused: {type: boolean}
        period: {type: string, description: "Names the `shares_by_period` that its elastic operators run with. Without it they have their `shares`."}
        spec: {$ref: "#/components/schemas/Spec"}
        version: {type: string, description: "Changes with each submit, and never with a move. Compare it only for equality."}
        team: {type: string, description: The one that it was submitted for.}
        copies: {$ref: "#/components/schemas/Copies"}
        wait: {$ref: "#/components/schemas/Wait"}
        warnings: {type: array, items: {type: string}, description: "In the answer to a PUT, the operators whose state the edit discards."}
    Wait:
      type: object
      description: Who has yet to confirm the phase that a move is in.
      required: [since]
      properties:
        nodes: {type: array, items: {type: string}, description: Listed once the phase has taken 3 s.}
        coordinator: {type: string, description: "The query's engine, if it is waited for."}
        since: {type: string, format: date-time, description: When the answering agent first saw the phase.}
    Plan:
      type: object
      required: [status, scope, cost, solver, breakdown, queries, seconds]
      properties:
        status: {type: string, x-extensible-enum: [optimal, feasible]}
        scope: {type: string, x-extensible-enum: [cluster, region], description: Over what the status and the bound hold.}
        cost: {type: number}
        bound: {type: number, description: A proven lower bound on the cost.}
        solver: {type: string}
        breakdown: {$ref: "#/components/schemas/Breakdown"}
        queries: {type: array, items: {$ref: "#/components/schemas/Placement"}}
        unplaced: {type: array, items: {$ref: "#/components/schemas/Unplaced"}, description: "The queries that `settle plan --partial` leaves out."}
        pools: {type: array, items: {$ref: "#/components/schemas/PoolUse"}, description: "Only in a partial or a what-if plan of `settle plan`."}
        nodes: {type: array, items: {$ref: "#/components/schemas/NodeUse"}}
        links: {type: array, items: {$ref: "#/components/schemas/LinkUse"}, description: "The limits on bandwidth that carry a flow, fullest first."}
        region: {type: array, items: {type: string}, description: The nodes that the solver could choose from.}
        notes: {type: array, items: {type: string}, description: Where the plan rests on an estimate or a bounded search.}
        seconds: {type: number, description: The time that planning took.}
    Unplaced:
      type: object
      required: [name, reasons]
      properties:
        name: {type: string}
        reasons: {type: array, items: {type: string}}
    PoolUse:
      type: object
      required: [name, count, used, needed]
      properties:
        name: {type: string}
        count: {type: integer, description: The nodes that the pool has.}
        used: {type: integer, description: Those of them that hold work.}
        needed: {type: integer, description: Those that would if pools could grow until the unplaced queries fit.}
    DryRun:
      allOf:
        - $ref: "#/components/schemas/Plan"
        - type: object
          required: [changes]
          properties:
            changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
            stages: {type: array, items: {$ref: "#/components/schemas/Stage"}, description: "In order, the moves of each query that needs more than one."}
            warnings: {type: array, items: {type: string}, description: The operators whose state a submit would discard.}
    Rebalance:
      type: object
      required: [cost_before, cost_after, moves]
      properties:
        cost_before: {type: number, description: What the running queries cost now.}
        cost_after: {type: number, description: What they cost once all the moves are over.}
        moves: {type: array, items: {$ref: "#/components/schemas/Move"}, description: In the order in which they are made.}
        notes: {type: array, items: {type: string}, description: "Which queries were left as they are, and why."}
    Move:
      type: object
      description: A part of an operator that goes from one node to another.
      required: [query, operator, from, to, share]
      properties:
        query: {type: string}
        operator: {type: string}
        from: {type: string, description: Empty for a step that a rewrite adds.}
        to: {type: string, description: Empty for a step that a rewrite drops.}
        share: {type: number}
    Stage:
      type: object
      required: [query, cost, changes]
      properties:
        query: {type: string}
        cost: {type: number, description: The query's cost once the stage is over.}
        changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
    Change:
      type: object
      required: [query, operator]
      properties:
        query: {type: string}
        operator: {type: string}
        before: {$ref: "#/components/schemas/Shares"}
        after: {$ref: "#/components/schemas/Shares"}
    Breakdown:
      type: object
      description: The terms of a cost.
      required: [price, traffic, load, egress]
      properties:
        price: {type: number}
        traffic: {type: number}
        load: {type: number}
        egress: {type: number}
    LinkUse:
      type: object
      description: What a plan sends through one limit on bandwidth.
      required: [kind, rate, capacity, utilisation]
      properties:
        kind: {type: string, x-extensible-enum: [net_out, net_in, uplink, downlink, bandwidth]}
        from: {type: string, description: The node or site that the flows leave.}
        to: {type: string, description: The node or site that the flows enter.}
        rate: {type: number, description: In bytes per second.}
        capacity: {type: number, description: In bytes per second.}
        utilisation: {type: number}
    NodeUse:
      type: object
      description: What a plan puts on one node, at the peak period.
      required: [name]
      properties:
        name: {type: string}
        demand: {$ref: "#/components/schemas/Resources"}
        utilisation: {$ref: "#/components/schemas/Fractions"}
        idle: {type: number, description: "The part of the time in which it holds no share, and costs nothing."}
    Placement:
      type: object
      required: [name, cost, delay_ms, operators, streams]
      properties:
        name: {type: string}
        cost: {type: number, description: "Leaves out node prices, which queries share."}
        delay_ms: {type: number, description: "The worst source-to-sink delay, at half the RTT for each hop."}
        operators: {type: array, items: {$ref: "#/components/schemas/PlacedOperator"}}
        streams: {type: array, items: {$ref: "#/components/schemas/Stream"}}
    PlacedOperator:
      type: object
      required: [name, shares]
      properties:
        name: {type: string}
        shares: {$ref: "#/components/schemas/Shares"}
        slots: {type: object, additionalProperties: {$ref: "#/components/schemas/Slots"}, description: "By node, for a keyed operator."}
        shares_by_period: {type: object, additionalProperties: {$ref: "#/components/schemas/Shares"}, description: "For an elastic operator, whose `shares` are those of its heaviest period."}
        slots_by_period: {type: object, additionalProperties: {type: object, additionalProperties: {$ref: "#/components/schemas/Slots"}}}
        step_of: {type: string}
        copy_of: {type: string}
        covers: {type: array, items: {type: string}}
        reuses: {type: string, description: "The shared operator that stands in, as `query/operator`."}
        demand:
          type: object
          additionalProperties: {$ref: "#/components/schemas/Resources"}
          description: That of all shares together, by period. The empty name stands for every other period, and is the peak.
    Stream:
      type: object
      required: [from, to, rate, flows]
      properties:
        from: {type: string}
        to: {type: string}
        rate: {type: number, description: "Bytes per second, at the peak."}
        rate_by_period: {type: object, additionalProperties: {type: number}}
        flows: {type: array, items: {$ref: "#/components/schemas/Flow"}}
        flows_by_period: {type: object, additionalProperties: {type: array, items: {$ref: "#/components/schemas/Flow"}}, description: Where an end is elastic.}
    Flow:
      type: object
      description: The fraction of a stream that goes from one node to another, or stays within one.
      required: [from, to, share]
      properties:
        from: {type: string}
        to: {type: string}
        share: {type: number}

    # Why.
    History:
      type: object
      required: [index, decisions, costs]
      properties:
        index: {$ref: "#/components/schemas/Index"}
        decisions: {type: array, items: {$ref: "#/components/schemas/Decision"}, description: Newest first.}
        costs: {type: array, items: {$ref: "#/components/schemas/CostSample"}, description: "This agent's samples of the cluster's cost, oldest first."}
    Decision:
      type: object
      required: [at, query, epoch, by, action, reason, cost_before, cost_after]
      properties:
        at: {type: string, format: date-time, description: By the deciding node's clock.}
        query: {type: string}
        epoch: {$ref: "#/components/schemas/Epoch"}
        by: {type: string, description: The deciding node.}
        action: {type: string, x-extensible-enum: [place, move, correct, rollback, wait, remove, supersede, lose, degrade, recover, displace, submit, revert, delete, pause, resume, drain, undrain, forget, rebalance, configure]}
        reason: {type: string}
        cost_before: {type: number}
        cost_after: {type: number}
        moved: {type: array, items: {type: string}, description: The operators whose shares changed.}
        node: {type: string, description: "Set, with an empty query, where the entry is about a node."}
        user: {type: string, description: "The name of the token that made a request, which the agent `by` served."}
    CostSample:
      type: object
      required: [at, cost]
      properties:
        at: {type: string, format: date-time}
        cost: {type: number}
    Explanation:
      type: object
      required: [query, space, cost, operators]
      properties:
        query: {type: string}
        space: {type: string}
        cost: {type: number}
        operators: {type: array, items: {$ref: "#/components/schemas/OperatorExplanation"}}
        price: {type: number, description: The part of the cost that is the query's share of node prices.}
        restart_cost: {type: number, description: "What an optional move must save first, where a move restarts the whole query."}
        limited_by: {type: string, description: "Set where a limit on bandwidth or delay, not the cost, decided."}
        runners_up: {type: array, items: {$ref: "#/components/schemas/RunnerUp"}, description: "Other shapes of the query, cheapest first."}
    OperatorExplanation:
      type: object
      required: [name, shares, mapping_error_ms]
      properties:
        shares_by_period: {type: object, additionalProperties: {$ref: "#/components/schemas/Shares"}, description: For an elastic operator.}
        name: {type: string}
        pinned: {type: boolean}
        shares: {$ref: "#/components/schemas/Shares"}
        reason: {type: string, description: "Set for an operator that is pinned, reused or read by other queries."}
        ideal: {type: array, items: {type: number}, description: "The coordinate that relaxation chose, in ms."}
        region: {type: array, items: {type: string}, description: "The candidates, nearest first."}
        mapping_error_ms: {type: number, description: "The distance from the ideal point to the chosen nodes, weighted by share."}
        alternatives: {type: array, items: {$ref: "#/components/schemas/Alternative"}}
    Alternative:
      type: object
      required: [node, reason]
      properties:
        node: {type: string}
        extra_cost: {type: number, description: What a move there would add; absent where a rule excludes the node.}
        reason: {type: string}
    RunnerUp:
      type: object
      required: [shape, cost]
      properties:
        shape: {type: string}
        cost: {type: number}
