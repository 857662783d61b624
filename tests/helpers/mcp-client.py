"""What mcp-client.mjs does, on the official Python SDK: mcp-client.py legacy|auto COMMAND..."""

import json
import os
import sys

import anyio
from mcp import Client, StdioServerParameters
from mcp_types import ElicitResult


def plain(model):
    return model.model_dump(by_alias=True, mode="json", exclude_none=True)


async def cancel_at(client, step):
    async with anyio.create_task_group() as group:
        group.start_soon(client.call_tool, step["name"], step["arguments"])
        while not os.path.exists(step["cancelAt"]):
            await anyio.sleep(0.01)
        group.cancel_scope.cancel()
    return "cancelled"


async def main(mode, command, *args):
    report = {"questions": [], "results": []}
    step = {}

    async def ask(_context, params):
        report["questions"].append(params.message)
        return ElicitResult(action=step["answer"])

    server = StdioServerParameters(command=command, args=list(args))
    async with Client(server, mode=mode, elicitation_callback=ask) as client:
        report["version"] = client.protocol_version
        report["tools"] = [plain(tool) for tool in (await client.list_tools()).tools]
        for step in json.load(sys.stdin):
            if "cancelAt" in step:
                result = await cancel_at(client, step)
            else:
                result = plain(await client.call_tool(step["name"], step["arguments"]))
            report["results"].append(result)
    print(json.dumps(report))


anyio.run(main, *sys.argv[1:])
