#!/usr/bin/env python3
# host.py TEXT: answers for an apiKey and a tool "clock" that are "host": true. See rts-host(7).
import json
import os
import subprocess
import sys
import time


def answer(call: dict[str, object]) -> dict[str, object]:
    if call["call"] == "apiKey":  # call["speaker"] could choose one for each guest
        return {"value": os.environ.get("MODEL_API_KEY")}
    if call["call"] == "tool" and call["name"] == "clock":
        return {"value": time.strftime("%H:%M UTC", time.gmtime())}
    return {"error": "unknown call"}


request = {"channel": "cli:example", "speaker": {"id": "1", "name": "Mia"}, "text": sys.argv[1]}
pipe = subprocess.PIPE
with subprocess.Popen(["rts-turn", "--host"], stdin=pipe, stdout=pipe, encoding="utf-8") as turn:
    assert turn.stdin and turn.stdout
    print(json.dumps(request), file=turn.stdin, flush=True)
    for message in map(json.loads, turn.stdout):
        if "call" in message:
            print(json.dumps({"id": message["id"], **answer(message)}), file=turn.stdin, flush=True)
        elif message.get("ok"):
            print(message["text"])
sys.exit(turn.returncode)  # on a failure, rts-turn has said why on stderr
