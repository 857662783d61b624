# Draws [{what, ms, ours}] as an SVG bar chart, on a linear scale.

def tag($name; $attributes; $content):
    "<\($name)\($attributes | to_entries | map(" \(.key)=\"\(.value)\"") | add)>\($content)</\($name)>";

def shown: if . < 100 then . * 10 | round / 10 else round end;

(map(.ms) | max) as $longest
| (length * 28 + 64) as $height
| tag("svg"; {xmlns: "http://www.w3.org/2000/svg", viewBox: "0 0 720 \($height)", width: 720, role: "img",
        "font-family": "sans-serif", "font-size": 13, fill: "#1f2328"};
    ["", tag("rect"; {width: 720, height: $height, rx: 6, fill: "#ffffff"}; ""),
     tag("text"; {x: 16, y: 26, "font-weight": "bold"}; "From start to exit, in milliseconds (median; shorter is better)"),
     (to_entries[] | (.key * 28 + 46) as $y | .value | ([.ms / $longest * 380 | round, 2] | max) as $width
        | tag("text"; {x: 270, y: ($y + 14), "text-anchor": "end"}; .what | @html),
          tag("rect"; {x: 280, $y, $width, height: 19, fill: (if .ours then "#0969da" else "#afb8c1" end)}; ""),
          tag("text"; {x: (286 + $width), y: ($y + 14)}; .ms | shown)),
     ""] | join("\n"))
