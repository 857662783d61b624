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
