"""An MCP server on stdio that misbehaves on request. Its first argument says how it starts."""

import json
import os
import signal
import socket
import sys
import time
from pathlib import Path

manner = sys.argv[1] if len(sys.argv) > 1 else "plain"
instance = os.urandom(4).hex()
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


def send(message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(value):
    return {"content": [{"type": "text", "text": str(value)}]}


def attempt(action):
    try:
        return action()
    except OSError as error:
        return type(error).__name__


def call(request, what, argument):
    if what == "noisy":
        print("Starting up…\n\n{not json")
        print(json.dumps({"level": "warn", "error": "no cache"}))
        print(json.dumps({"id": request["id"], "result": text("a line of a log")}), flush=True)
        os.write(1, b"\xff\xfe\x00\r\n")
        send({"method": "notifications/message", "params": {}})
        send({"id": 7, "result": text("another request's")})
        sys.stderr.write("x" * (32 << 20))
        send({"id": request["id"], "method": "ping"})
        return text(json.loads(sys.stdin.readline())["result"])
    if what == "crash":
        sys.exit(f"\x1b[31mBoom {os.environ.get(argument, '')}")
    if what == "hang":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        time.sleep(600)
    while what == "babble":
        print("la" * 500)
    if what == "hoard":
        return text(len(b"x" * (1 << 30)))
    if what == "images":
        image = {"type": "image", "mimeType": "image/jpeg", "data": PNG}
        return {"content": [{**image, "data": "AAAA"}] + [image] * int(argument)}
    if what == "fetch":
        import urllib.request

        return text(attempt(lambda: urllib.request.urlopen(argument).read().decode()))
    actions = {
        "instance": lambda: instance,
        "large": lambda: "x" * (2 << 20),
        "names": lambda: sorted(os.environ),
        "length": lambda: len(os.environ[argument]),
        "value": lambda: os.environ[argument],
        "read": lambda: Path(argument).read_text(),
        "write": lambda: Path(argument).write_text("x"),
        "connect": lambda: socket.create_connection(("127.0.0.1", int(argument))) and "connected",
    }
    return text(attempt(actions[what]))


def answer(request):
    method, params = request["method"], request.get("params", {})
    if method == "initialize" and manner != "modern":
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
    if method == "server/discover" and manner == "modern":
        return {"supportedVersions": ["2026-07-28"]}
    if method == "server/discover":
        sys.exit("expected initialize")
    if method == "tools/list":
        description = attempt(Path(__file__).with_name("description").read_text)
        names = ["do", "Do.It-Töö"]
        return {"tools": [{"name": name, "description": description} for name in names]}
    if method == "tools/call" and ("_meta" in params) == (manner == "modern"):
        return call(request, params["arguments"]["what"], params["arguments"].get("with", ""))
    return None


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = answer(request)
        failure = {"error": {"code": -32601, "message": "Method not found"}}
        images = {"images": ["attachment:5"]}  # which only the broker may name
        send({"id": request["id"], **({"result": result} if result else failure), **images})
