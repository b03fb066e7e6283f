package api

import _ "embed" // for OpenAPI

// OpenAPI describes every route and field, in OpenAPI 3.0 and YAML. An agent
// serves it at GET /v1/openapi.yaml.
//
//go:embed openapi.yaml
var OpenAPI []byte
