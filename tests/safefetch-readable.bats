#!/usr/bin/env bats
# rts-safefetch --readable.

load helpers/safefetch

@test "safefetch: --readable gives a page's text and its links" {
    internet
    cat >page.html <<'HTML'
<!doctype html><title>Tea &amp; more</title>
<style>p { color: red }</style><script>document.write("<p>script")</script>
<nav><a href="../"><div>Home</div></a><a href="#top">Top</a> <a href="javascript:go()">Go</a></nav>
<h2>Green
   tea</h2><!-- comment -->
<p>Un<b>broken <i>words</b></i>,&nbsp;caf&eacute; &#x1F600;&#27;[2J&#xE0041;<br>and <a href="b c?x=1
	&amp;y=é#z">a link</a>.
<p hidden>hidden<template><p>template</template><p><svg><title>icon</title></svg>
<ul><li><p>One<li><li><a href="//other.test"><img alt="Logo" src=x></a></ul>
<ol start=9><li>Boil<li>Pour</ol>
<table><tr><th>Kind<th>Note<th>°C<tr><td><p>Sencha<td><td>70</table>
<pre>if (a &lt; b)
    brew();</pre>
HTML
    routes --arg file "$T/page.html" '{"/": {location: "/tea/green"}, "/tea/green": {file: $file, type: "text/html"}}'
    fetch 0 --readable http://site.test/
    diff <(jq -j .text <<<"$output") - <<'TEXT'
Tea & more

Home <http://site.test/>
Top Go

## Green tea

Unbroken words, café 😀[2J
and a link <http://site.test/tea/b%20c?x=1&y=%C3%A9>.

- One

- [Logo] <http://other.test/>
9. Boil
10. Pour

| Kind | Note | °C
| Sencha | | 70

if (a < b)
    brew();
TEXT
    internet_saw '.requests | length == 2'
}

@test "safefetch: --readable follows <base> and the charset, leaves other text alone, and refuses bytes" {
    internet
    routes --arg sjis "$(printf '<meta charset=sjis><p>日本語' | iconv -f UTF-8 -t CP932 | base64)" '{
        "/base": {type: "text/html", text: "<base href=//other.test/d/><base href=/no/><a href=x>X</a>"},
        "/sjis": {type: "text/html", base64: $sjis}, "/empty": {type: "text/html", text: ""},
        "/untyped": {type: null, text: "\n<!DOCTYPE html><p>Hi"}, "/plain": {text: "<p>Hi"},
        "/pdf": {type: "application/pdf"}}'
    fetch_gives 'X <http://other.test/d/x>\n' --readable http://site.test/base
    fetch_gives '日本語\n' --readable http://site.test/sjis
    fetch_gives '' --readable http://site.test/empty
    fetch_gives 'Hi\n' --readable http://site.test/untyped
    fetch_gives '<p>Hi' --readable http://site.test/plain
    fetch_fails refused not_text --readable http://site.test/pdf
}

# bats test_tags=once
@test "safefetch: the parser is confined before it reads, and has nothing of ours" {
    internet
    routes '{"/": {type: "text/html", text: "<p>Hi"}}'
    # Without root, strace cannot read the memory of a process that is not dumpable.
    expect 0 "$ENTER" strace -ff -o trace -e inject=prctl:retval=0:when=1 rts-safefetch --readable http://site.test/
    trace=$(grep -l 'execve(".*/readable"' trace.*)
    before=$(sed -n '/execve(".*\/readable"/,/^prctl(PR_SET_SECCOMP/p' "$trace")
    [[ $before == *'/* 0 vars */'*RLIMIT_AS*RLIMIT_CPU*landlock_*PR_SET_SECCOMP*' = 0' && $before != *'read(0,'* ]]
    grep -q '^read(0, "http://site.test/' "$trace"

    # A kernel with neither Landlock nor seccomp: the parser's third prctl loads the filter.
    expect 2 "$ENTER" strace -f -o trace -e inject=landlock_create_ruleset:error=ENOSYS \
        -e inject=prctl:error=EINVAL:when=3 \
        rts-safefetch --readable http://site.test/
    failed_with sandbox_unavailable "cannot confine"
}

@test "safefetch: a page that is built to hurt the parser fails cleanly" {
    internet
    routes '{"/deep": {type: "text/html", text: ("<span>" * 100000 + "bottom")},
        "/slow": {type: "text/html", text: ("<div>" * 300000)},
        "/big": {type: "text/html", text: ("<p>" + ([range(400) | "<b id=\(.) title=\("x" * 999)>"] | add) + "<p>x" * 9000)}}'
    fetch_gives 'bottom\n' --readable http://site.test/deep
    fetch_fails timeout '' --readable --timeout-ms 1000 http://site.test/slow
    run ! pgrep -f "^$RTS_PREFIX/libexec/rts/readable" --ns "$PID" --nslist net
    fetch_fails resource_limit html --readable http://site.test/big
    [[ $output != *"$RTS_PREFIX"* ]]
}
