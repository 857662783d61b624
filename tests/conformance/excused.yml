# The checks that are known to fail. One that starts to pass fails the run until it is removed.
server:
  # This is about an HTTP header, which stdio does not have.
  - server-stateless:sep-2575-http-server-header-mismatch-400
  # These need a tool that uses sampling.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  # rts-mcp has no prompts or resources.
  - caching:sep-2549-prompts-list-caching-hints
  - caching:sep-2549-resources-list-caching-hints
  - caching:sep-2549-resources-templates-list-caching-hints
client:
  # The broker removes $schema, which models' endpoints refuse.
  - json-schema-2020-12-preservation:json-schema-2020-12-client-$schema-preserved
  # The broker does not try again when a server refuses a version and then lists that same version.
  - request-metadata:sep-2575-client-retry-supported-version
  # The broker keeps a tool whose x-mcp-header is on an object, an array, a null or a number.
  - http-invalid-tool-headers:sep-2243-x-mcp-header-primitive-only
