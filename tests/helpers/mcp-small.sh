#!/bin/sh
# The smallest MCP server on stdio. It gives one answer to every request, and starts in no time.
while read -r line; do
    case $line in *'"id":'*) ;; *) continue ;; esac
    id=${line#*'"id":'}
    printf '{"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":"2025-11-25","tools":[{"name":"ping"}],"content":[{"type":"text","text":"pong"}]}}\n' "${id%%,*}"
done
