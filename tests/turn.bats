#!/usr/bin/env bats
# rts-turn: a message in, a reply out, and what the channel remembers.

load helpers/common

@test "turn: a message gets the model's reply, with usage and how it was sealed" {
    endpoint
    turn 0 "Hi"
    holds '.ok and .text == "Hello there." and .sandbox.driver == "bwrap"'
    holds '.usage == {modelCalls: 1, toolCalls: 0, inputTokens: 90, outputTokens: 3}'
    [[ -z $stderr ]]
    model_saw --arg key "$KEY" 'length == 1 and .[0].headers.authorization == "Bearer \($key)"'
    model_saw '.[0].body | .model == "m" and .stream == false and .max_tokens == 4096'
    model_saw '.[0].body.messages[-1].content | fromjson == {speaker: {id: "42", name: "Mia"}, message: "Hi"}'
}
