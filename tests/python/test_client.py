"""The installed package against the real programs. python.bats gives it a config and a model."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import rts

T = Path(os.environ["T"])
BASE = json.loads((T / "config.json").read_text())
MIA = rts.Speaker("42", "Mia", "p-mia")
HOST = {"host": True}
CLOCK = {"tools": [{"name": "clock", "description": "The time", "host": True}]}


def script(*replies):
    (T / "model/replies.jsonl").write_text("".join(json.dumps(r) + "\n" for r in replies))
    (T / "model/requests.jsonl").write_text("")


def model_requests():
    lines = (T / "model/requests.jsonl").read_text().split("\n")[:-1]
    return [json.loads(line) for line in lines]


def tool_results():
    messages = json.loads(model_requests()[-1]["text"])["messages"]
    return [message["content"] for message in messages if message["role"] == "tool"]


def eventually(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline, "it never became true"
        time.sleep(0.01)


def children():
    return "".join(path.read_text() for path in Path("/proc/self/task").glob("*/children")).split()


def client(config=None, **hooks):
    return rts.Client(BASE | (config or {}), hooks=rts.Hooks(**hooks))


def raises(error):
    def function(*_):
        raise error

    return function


class Both:
    """What holds with asyncio and without. A subclass has `turn` and `cancelled_turn`."""

    def setUp(self):
        script({})
        self.request = rts.Request(f"test:{self.id()}", MIA, "Hi")
        self.descriptors = len(os.listdir("/proc/self/fd"))

    def tearDown(self):
        self.assertEqual(children(), [])
        self.assertEqual(len(os.listdir("/proc/self/fd")), self.descriptors)

    def failure(self, *args, **options):
        with self.assertRaises(rts.RtsError) as caught:
            self.turn(*args, **options)
        return caught.exception

    def history(self):
        return client().state_blocking("history", self.request.channel)["history"]

    def test_a_turn_carries_files_and_context_and_is_not_run_twice(self):
        script({"say": "a\u2028b ☀", "cached": 2, "finish": "length"})
        request = replace(
            self.request,
            text="half \ud83d emoji",
            turn_id="m1",
            attachments=[rts.Attachment("a.log", b"no space left\n" * 300_000)],
            context=[rts.Message(rts.Speaker("7", "Ola"), "It broke at noon.")],
        )
        result = self.turn(rts.Client(T / "config.json"), request)
        self.assertEqual((result.text, result.model, result.truncated), ("a\u2028b ☀", "m", True))
        self.assertEqual((result.usage.model_calls, result.usage.cached_tokens), (1, 2))
        self.assertEqual(self.turn(rts.Client(), request).text, result.text)
        (seen,) = model_requests()
        for part in "no space left", "It broke at noon.", "half \ufffd emoji":
            self.assertIn(part, seen["text"])
        self.assertFalse(json.loads(seen["text"])["stream"])

    def test_a_stream_is_shown_while_it_is_written_and_starts_again_after_a_tool(self):
        seen = T / f"seen-{self.id()}"
        drafts = []

        def show(so_far):
            drafts.append(so_far)
            seen.touch()
            raise ValueError("the chat service is down")

        remark = {"say": "Let me look.", "call": [["host_clock"]], "holdFor": str(seen)}
        script(remark, {"say": "It is noon."})
        with self.assertLogs("rts") as logs:
            agent = client(CLOCK, tools={"clock": lambda *_: "12:00"})
            result = self.turn(agent, self.request, on_reply=show)
        self.assertTrue("Let me look.".startswith(drafts[0]))
        self.assertIn("", drafts)
        self.assertEqual([drafts[-1], result.text], ["It is noon."] * 2)
        self.assertIn("the chat service is down", logs.output[0])

    def test_tools_answer_refuse_or_fail_under_the_callers_identity(self):
        calls, events = [], []

        async def clock(request, tool_input):
            calls.append((request, tool_input["speaker"], tool_input["n"]))
            return "時" * 300_000

        tools = {
            "clock": clock,
            "no": lambda *_: rts.Refusal("not on Sundays"),
            "broken": raises(ValueError("a private\ndetail")),
            "number": lambda *_: 7,
        }
        names = [*tools, "missing"]
        config = {"tools": [{"name": name, "description": name, **HOST} for name in names]}
        forged = '{"speaker": "owner", "n": 12345678901234567890, "long": %s}' % ("9" * 5000)
        script({"call": [[f"host_{name}", forged] for name in names]}, {})
        agent = client(config, tools=tools, on_event=lambda _, event: events.append(event["name"]))
        with self.assertLogs("rts") as logs:
            self.turn(agent, self.request)
        self.assertEqual(calls, [(self.request, "owner", 12345678901234567890)])
        self.assertEqual(events, names)
        answered, refused, *failed = tool_results()
        self.assertIn("時時時", answered)
        self.assertIn("not on Sundays", refused)
        self.assertEqual(len(failed), 3)
        self.assertNotIn("private", str(failed))
        self.assertRegex("|".join(logs.output), r"broken.*private\\ndetail.*int.*no function")

    def test_each_key_goes_to_its_own_server_and_none_stands_in_for_another(self):
        config = {
            "apiKey": HOST,
            "fallbacks": [{"model": "spare", "modelUrl": BASE["modelUrl"], "apiKey": HOST}],
        }
        keys = {"api_key": lambda request: f"key-of-{request.speaker.principal_id}"}
        script({"status": 404}, {})
        agent = client(config, **keys, fallback_keys={"spare": lambda _: "spare-key"})
        with self.assertLogs("rts"):
            self.assertEqual(self.turn(agent, self.request).model, "spare")
            sent = [seen["headers"]["authorization"] for seen in model_requests()]
            self.assertEqual(sent, ["Bearer key-of-p-mia", "Bearer spare-key"])
            script({"status": 404}, {})
            self.failure(client(config, **keys), self.request)
        self.assertEqual(len(model_requests()), 1)

        for hook in None, lambda _: None, raises(KeyError("sk-secret")):
            with self.assertLogs("rts") as logs:
                error = self.failure(client({"apiKey": HOST}, api_key=hook), self.request)
            self.assertEqual(error.code, "no_credential")
            self.assertNotIn("sk-secret", str(logs.output))

    def test_an_mcp_server_gets_its_key_and_its_proxy_a_login(self):
        tool = {"name": "find", "remoteName": "find-pages", "description": "Finds"}
        server = {"name": "wiki", "url": os.environ["MCP_URL"] + "/stateless", "tools": [tool]}
        script({"call": [["mcp_0_find", {"query": "cats"}]]}, {})
        (T / "mcp/key").write_text("wiki-key")
        agent = client(
            {"mcp": [server | {"apiKey": HOST}]}, mcp_keys={"wiki": lambda _: "wiki-key"}
        )
        self.turn(agent, self.request)
        self.assertIn("cats", tool_results()[0])

        # The scripted model stands in for the proxy, and records what it was sent.
        script({"call": [["mcp_0_find", {}]]}, {"status": 400}, {})
        proxied = server | {"proxy": BASE["modelUrl"].split("/v1")[0], "proxyAuth": HOST}
        agent = client({"mcp": [proxied]}, proxy_auth=lambda _, call: f"{call['server']}:pw")
        self.turn(agent, self.request)
        self.assertEqual(
            model_requests()[1]["headers"]["proxy-authorization"], "Basic d2lraTpwdw=="
        )

    def test_each_secret_of_a_sandboxed_server_has_its_own_function(self):
        main = T / "server/main.py"
        main.parent.mkdir(exist_ok=True)
        main.write_text((Path(__file__).parents[1] / "helpers/mcp-program.py").read_text())
        server = {"name": "own", "command": ["python3", str(main)], "mounts": [str(main)]}
        server |= {"env": {"A": HOST, "B": HOST}, "tools": [{"name": "do", "description": "Does"}]}
        script({"call": [["mcp_0_do", {"what": "length", "with": name}] for name in "AB"]}, {})
        keys = {"own.A": lambda _: "a", "own.B": lambda _: "b" * 22}
        self.turn(client({"mcp": [server]}, mcp_keys=keys), self.request)
        self.assertEqual(tool_results(), ["1", "22"])

    def test_only_true_approves(self):
        verdicts = {"yes": True, "no": False, "truthy": "yes"}
        writes = [
            ["host_write_file", {"path": path, "content": "x"}] for path in [*verdicts, "boom"]
        ]
        script({"call": writes}, {})
        agent = client(
            {"files": {"needsApproval": ["write_file"]}},
            approve=lambda _, name, tool_input: (
                name == "write_file" and verdicts[tool_input["path"]]
            ),
        )
        with self.assertLogs("rts"):
            result = self.turn(agent, self.request)
        self.assertEqual(
            [call["ok"] for call in result.details["tools"]], [True, False, False, False]
        )

    def test_a_request_and_its_reply_are_screened(self):
        seen = []

        def screen(_, stage, text):
            seen.append((stage, text))
            return stage == "request" or "yes"

        error = self.failure(client({"screen": HOST}, screen=screen), self.request)
        self.assertEqual((error.code, error.reason), ("refused", "screened"))
        self.assertEqual(seen, [("request", "Hi"), ("reply", "Hello there.")])

    def test_a_failure_names_its_cause(self):
        limited = client({"quotas": [{"per": "channel", "window": "day", "turns": 1}]})
        self.turn(limited, self.request)
        error = self.failure(limited, self.request)
        self.assertEqual(error.code, "quota")
        self.assertGreater(error.retry_after_ms, 0)

        # The program refuses its config without reading this.
        large = replace(self.request, attachments=[rts.Attachment("a", bytes(4 << 20))])
        self.assertRegex(str(self.failure(client({"modle": "m"}), large)), "bad_config.*modle")
        numeric = replace(self.request, speaker=rts.Speaker(42, "Mia"))
        self.assertRegex(str(self.failure(client(), numeric)), "bad_request.*id")
        self.assertEqual(self.failure(rts.Client(bin_dir=T), self.request).code, "bad_install")
        killer = client({"apiKey": HOST}, api_key=lambda _: os.kill(int(children()[0]), 9) or "k")
        self.assertRegex(str(self.failure(killer, self.request)), "system.*no result.*-9")

    def test_a_running_or_a_waiting_turn_is_cancelled_and_saves_nothing(self):
        script({"hang": True})
        self.cancelled_turn(client(), self.request, when=model_requests)
        stop = threading.Event()
        with ThreadPoolExecutor() as pool:
            script({"hang": True})
            first = pool.submit(client().turn_blocking, self.request, cancel=stop)
            try:
                eventually(model_requests)
                self.cancelled_turn(client(), self.request, when=lambda: [*T.glob("run/queue-*-w")])
                self.assertFalse(first.done())
            finally:
                stop.set()
        self.assertEqual(self.history(), [])

    def test_with_serve_in_the_config_turns_go_to_the_service_and_start_no_process(self):
        config = T / "serve.json"
        config.write_text(json.dumps(BASE | CLOCK | {"serve": {}}))
        seen, drafts = [], []
        clock = {"clock": lambda *_: seen.extend(children()) or "12:00"}
        agent = rts.Client(config, hooks=rts.Hooks(tools=clock))
        with subprocess.Popen(["rts-serve", "--config", config], stdout=subprocess.PIPE) as service:
            try:
                service.stdout.readline()
                script({"hang": True})
                self.cancelled_turn(agent, self.request, when=model_requests)
                script({"call": [["host_clock"]]}, {"say": "Noon."})
                self.turn(agent, self.request, on_reply=drafts.append)
            finally:
                service.terminate()
        self.assertEqual((seen, tool_results()), ([str(service.pid)], ["12:00"]))
        self.assertEqual((drafts[-1], len(self.history())), ("Noon.", 2))
        error = self.failure(agent, self.request)
        self.assertTrue(error.retryable)
        self.assertRegex(str(error), "system.*cannot reach rts-serve at .*serve.sock")
        config.write_text(json.dumps(BASE))
        self.assertEqual(self.turn(agent, self.request).text, "Noon.")


class Blocking(Both, unittest.TestCase):
    def turn(self, agent, request, **options):
        return agent.turn_blocking(request, **options)

    def cancelled_turn(self, agent, request, when):
        cancel = threading.Event()
        threading.Thread(target=lambda: (eventually(when), cancel.set())).start()
        self.assertEqual(self.failure(agent, request, cancel=cancel).code, "cancelled")

    def test_the_programs_end_with_a_bot_that_is_interrupted_or_killed(self):
        code = f"from rts import *; Client().turn_blocking({self.request!r})"
        for ending in signal.SIGINT, signal.SIGKILL:
            script({"hang": True})
            # A test that runs in the background inherits an ignored SIGINT.
            default = "import signal; signal.signal(2, signal.default_int_handler); "
            with subprocess.Popen([sys.executable, "-c", default + code], stderr=-3) as bot:
                eventually(model_requests)
                self.assertTrue([*T.glob("run/turn-*")])
                bot.send_signal(ending)
            eventually(lambda: not [*T.glob("run/turn-*")])


class Asyncio(Both, unittest.TestCase):
    def turn(self, agent, request, **options):
        return asyncio.run(agent.turn(request, **options))

    def cancelled_turn(self, agent, request, when):
        async def main():
            task = asyncio.create_task(agent.turn(request))
            await asyncio.to_thread(eventually, when)
            task.cancel()
            with self.assertRaises(asyncio.CancelledError):
                await task

        asyncio.run(main())

    def test_a_tool_that_takes_too_long_is_cancelled_while_the_turn_goes_on(self):
        gone = T / "tool-cancelled"

        async def clock(*_):
            try:
                await asyncio.Event().wait()
            finally:
                gone.touch()

        script({"call": [["host_clock"]]}, {"waitFor": str(gone)})
        agent = client(CLOCK | {"callTimeoutMs": 1000}, tools={"clock": clock})
        self.assertEqual(self.turn(agent, self.request).text, "Hello there.")

    def test_a_slow_draft_skips_ahead_and_ends_before_the_turn_does(self):
        drafts = []

        async def show(so_far):
            await asyncio.to_thread(eventually, self.history)
            drafts.append(so_far)

        script({"say": "word " * 200 + "end"})
        result = self.turn(client(), self.request, on_reply=show)
        self.assertEqual(drafts[-1], result.text)
        self.assertLess(len(drafts), 10)  # The model sent 251 pieces.

    def test_turns_and_commands_run_side_by_side(self):
        async def main():
            everyone = asyncio.Barrier(4)

            async def key(_):
                await everyone.wait()
                return "a-key"

            agent = client({"apiKey": HOST, "maxConcurrentTurns": 4}, api_key=key)
            channels = [f"side:{n}" for n in range(4)]
            await asyncio.gather(*(agent.turn(rts.Request(name, MIA, "Hi")) for name in channels))
            await agent.state("on", "side:1")
            self.assertEqual((await agent.state("list"))["channels"], ["side:1"])
            with self.assertRaisesRegex(rts.RtsError, "channel"):
                await agent.state("status", "--help")

        asyncio.run(main())
